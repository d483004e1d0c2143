package autodiff

import (
	"math"

	. "github.com/onnx-gwp/onnx-gwp/runtime/graph" //nolint:revive,staticcheck // The rules read as formulas.
)

// A rule gives the gradient of a step's i-th input, or nil if it has none. The
// result may still be broadcast along the input's axes of length one.
type rule func(s step, i int) *Node

func ruleFor(n *Node) rule {
	if r, ok := rules[n.Op]; ok {
		return r
	}
	if !n.Op.IsView() {
		Fail("%v has no gradient", n)
	}
	return only(0, func(s step) *Node { return Reshape(s.g, s.Inputs[0].Shape...) })
}

var rules = map[Op]rule{
	OpStopGradient: none,
	OpLess:         none,
	OpEqual:        none,
	OpFloor:        none,

	OpBroadcast: func(s step, _ int) *Node { return s.g },
	OpAdd:       func(s step, _ int) *Node { return s.g },
	OpSub: pair(
		func(s step) *Node { return s.g },
		func(s step) *Node { return Neg(SumTo(s.g, s.Inputs[1].Shape)) }),
	OpMul: func(s step, i int) *Node { return Mul(s.g, s.in(1-i)) },
	OpDiv: pair(
		func(s step) *Node { return Div(s.g, s.in(1)) },
		func(s step) *Node { return Div(SumTo(Mul(s.g, s.out()), s.Inputs[1].Shape), Neg(s.in(1))) }),
	// These compare the output, which the next layer needs anyway, and not the first input.
	OpMax: func(s step, i int) *Node { return route(Less(s.in(1), s.out()), s.g, i == 0) },
	OpMin: func(s step, i int) *Node { return route(Less(s.out(), s.in(1)), s.g, i == 0) },
	OpPow: pair(
		func(s step) *Node { return Mul(s.g, Mul(s.in(1), Pow(s.in(0), Shift(s.in(1), -1)))) },
		func(s step) *Node { return Mul(s.g, Mul(s.out(), Log(s.in(0)))) }),
	OpSelect: func(s step, i int) *Node {
		if i == 0 {
			return nil
		}
		return route(s.in(0), s.g, i == 1)
	},
	OpSquare:  func(s step, _ int) *Node { return Mul(s.in(0), Scale(s.g, 2)) },
	OpSqrt:    func(s step, _ int) *Node { return Div(Scale(s.g, 0.5), s.out()) },
	OpExp:     slope(func(s step) *Node { return s.out() }),
	OpLog:     func(s step, _ int) *Node { return Div(s.g, s.in(0)) },
	OpErf:     slope(func(s step) *Node { return Scale(Exp(Neg(Square(s.in(0)))), 2/math.SqrtPi) }),
	OpTanh:    slope(func(s step) *Node { return Sub(Scalar(1), Square(s.out())) }),
	OpSigmoid: slope(func(s step) *Node { return Mul(s.out(), Sub(Scalar(1), s.out())) }),
	OpSin:     slope(func(s step) *Node { return Cos(s.in(0)) }),
	OpCos:     slope(func(s step) *Node { return Neg(Sin(s.in(0))) }),

	OpSum: func(s step, _ int) *Node { return Broadcast(s.g, s.Inputs[0].Shape...) },
	OpGreatest: func(s step, _ int) *Node {
		winners := Equal(s.in(0), s.out())
		return Mul(winners, Div(s.g, Sum(winners, s.Axes...)))
	},

	OpTranspose: func(s step, _ int) *Node { return Transpose(s.g, Inverse(s.Axes)...) },
	// Embed would move beneath a transposed g, away from the gradients of the other slices.
	OpSlice: func(s step, _ int) *Node {
		return &Node{Op: OpEmbed, Inputs: []*Node{s.g}, Shape: s.Inputs[0].Shape, Start: s.Start, Step: s.Step}
	},
	OpEmbed: func(s step, _ int) *Node { return Slice(s.g, s.Start, s.Step, s.Inputs[0].Shape) },
	OpConcat: func(s step, i int) *Node {
		axis, from := s.Axes[0], 0
		for _, earlier := range s.Inputs[:i] {
			from += earlier.Shape[axis]
		}
		return Range(s.g, axis, from, from+s.Inputs[i].Shape[axis])
	},
	OpGather:  only(0, func(s step) *Node { return Scatter(s.g, s.in(1), s.Axes[0], s.Inputs[0].Shape[s.Axes[0]]) }),
	OpScatter: only(0, func(s step) *Node { return Gather(s.g, s.in(1), s.Axes[0]) }),

	OpMatMul: pair(
		func(s step) *Node { return productLike(s.Inputs[0], s.g, T(s.in(1))) },
		func(s step) *Node { return productLike(s.Inputs[1], T(s.in(0)), s.g) }),
	OpConv: pair(
		func(s step) *Node { return ConvTranspose(s.g, s.in(1), s.Window, s.Inputs[0].Shape) },
		func(s step) *Node { return ConvWeightGradient(s.in(0), s.g, s.Window, s.Inputs[1].Shape) }),
	OpConvTranspose: pair(
		func(s step) *Node { return Conv(s.g, s.in(1), s.Window) },
		func(s step) *Node { return ConvWeightGradient(s.g, s.in(0), s.Window, s.Inputs[1].Shape) }),
	OpMaxPool: func(s step, _ int) *Node { return MaxPoolGradient(s.in(0), s.out(), s.g, s.Window) },
}

func none(step, int) *Node { return nil }

// only is a rule for a node that varies with just one of its inputs.
func only(input int, gradient func(step) *Node) rule {
	return func(s step, i int) *Node {
		if i != input {
			return nil
		}
		return gradient(s)
	}
}

// pair is a rule for a node with two inputs.
func pair(gradients ...func(step) *Node) rule {
	return func(s step, i int) *Node { return gradients[i](s) }
}

// slope is the chain rule for a function of one element.
func slope(derivative func(step) *Node) rule {
	return func(s step, _ int) *Node { return Mul(s.g, derivative(s)) }
}

// route passes g where condition equals wanted.
func route(condition, g *Node, wanted bool) *Node {
	if wanted {
		return Select(condition, g, Scalar(0))
	}
	return Select(condition, Scalar(0), g)
}

// productLike multiplies a by b into the layout that operand is stored in. If
// that is transposed, the transposition of its gradient then costs nothing.
func productLike(operand, a, b *Node) *Node {
	if last := operand.Rank() - 1; operand.Op == OpTranspose && operand.Axes[last-1] == last {
		return T(MatMul(T(b), T(a)))
	}
	return MatMul(a, b)
}
