package adapt

import (
	"github.com/onnx-gwp/onnx-gwp/finetune/initializer"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// The layers that methods add are trained with the rest, and never exported.
const hiddenWidth = 1024

func (b *Batch) parameter(name string, shape ...int) *graph.Node {
	v := graph.Variable(name, graph.Parameter, nil, shape...)
	b.Parameters = append(b.Parameters, v)
	return v
}

// Linear applies a new fully connected layer.
func (b *Batch) Linear(x *graph.Node, width int) *graph.Node {
	return b.NewHead(x.Shape[1], width).Apply(x)
}

// NewHead returns a new fully connected layer.
func (b *Batch) NewHead(inputs, outputs int) Head {
	distribution := initializer.Torch(initializer.Layer{FanIn: inputs, FanOut: outputs})
	weights, bias := b.parameter("weight", inputs, outputs), b.parameter("bias", outputs)
	distribution.Fill(weights.Data, b.Random)
	distribution.Fill(bias.Data, b.Random)
	return Head{graph.T(weights), bias}
}

// BatchNorm applies a new batch normalisation to the columns of x.
func (b *Batch) BatchNorm(x *graph.Node) *graph.Node {
	scale, shift := b.parameter("scale", x.Shape[1]), b.parameter("shift", x.Shape[1])
	initializer.Distribution{Mean: 1}.Fill(scale.Data, nil)
	return graph.Add(graph.Mul(graph.Normalise(x, 1e-5, 0), scale), shift)
}

// Dropout zeroes a share of x afresh in each step, and scales up the rest.
func (b *Batch) Dropout(x *graph.Node, share float32) *graph.Node {
	if share == 0 {
		return x
	}
	return graph.Mul(x, graph.Scale(graph.Less(graph.Scalar(share), b.Noise(x.Shape...)), 1/(1-share)))
}

// discriminate applies a new network that scores each row as the source's, and gives its error on each.
func (b *Batch) discriminate(x *graph.Node) *graph.Node {
	for range 2 {
		x = graph.Relu(b.BatchNorm(b.Linear(x, hiddenWidth)))
	}
	return domainErrors(b.Linear(x, 1))
}

// domainErrors is the binary cross-entropy of each score, in a row for each domain.
func domainErrors(scores *graph.Node) *graph.Node {
	return graph.Softplus(graph.Mul(byDomain(scores), graph.Constant([]float32{-1, 1}, 2, 1)))
}

func byDomain(column *graph.Node) *graph.Node { return graph.Reshape(column, 2, column.Size()/2) }
