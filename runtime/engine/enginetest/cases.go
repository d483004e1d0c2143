// Package enginetest holds the graphs that every engine and every gradient rule is tested on.
package enginetest

import (
	"fmt"
	"math/rand/v2"

	. "github.com/onnx-gwp/onnx-gwp/runtime/graph" //nolint:revive,staticcheck // The cases read as formulas.
)

// A Case is a function of some random variables.
type Case struct {
	Name   string
	Shapes []Shape
	Build  func(x []*Node) *Node
}

// Instance draws the variables and builds the case's graph on them. The loss
// weighs each element of the output differently.
func (c Case) Instance() (variables []*Node, output, loss *Node) {
	random := rand.New(rand.NewPCG(1, uint64(len(c.Name))))
	draw := func(shape Shape) []float32 {
		data := make([]float32, shape.Size())
		for i := range data {
			data[i] = float32(random.NormFloat64())
		}
		return data
	}
	for i, shape := range c.Shapes {
		variables = append(variables, Variable(fmt.Sprint("x", i), Parameter, draw(shape), shape...))
	}
	output = c.Build(variables)
	return variables, output, Mul(output, Constant(draw(output.Shape), output.Shape...))
}

func window(kernel, stride, dilation, pad int) Window {
	both := func(n int) [2]int { return [2]int{n, n} }
	return Window{Kernel: both(kernel), Stride: both(stride), Dilation: both(dilation), Before: both(pad), After: both(pad)}
}

func one(name string, shape Shape, f func(x *Node) *Node) Case {
	return Case{name, []Shape{shape}, func(x []*Node) *Node { return f(x[0]) }}
}

func two(name string, a, b Shape, f func(a, b *Node) *Node) Case {
	return Case{name, []Shape{a, b}, func(x []*Node) *Node { return f(x[0], x[1]) }}
}

func conv(name string, images, weights Shape, w Window) Case {
	return two(name, images, weights, func(x, weight *Node) *Node { return Conv(x, weight, w) })
}

func positive(x *Node) *Node { return Shift(Square(x), 0.5) }

func batchNorm(x *Node) *Node {
	mean := Mean(x, 0, 1, 2)
	return BatchNorm{Scale: Scalar(2), Shift: Scalar(0.1), Mean: mean, Variance: Sub(Mean(Square(x), 0, 1, 2), Square(mean)), Epsilon: 1e-5}.Apply(x)
}

// Small covers every primitive, on few enough elements for finite differences.
var Small = []Case{
	two("add", Shape{3, 1, 5}, Shape{4, 1}, Add),
	two("sub", Shape{3, 5}, Shape{5}, Sub),
	two("mul", Shape{2, 3, 4, 5}, Shape{2, 1, 4, 1}, Mul),
	two("div", Shape{3, 5}, Shape{3, 1}, func(a, b *Node) *Node { return Div(a, positive(b)) }),
	two("max", Shape{3, 5}, Shape{5}, Max),
	two("min", Shape{3, 5}, Shape{3, 5}, Min),
	two("pow", Shape{3, 5}, Shape{5}, func(a, b *Node) *Node { return Pow(positive(a), b) }),
	two("select", Shape{3, 5}, Shape{5}, func(a, b *Node) *Node { return Select(Less(a, Scalar(0)), a, b) }),
	one("equal and floor", Shape{9}, func(x *Node) *Node { return Mul(x, Equal(Floor(x), Scalar(0))) }),
	one("sqrt and log", Shape{9}, func(x *Node) *Node { return Log(Sqrt(positive(x))) }),
	one("exp", Shape{9}, Exp),
	one("erf", Shape{9}, Erf),
	one("tanh", Shape{9}, Tanh),
	one("sigmoid", Shape{9}, Sigmoid),
	one("sin and cos", Shape{9}, func(x *Node) *Node { return Sin(Cos(x)) }),
	one("softplus", Shape{9}, Softplus),
	one("broadcast", Shape{3, 1}, func(x *Node) *Node { return Broadcast(x, 2, 3, 4) }),
	one("sum", Shape{2, 3, 4, 5}, func(x *Node) *Node { return Sum(x, 0, 2) }),
	one("sum of all", Shape{3, 5}, func(x *Node) *Node { return Sum(x, 0, 1) }),
	one("greatest", Shape{2, 3, 4, 5}, func(x *Node) *Node { return Greatest(x, 1, 3) }),
	one("softmax", Shape{3, 4, 5}, func(x *Node) *Node { return Add(Softmax(x, 2), Softmax(x, 1)) }),
	one("log softmax", Shape{4, 4}, func(x *Node) *Node { return LogSoftmax(T(x), 0) }),
	one("normalise", Shape{2, 6, 2, 3}, func(x *Node) *Node { return Normalise(x, 1e-5, 1, 3) }),
	one("batch norm", Shape{2, 3, 3, 5}, batchNorm),
	one("transpose", Shape{2, 3, 4, 5}, func(x *Node) *Node { return Transpose(x, 2, 0, 3, 1) }),
	one("channel shuffle", Shape{2, 3, 2, 6}, func(x *Node) *Node {
		return Reshape(Transpose(Reshape(MoveAxis(x, 3, 1), 2, 2, 3, 3, 2), 0, 2, 1, 3, 4), 2, 6, 3, 2)
	}),
	one("slice", Shape{5, 7}, func(x *Node) *Node { return Slice(x, []int{4, 1}, []int{-2, 3}, Shape{3, 2}) }),
	one("split", Shape{3, 6}, func(x *Node) *Node { return Mul(Range(x, 1, 0, 3), Add(Range(x, 1, 3, 6), Range(x, 1, 2, 5))) }),
	one("embed", Shape{2, 3}, func(x *Node) *Node { return Embed(x, []int{1, 4}, []int{2, -1}, Shape{5, 6}) }),
	two("concat", Shape{2, 3, 4}, Shape{2, 1, 4}, func(a, b *Node) *Node { return Concat(1, a, b, a) }),
	one("gather", Shape{2, 5, 3}, func(x *Node) *Node { return Gather(x, Constant([]float32{4, -1, 0, 7}, 2, 2), 1) }),
	one("scatter", Shape{3, 2}, func(x *Node) *Node { return Scatter(x, Constant([]float32{1, 3, 1}, 3), 0, 4) }),
	two("matmul", Shape{2, 3, 7}, Shape{7, 5}, MatMul),
	two("batched matmul", Shape{2, 1, 3, 4}, Shape{3, 5, 4}, func(a, b *Node) *Node { return MatMul(a, T(b)) }),
	conv("conv", Shape{2, 5, 4, 3}, Shape{4, 3, 3, 3}, window(3, 1, 1, 1)),
	conv("pointwise conv", Shape{2, 3, 3, 5}, Shape{4, 5, 1, 1}, window(1, 1, 1, 0)),
	conv("strided pointwise conv", Shape{1, 5, 4, 3}, Shape{2, 3, 1, 1}, window(1, 2, 1, 0)),
	conv("grouped conv", Shape{1, 6, 5, 4}, Shape{6, 2, 3, 3}, window(3, 2, 1, 1)),
	conv("depthwise conv", Shape{2, 7, 6, 3}, Shape{3, 1, 3, 3}, window(3, 2, 1, 1)),
	conv("lopsided conv", Shape{1, 7, 8, 2}, Shape{3, 2, 2, 3},
		Window{Kernel: [2]int{2, 3}, Stride: [2]int{3, 2}, Dilation: [2]int{2, 2}, Before: [2]int{3, 0}, After: [2]int{0, 2}}),
	two("transposed conv", Shape{1, 3, 3, 4}, Shape{4, 2, 3, 3}, func(g, w *Node) *Node { return ConvTranspose(g, w, window(3, 2, 1, 1), Shape{1, 6, 5, 2}) }),
	one("sum pool", Shape{1, 5, 5, 3}, func(x *Node) *Node { return SumPool(x, window(2, 2, 1, 1)) }),
	one("max pool", Shape{2, 6, 5, 3}, func(x *Node) *Node { return MaxPool(x, window(3, 2, 1, 1)) }),
	one("max pool with ties", Shape{1, 1, 1, 3}, func(x *Node) *Node { return MaxPool(Broadcast(x, 1, 4, 4, 3), window(3, 1, 1, 1)) }),
}

// Large has sizes at which engines block, fuse, recompute and change algorithm.
var Large = []Case{
	two("tall matmul", Shape{1700, 21}, Shape{37, 21}, func(a, b *Node) *Node { return Tanh(MatMul(a, T(b))) }),
	two("deep matmul", Shape{7, 4500}, Shape{4500, 19}, func(a, b *Node) *Node { return Shift(MatMul(a, b), 1) }),
	two("wide matmul", Shape{3, 130}, Shape{130, 1104}, MatMul),
	one("attention", Shape{2, 67, 3, 2, 9}, func(x *Node) *Node {
		part := func(i int) *Node { return Transpose(Reshape(Range(x, 2, i, i+1), 2, 67, 2, 9), 0, 2, 1, 3) }
		return MatMul(Softmax(Scale(MatMul(part(0), T(part(1))), 0.3), -1), part(2))
	}),
	two("layer norm", Shape{5, 90, 77}, Shape{77}, func(x, gain *Node) *Node { return Mul(Normalise(x, 1e-5, 2), gain) }),
	one("squeeze and excite", Shape{3, 40, 37, 20}, func(x *Node) *Node { return Mul(x, Sigmoid(Mean(x, 1, 2))) }),
	one("long rows", Shape{3, 40000}, func(x *Node) *Node { return Add(Mul(x, Mean(x, 0)), Mean(Square(x), 1)) }),
	one("big transpose", Shape{3, 130, 301}, T),
	one("transposed taps", Shape{20, 19, 7}, func(x *Node) *Node { return Transpose(x, 2, 1, 0) }),
	conv("stem", Shape{2, 47, 45, 3}, Shape{18, 3, 7, 7}, window(7, 2, 1, 3)),
	conv("winograd", Shape{2, 13, 15, 20}, Shape{70, 20, 3, 3}, window(3, 1, 1, 1)),
	conv("winograd in parts", Shape{9, 32, 32, 10}, Shape{17, 10, 3, 3}, window(3, 1, 1, 0)),
	conv("grouped winograd", Shape{2, 16, 19, 72}, Shape{72, 6, 3, 3}, window(3, 1, 1, 1)),
	conv("groups narrower than a vector", Shape{2, 16, 19, 64}, Shape{64, 4, 3, 3}, window(3, 1, 1, 1)),
	conv("strided groups of eight", Shape{2, 15, 12, 40}, Shape{40, 8, 3, 3}, window(3, 2, 1, 1)),
	conv("deep strided conv", Shape{2, 9, 9, 50}, Shape{33, 50, 3, 3}, window(3, 2, 1, 1)),
	conv("dilated depthwise conv", Shape{3, 30, 21, 43}, Shape{43, 1, 5, 5}, window(5, 1, 2, 4)),
	two("residual block", Shape{4, 16, 16, 24}, Shape{24, 24, 3, 3}, func(x, w *Node) *Node {
		y := Tanh(batchNorm(Conv(x, Scale(w, 0.1), window(3, 1, 1, 1))))
		return Relu(Add(batchNorm(Conv(y, w, window(3, 1, 1, 1))), x))
	}),
	one("big max pool", Shape{2, 50, 71, 70}, func(x *Node) *Node { return MaxPool(Relu(x), window(3, 2, 1, 1)) }),
}
