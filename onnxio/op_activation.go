package onnxio

import (
	"math"

	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxpb"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

var activationOperators = map[string]operator{
	"Relu":     unary(graph.Relu),
	"Sigmoid":  unary(graph.Sigmoid),
	"Tanh":     unary(graph.Tanh),
	"Softplus": unary(graph.Softplus),
	"Softsign": unary(func(x *graph.Node) *graph.Node { return graph.Div(x, graph.Shift(graph.Abs(x), 1)) }),
	"Mish":     unary(func(x *graph.Node) *graph.Node { return graph.Mul(x, graph.Tanh(graph.Softplus(x))) }),
	"PRelu":    binary(leaky),
	"LeakyRelu": func(c *call) *graph.Node {
		return leaky(c.in(0), graph.Scalar(c.float("alpha", 0.01)))
	},
	"ThresholdedRelu": func(c *call) *graph.Node {
		return graph.Select(graph.Less(graph.Scalar(c.float("alpha", 1)), c.in(0)), c.in(0), graph.Scalar(0))
	},
	"Elu": func(c *call) *graph.Node { return elu(c.in(0), c.float("alpha", 1)) },
	"Selu": func(c *call) *graph.Node {
		return graph.Scale(elu(c.in(0), c.float("alpha", 1.6732632)), c.float("gamma", 1.050701))
	},
	"Celu": func(c *call) *graph.Node {
		alpha := c.float("alpha", 1)
		return graph.Scale(elu(graph.Scale(c.in(0), 1/alpha), 1), alpha)
	},
	"HardSigmoid": func(c *call) *graph.Node {
		return hardSigmoid(c.in(0), c.float("alpha", 0.2), c.float("beta", 0.5))
	},
	"HardSwish": unary(func(x *graph.Node) *graph.Node { return graph.Mul(x, hardSigmoid(x, 1.0/6, 0.5)) }),
	"Swish": func(c *call) *graph.Node {
		return graph.Mul(c.in(0), graph.Sigmoid(graph.Scale(c.in(0), c.float("alpha", 1))))
	},
	"Gelu":       gelu,
	"Softmax":    softmax(graph.Softmax),
	"LogSoftmax": softmax(graph.LogSoftmax),
	"Dropout":    dropout,
}

func leaky(x, slope *graph.Node) *graph.Node {
	return graph.Select(isPositive(x), x, graph.Mul(x, slope))
}

func elu(x *graph.Node, alpha float32) *graph.Node {
	below := graph.Shift(graph.Exp(graph.Min(graph.Scalar(0), x)), -1)
	return graph.Add(graph.Relu(x), graph.Scale(below, alpha))
}

func hardSigmoid(x *graph.Node, slope, offset float32) *graph.Node {
	return graph.Min(graph.Relu(graph.Shift(graph.Scale(x, slope), offset)), graph.Scalar(1))
}

func gelu(c *call) *graph.Node {
	x := c.in(0)
	curve := graph.Erf(graph.Scale(x, 1/math.Sqrt2))
	if choice(c, "approximate", "none", map[string]bool{"none": false, "tanh": true}) {
		cubic := graph.Mul(x, graph.Shift(graph.Scale(graph.Square(x), 0.044715), 1))
		curve = graph.Tanh(graph.Scale(cubic, math.Sqrt2/math.SqrtPi))
	}
	return graph.Mul(x, graph.Shift(graph.Scale(curve, 0.5), 0.5))
}

func softmax(f func(x *graph.Node, axis int) *graph.Node) operator {
	return func(c *call) *graph.Node {
		x := c.in(0)
		if c.opset >= 13 {
			return f(x, c.axis(-1))
		}
		// Earlier opsets work across all axes from the given one on.
		axis := c.axis(1)
		return graph.Reshape(f(mergeFrom(x, axis), axis), x.Shape...)
	}
}

// dropout is as in inference: it keeps everything.
func dropout(c *call) *graph.Node {
	training := c.has(2) && c.number(2) != 0
	require(!training || c.has(1) && c.number(1) == 0, "training mode is not supported; export the model in evaluation mode")
	c.further = []value{{graph.Broadcast(graph.Scalar(1), c.in(0).Shape...), onnxpb.Bool}}
	return c.in(0)
}
