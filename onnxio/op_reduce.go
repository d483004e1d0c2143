package onnxio

import (
	"slices"

	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxpb"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

var reduceOperators = map[string]operator{
	"ReduceSum":       reduce(graph.Sum),
	"ReduceMean":      reduceMean,
	"ReduceMax":       reduce(graph.Greatest),
	"ReduceMin":       reduce(least),
	"ReduceProd":      reduce(product),
	"ReduceSumSquare": reduce(sumOf(graph.Square, identity)),
	"ReduceL1":        reduce(sumOf(graph.Abs, identity)),
	"ReduceL2":        reduce(sumOf(graph.Square, graph.Sqrt)),
	"ReduceLogSum":    reduce(sumOf(identity, graph.Log)),
	"ReduceLogSumExp": reduce(logSumExp),
	"ArgMax":          position(graph.Greatest),
	"ArgMin":          position(least),
	"CumSum":          cumulativeSum,
}

// A reduction collapses axes to length one.
type reduction func(x *graph.Node, axes ...int) *graph.Node

func reduce(f reduction) operator {
	return whole(func(c *call) *graph.Node {
		axes := c.listOrInput("axes", 1)
		switch {
		case len(axes) > 0:
		case c.flag("noop_with_empty_axes"):
			axes = []int{}
		default:
			axes = nil
		}
		axes = c.axesOrAll(axes)
		return dropReduced(c, f(c.in(0), axes...), axes)
	})
}

func dropReduced(c *call, x *graph.Node, axes []int) *graph.Node {
	if c.int("keepdims", 1) != 0 {
		return x
	}
	return squeeze(x, axes)
}

func reduceMean(c *call) *graph.Node {
	if c.element.IsFloat() {
		return reduce(graph.Mean)(c)
	}
	// Multiplying by a rounded reciprocal could land just short of a whole number.
	return reduce(func(x *graph.Node, axes ...int) *graph.Node {
		sum := graph.Sum(x, axes...)
		return graph.Div(sum, graph.Scalar(float32(x.Size()/max(1, sum.Size()))))
	})(c)
}

func least(x *graph.Node, axes ...int) *graph.Node {
	return graph.Neg(graph.Greatest(graph.Neg(x), axes...))
}

func sumOf(before, after func(*graph.Node) *graph.Node) reduction {
	return func(x *graph.Node, axes ...int) *graph.Node { return after(graph.Sum(before(x), axes...)) }
}

func logSumExp(x *graph.Node, axes ...int) *graph.Node {
	top := graph.StopGradient(graph.Greatest(x, axes...))
	return graph.Add(top, graph.Log(graph.Sum(graph.Exp(graph.Sub(x, top)), axes...)))
}

// product multiplies the halves of each axis together until one element is left.
func product(x *graph.Node, axes ...int) *graph.Node {
	if x.Size() == 0 {
		return graph.Shift(graph.Sum(x, axes...), 1)
	}
	for _, axis := range axes {
		for length := x.Shape[axis]; length > 1; length = x.Shape[axis] {
			half := length / 2
			pairs := graph.Mul(graph.Range(x, axis, 0, half), graph.Range(x, axis, half, 2*half))
			x = concat(axis, pairs, graph.Range(x, axis, 2*half, length))
		}
	}
	return x
}

// position finds the first or last place along an axis that holds its extreme.
func position(extreme reduction) operator {
	return func(c *call) *graph.Node {
		x, axis := c.in(0), c.axis(0)
		pick, elsewhere := least, x.Shape[axis]
		if c.flag("select_last_index") {
			pick, elsewhere = graph.Greatest, -1
		}
		places := along(counting(x.Shape[axis]), axis, x.Rank())
		places = graph.Select(graph.Equal(x, extreme(x, axis)), places, graph.Scalar(float32(elsewhere)))
		c.element = onnxpb.Int64
		return dropReduced(c, pick(places, axis), []int{axis})
	}
}

// cumulativeSum adds x to itself shifted by 1, 2, 4 and so on.
func cumulativeSum(c *call) *graph.Node {
	x := c.in(0)
	axis := x.Shape.Axis(int(c.number(1)))
	shifted := func(x *graph.Node, by int) *graph.Node {
		before, after := make(graph.Shape, x.Rank()).With(axis, by), make(graph.Shape, x.Rank()).With(axis, -by)
		if c.flag("reverse") {
			before, after = after, before
		}
		return padWithZeros(x, slices.Concat(before, after))
	}
	if c.flag("exclusive") {
		x = shifted(x, 1)
	}
	for by := 1; by < x.Shape[axis]; by *= 2 {
		x = graph.Add(x, shifted(x, by))
	}
	return x
}
