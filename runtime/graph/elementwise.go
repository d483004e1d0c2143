package graph

import "slices"

// Add is a + b. Like all elementwise builders it broadcasts by NumPy's rule.
func Add(a, b *Node) *Node { return Elementwise(OpAdd, a, b) }

// Sub is a - b.
func Sub(a, b *Node) *Node { return Elementwise(OpSub, a, b) }

// Mul is a * b.
func Mul(a, b *Node) *Node { return Elementwise(OpMul, a, b) }

// Div is a / b.
func Div(a, b *Node) *Node { return Elementwise(OpDiv, a, b) }

// Max is the greater of a and b. Where they tie, the gradient goes to b.
func Max(a, b *Node) *Node { return Elementwise(OpMax, a, b) }

// Min is the lesser of a and b. Where they tie, the gradient goes to b.
func Min(a, b *Node) *Node { return Elementwise(OpMin, a, b) }

// Pow is a to the power b.
func Pow(a, b *Node) *Node { return Elementwise(OpPow, a, b) }

// Less is 1 where a < b, and otherwise 0.
func Less(a, b *Node) *Node { return Elementwise(OpLess, a, b) }

// Equal is 1 where a = b, and otherwise 0.
func Equal(a, b *Node) *Node { return Elementwise(OpEqual, a, b) }

// Select is yes where condition is not 0, and otherwise no.
func Select(condition, yes, no *Node) *Node { return Elementwise(OpSelect, condition, yes, no) }

// Square is x * x.
func Square(x *Node) *Node { return Elementwise(OpSquare, x) }

// Sqrt is the square root.
func Sqrt(x *Node) *Node { return Elementwise(OpSqrt, x) }

// Exp is the exponential function.
func Exp(x *Node) *Node { return Elementwise(OpExp, x) }

// Log is the natural logarithm.
func Log(x *Node) *Node { return Elementwise(OpLog, x) }

// Erf is the error function.
func Erf(x *Node) *Node { return Elementwise(OpErf, x) }

// Tanh is the hyperbolic tangent.
func Tanh(x *Node) *Node { return Elementwise(OpTanh, x) }

// Sigmoid is 1 / (1 + exp(-x)).
func Sigmoid(x *Node) *Node { return Elementwise(OpSigmoid, x) }

// Floor rounds down.
func Floor(x *Node) *Node { return Elementwise(OpFloor, x) }

// Sin is the sine.
func Sin(x *Node) *Node { return Elementwise(OpSin, x) }

// Cos is the cosine.
func Cos(x *Node) *Node { return Elementwise(OpCos, x) }

// Broadcast repeats x to fill a shape.
func Broadcast(x *Node, shape ...int) *Node {
	require(Common(x.Shape, shape).Equal(shape), "shape %v does not broadcast to %v", x.Shape, Shape(shape))
	if x.Size() == Shape(shape).Size() {
		return Reshape(x, shape...)
	}
	return &Node{Op: OpBroadcast, Inputs: []*Node{toRank(unbroadcast(x), len(shape))}, Shape: shape}
}

// Elementwise applies an elementwise operation. It works on its inputs as they
// were before any broadcast or common transposition, and applies those after.
func Elementwise(op Op, inputs ...*Node) *Node {
	shape := commonShape(inputs)
	inputs = slices.Clone(inputs)
	for i, x := range inputs {
		inputs[i] = toRank(unbroadcast(x), len(shape))
	}
	n := &Node{Op: op, Inputs: inputs, Shape: commonShape(inputs)}
	if axes := sharedTransposition(n); axes != nil {
		n = Transpose(Elementwise(op, transposeAll(inputs, Inverse(axes))...), axes...)
	}
	return Broadcast(simplified(n), shape...)
}

// sharedTransposition returns the axes of the first full-sized input if all
// full-sized inputs are transpositions.
func sharedTransposition(n *Node) (axes []int) {
	for _, x := range n.Inputs {
		switch {
		case x.Size() != n.Size():
		case x.Op != OpTranspose:
			return nil
		case axes == nil:
			axes = x.Axes
		}
	}
	return axes
}

// simplified spares a pass over the data where algebra allows.
func simplified(n *Node) *Node {
	switch n.Op {
	case OpAdd, OpMul:
		neutral := float32(choose(n.Op == OpMul, 1, 0))
		for i, x := range n.Inputs {
			if x.IsScalar(neutral) {
				return n.Inputs[1-i]
			}
		}
		if n.Op == OpMul && n.Inputs[0] == n.Inputs[1] {
			return Square(n.Inputs[0])
		}
	case OpPow:
		switch base, exponent := n.Inputs[0], n.Inputs[1]; {
		case exponent.IsScalar(0.5):
			return Sqrt(base)
		case exponent.IsScalar(1):
			return base
		case exponent.IsScalar(2):
			return Square(base)
		case exponent.IsScalar(3):
			return Mul(base, Square(base))
		}
	}
	return n
}

func unbroadcast(x *Node) *Node {
	if x.Op == OpBroadcast {
		return x.Inputs[0]
	}
	return x
}

func toRank(x *Node, rank int) *Node { return Reshape(x, x.Shape.padded(rank)...) }

func commonShape(nodes []*Node) Shape {
	shapes := make([]Shape, len(nodes))
	for i, n := range nodes {
		shapes[i] = n.Shape
	}
	return Common(shapes...)
}
