// Package adapt holds the training objectives. Each is a function that builds a
// loss from a batch, so it needs no gradient of its own and runs on any engine.
package adapt

import (
	"math/rand/v2"

	"github.com/onnx-gwp/onnx-gwp/finetune/initializer"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// A Method is a way to learn from labelled source and unlabelled target images.
type Method struct {
	Name string
	// SourceOnly means that batches hold no target images.
	SourceOnly bool
	// Loss is added to the cross-entropy on the source images.
	Loss func(b *Batch) *graph.Node
}

// Methods lists the built-in methods, the default first.
var Methods = []Method{MI, DANN, None}

// None trains on the source alone.
var None = Method{Name: "none", SourceOnly: true, Loss: func(*Batch) *graph.Node { return graph.Scalar(0) }}

// A Batch is what a network makes of one step's images. Each value has a row for
// each source image, followed by as many rows for the target.
type Batch struct {
	Features *graph.Node // what the head reads
	Logits   *graph.Node // of the source's classes
	Progress *graph.Node // a scalar that goes from 0 to 1 over the run
	Random   *rand.Rand  // for the method's own weights
}

// Target is the rows of x that belong to target images.
func Target(x *graph.Node) *graph.Node { return graph.Range(x, 0, x.Shape[0]/2, x.Shape[0]) }

// Reversed is x with its gradient reversed, gently at first and fully by the end.
func (b *Batch) Reversed(x *graph.Node) *graph.Node {
	strength := graph.Tanh(graph.Scale(b.Progress, 5))
	fixed := graph.StopGradient(x)
	return graph.Add(fixed, graph.Mul(strength, graph.Sub(fixed, x)))
}

// Linear applies a new fully connected layer, which is trained and never exported.
func (b *Batch) Linear(x *graph.Node, width int) *graph.Node {
	distribution := initializer.Torch(initializer.Layer{FanIn: x.Shape[1], FanOut: width})
	drawn := func(name string, shape ...int) *graph.Node {
		v := graph.Variable(name, graph.Parameter, nil, shape...)
		distribution.Fill(v.Data, b.Random)
		return v
	}
	return graph.Add(graph.MatMul(x, drawn("weight", x.Shape[1], width)), drawn("bias", width))
}

// BatchNorm applies a new batch normalisation to the columns of x.
func (b *Batch) BatchNorm(x *graph.Node) *graph.Node {
	scale, shift := graph.Variable("scale", graph.Parameter, nil, x.Shape[1]), graph.Variable("shift", graph.Parameter, nil, x.Shape[1])
	initializer.Distribution{Mean: 1}.Fill(scale.Data, nil)
	return graph.Add(graph.Mul(graph.Normalise(x, 1e-5, 0), scale), shift)
}

// CrossEntropy is the mean over rows, against probabilities such as one-hot labels.
func CrossEntropy(logits, wanted *graph.Node) *graph.Node {
	return graph.Neg(graph.Mean(graph.Sum(graph.Mul(wanted, graph.LogSoftmax(logits, 1)), 1), 0))
}

// Entropy is that of each row of probabilities.
func Entropy(p *graph.Node) *graph.Node {
	return graph.Neg(graph.Sum(graph.Mul(p, graph.Log(graph.Shift(p, 1e-5))), 1))
}
