package graph

// Scale is x times a number.
func Scale(x *Node, factor float32) *Node { return Mul(x, Scalar(factor)) }

// Shift is x plus a number.
func Shift(x *Node, offset float32) *Node { return Add(x, Scalar(offset)) }

// Neg is -x.
func Neg(x *Node) *Node { return Scale(x, -1) }

// Abs is the absolute value.
func Abs(x *Node) *Node { return Max(x, Neg(x)) }

// Reciprocal is 1 / x.
func Reciprocal(x *Node) *Node { return Div(Scalar(1), x) }

// Relu is max(x, 0).
func Relu(x *Node) *Node { return Max(x, Scalar(0)) }

// Softplus is log(1 + exp(x)), without overflow.
func Softplus(x *Node) *Node {
	top := StopGradient(Relu(x))
	return Add(top, Log(Add(Exp(Neg(top)), Exp(Sub(x, top)))))
}

// Softmax turns scores into probabilities along an axis.
func Softmax(x *Node, axis int) *Node {
	return named(OpSoftmax, x, []int{axis}, func(x *Node, axes []int) *Node {
		e := Exp(belowGreatest(x, axes))
		return Mul(e, Reciprocal(Sum(e, axes...)))
	})
}

// LogSoftmax is the logarithm of [Softmax].
func LogSoftmax(x *Node, axis int) *Node {
	return named(OpLogSoftmax, x, []int{axis}, func(x *Node, axes []int) *Node {
		x = belowGreatest(x, axes)
		return Sub(x, Log(Sum(Exp(x), axes...)))
	})
}

func belowGreatest(x *Node, axes []int) *Node { return Sub(x, StopGradient(Greatest(x, axes...))) }

// Normalise gives x mean 0 and variance 1 along the given axes, as layer, group
// and instance normalisation do.
func Normalise(x *Node, epsilon float32, axes ...int) *Node {
	return named(OpNormalise, x, axes, func(x *Node, axes []int) *Node {
		centred := Sub(x, Mean(x, axes...))
		return Mul(centred, Reciprocal(Sqrt(Shift(Mean(Square(centred), axes...), epsilon))))
	})
}

// named builds a formula along some axes of x, beneath any transposition, and
// marks it with op. The mark's second input is the formula's argument.
func named(op Op, x *Node, axes []int, formula func(x *Node, axes []int) *Node) *Node {
	checked := make([]int, len(axes))
	for i, axis := range axes {
		checked[i] = x.Shape.Axis(axis)
	}
	if x.Op == OpTranspose {
		return Transpose(named(op, x.Inputs[0], Permuted(x.Axes, checked), formula), x.Axes...)
	}
	n := alias(op, formula(x, checked), x)
	n.Axes = checked
	return n
}

// BatchNorm holds the vectors of a batch normalisation, one element per channel.
type BatchNorm struct {
	Scale, Shift, Mean, Variance *Node
	Epsilon                      float32
}

// Apply normalises the last axis of x by the given mean and variance.
func (b BatchNorm) Apply(x *Node) *Node {
	gain := Div(b.Scale, Sqrt(Shift(b.Variance, b.Epsilon)))
	y := Add(Mul(x, gain), Sub(b.Shift, Mul(b.Mean, gain)))
	require(y.Shape.Equal(x.Shape), "cannot normalise %v with %v statistics", x.Shape, b.Mean.Shape)
	n := alias(OpBatchNorm, y, x, b.Scale, b.Shift, b.Mean, b.Variance)
	n.Epsilon = b.Epsilon
	return n
}

// BatchNorm takes an OpBatchNorm node apart.
func (n *Node) BatchNorm() (x *Node, b BatchNorm) {
	return n.Inputs[1], BatchNorm{n.Inputs[2], n.Inputs[3], n.Inputs[4], n.Inputs[5], n.Epsilon}
}
