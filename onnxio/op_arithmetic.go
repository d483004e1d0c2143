package onnxio

import (
	"math"

	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

var arithmeticOperators = map[string]operator{
	"Identity":   unary(identity),
	"Abs":        unary(graph.Abs),
	"Neg":        unary(graph.Neg),
	"Sign":       unary(sign),
	"Reciprocal": unary(graph.Reciprocal),
	"Sqrt":       unary(graph.Sqrt),
	"Exp":        unary(graph.Exp),
	"Log":        unary(graph.Log),
	"Erf":        unary(graph.Erf),
	"Sin":        unary(graph.Sin),
	"Cos":        unary(graph.Cos),
	"Floor":      unary(graph.Floor),
	"Ceil":       unary(ceil),
	"Round":      unary(roundToEven),
	"Add":        add,
	"Sub":        binary(graph.Sub),
	"Mul":        binary(graph.Mul),
	"Div":        whole(binary(graph.Div)),
	"Pow":        whole(binary(graph.Pow)),
	"Mod":        mod,
	"Max":        variadic(graph.Max),
	"Min":        variadic(graph.Min),
	"Sum":        variadic(graph.Add),
	"Mean": func(c *call) *graph.Node {
		return graph.Scale(combine(graph.Add, c.all()), 1/float32(len(c.arguments)))
	},
	"Clip": clip,
}

func identity(x *graph.Node) *graph.Node { return x }

func isNegative(x *graph.Node) *graph.Node { return graph.Less(x, graph.Scalar(0)) }

func isPositive(x *graph.Node) *graph.Node { return graph.Less(graph.Scalar(0), x) }

func sign(x *graph.Node) *graph.Node { return graph.Sub(isPositive(x), isNegative(x)) }

func ceil(x *graph.Node) *graph.Node { return graph.Neg(graph.Floor(graph.Neg(x))) }

func truncate(x *graph.Node) *graph.Node { return graph.Select(isNegative(x), ceil(x), graph.Floor(x)) }

func roundToEven(x *graph.Node) *graph.Node {
	up := graph.Floor(graph.Shift(x, 0.5))
	even := graph.Scale(graph.Floor(graph.Scale(up, 0.5)), 2)
	return graph.Select(graph.Equal(graph.Sub(up, x), graph.Scalar(0.5)), even, up)
}

// whole drops the fraction of an operator's result when its type is an integer.
func whole(op operator) operator {
	return func(c *call) *graph.Node {
		if c.element.IsFloat() {
			return op(c)
		}
		return truncate(op(c))
	}
}

func add(c *call) *graph.Node {
	if c.layer == nil {
		return graph.Add(c.in(0), c.in(1))
	}
	// The layer has already added this bias, next to its product.
	return graph.Reshape(c.in(1-c.layer.bias.index), graph.Common(c.in(0).Shape, c.in(1).Shape)...)
}

func mod(c *call) *graph.Node {
	round := graph.Floor
	if c.flag("fmod") {
		round = truncate
	}
	return graph.Sub(c.in(0), graph.Mul(round(graph.Div(c.in(0), c.in(1))), c.in(1)))
}

func clip(c *call) *graph.Node {
	x := c.in(0)
	for i, bound := range []struct {
		name  string
		apply func(a, b *graph.Node) *graph.Node
	}{{"min", graph.Max}, {"max", graph.Min}} {
		if c.has(1 + i) {
			x = bound.apply(x, c.in(1+i))
		} else if limit := c.float(bound.name, math.MaxFloat32); max(limit, -limit) < math.MaxFloat32 {
			x = bound.apply(x, graph.Scalar(limit))
		}
	}
	return x
}
