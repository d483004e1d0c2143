package onnxio

import (
	"math"

	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxpb"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

var logicOperators = map[string]operator{
	"Equal":          predicate(binary(graph.Equal)),
	"Less":           predicate(binary(graph.Less)),
	"Greater":        predicate(binary(swapped(graph.Less))),
	"LessOrEqual":    predicate(binary(atMost)),
	"GreaterOrEqual": predicate(binary(swapped(atMost))),
	"IsNaN":          predicate(unary(func(x *graph.Node) *graph.Node { return differ(x, x) })),
	"IsInf":          predicate(isInf),
	"Not":            unary(not),
	"And":            binary(graph.Min),
	"Or":             binary(graph.Max),
	"Xor":            binary(differ),
	"Where": func(c *call) *graph.Node {
		c.element = c.argument(1).element
		return graph.Select(c.in(0), c.in(1), c.in(2))
	},
	"Cast":     func(c *call) *graph.Node { return cast(c, onnxpb.Element(c.int("to", 0))) },
	"CastLike": func(c *call) *graph.Node { return cast(c, c.argument(1).element) },
}

func predicate(op operator) operator {
	return func(c *call) *graph.Node {
		c.element = onnxpb.Bool
		return op(c)
	}
}

func swapped(f func(a, b *graph.Node) *graph.Node) func(a, b *graph.Node) *graph.Node {
	return func(a, b *graph.Node) *graph.Node { return f(b, a) }
}

func not(x *graph.Node) *graph.Node { return graph.Equal(x, graph.Scalar(0)) }

func differ(a, b *graph.Node) *graph.Node { return not(graph.Equal(a, b)) }

func atMost(a, b *graph.Node) *graph.Node { return graph.Max(graph.Less(a, b), graph.Equal(a, b)) }

func infinity(sign int) *graph.Node { return graph.Scalar(float32(math.Inf(sign))) }

func isInf(c *call) *graph.Node {
	detect := func(name string, sign int) *graph.Node {
		return graph.Scale(graph.Equal(c.in(0), infinity(sign)), float32(c.int(name, 1)))
	}
	return graph.Max(detect("detect_positive", 1), detect("detect_negative", -1))
}

// cast leaves floats as they are, since all of them are computed in float32.
func cast(c *call, to onnxpb.Element) *graph.Node {
	require(to.IsNumber(), "a cast to %v is not supported", to)
	x, from := c.in(0), c.element
	c.element = to
	switch {
	case to == onnxpb.Bool && from != to:
		return not(not(x))
	case from.IsFloat() && !to.IsFloat():
		return truncate(x)
	}
	return x
}
