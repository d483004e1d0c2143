package adapt

import "github.com/onnx-gwp/onnx-gwp/runtime/graph"

// CrossEntropy is the mean over rows, against probabilities such as one-hot labels.
func CrossEntropy(logits, wanted *graph.Node) *graph.Node {
	return graph.Neg(graph.Mean(graph.Sum(graph.Mul(wanted, graph.LogSoftmax(logits, 1)), 1), 0))
}

// Entropy is that of each row of probabilities.
func Entropy(p *graph.Node) *graph.Node { return graph.Neg(graph.Sum(graph.Mul(p, logOf(p)), 1)) }

// information is the mutual information between rows and the classes that they predict.
func information(p *graph.Node) *graph.Node {
	return graph.Sub(Entropy(graph.Mean(p, 0)), mean(Entropy(p)))
}

// Levelled cuts the classes' shares down to half of the typical one. Common classes
// then count alike, while those that the target lacks stay rare.
func Levelled(shares *graph.Node) *graph.Node {
	return graph.Min(shares, graph.Scale(total(graph.Square(shares)), 0.5))
}

// Ramp rises evenly from 0 to 1 as x goes from none to full.
func Ramp(x *graph.Node, none, full float32) *graph.Node {
	return graph.Min(graph.Relu(graph.Scale(graph.Shift(x, -none), 1/(full-none))), graph.Scalar(1))
}

func logOf(probability *graph.Node) *graph.Node { return graph.Log(graph.Shift(probability, 1e-5)) }

func mean(x *graph.Node) *graph.Node { return graph.Mean(x, graph.Identity(x.Rank())...) }

func total(x *graph.Node) *graph.Node { return graph.Sum(x, graph.Identity(x.Rank())...) }

// over divides by something that may be zero.
func over(a, b *graph.Node) *graph.Node { return graph.Div(a, graph.Max(b, graph.Scalar(1e-12))) }

// Answers is one-hot in each row's greatest score, with ties sharing.
func Answers(scores *graph.Node) *graph.Node {
	top := graph.Equal(scores, graph.Greatest(scores, 1))
	return graph.Div(top, graph.Sum(top, 1))
}

func matrix(rows, columns int, element func(row, column int) float32) *graph.Node {
	data := make([]float32, rows*columns)
	for i := range data {
		data[i] = element(i/columns, i%columns)
	}
	return graph.Constant(data, rows, columns)
}

// pairs sets each row of a against each row of b, along the first two axes.
func pairs(a, b *graph.Node) (left, right *graph.Node) {
	return graph.Reshape(a, a.Shape[0], 1, a.Shape[1]), graph.Reshape(b, 1, b.Shape[0], b.Shape[1])
}

// distances is the squared distance between each two rows of x.
func distances(x *graph.Node) *graph.Node {
	x = graph.Sub(x, graph.StopGradient(graph.Mean(x, 0))) // Centring keeps the difference below exact.
	lengths := graph.Sum(graph.Square(x), 1)
	return graph.Relu(graph.Sub(graph.Add(lengths, graph.T(lengths)), graph.Scale(graph.MatMul(x, graph.T(x)), 2)))
}
