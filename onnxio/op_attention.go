package onnxio

import (
	"math"

	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxpb"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

func attention(c *call) *graph.Node {
	require(!c.has(4) && !c.has(5) && !c.has(6), "a cache of keys and values is not supported")
	query, key, values := c.heads(0, "q_num_heads"), c.heads(1, "kv_num_heads"), c.heads(2, "kv_num_heads")
	if sharers := query.Shape[1] / key.Shape[1]; sharers > 1 {
		key, values = repeat(key, 1, 1, sharers), repeat(values, 1, 1, sharers)
	}
	scale := c.float("scale", float32(1/math.Sqrt(float64(query.Shape[3]))))
	scores := graph.MatMul(graph.Scale(query, scale), graph.T(key))

	switch {
	case !c.has(3):
	case c.argument(3).element == onnxpb.Bool:
		scores = graph.Select(c.in(3), scores, infinity(-1))
	default:
		scores = graph.Add(scores, c.in(3))
	}
	if c.flag("is_causal") {
		future := isPositive(diagonals(query.Shape[2], key.Shape[2]))
		scores = graph.Select(c.folded(future), infinity(-1), scores)
	}
	if limit := c.float("softcap", 0); limit != 0 {
		// Opsets differ on whether the cap comes before the mask.
		require(!c.has(3) && !c.flag("is_causal"), "softcap together with a mask is not supported")
		scores = graph.Scale(graph.Tanh(graph.Scale(scores, 1/limit)), limit)
	}

	y := graph.MatMul(graph.Softmax(scores, -1), values)
	if c.in(0).Rank() == 3 {
		return mergeFrom(graph.MoveAxis(y, 1, 2), 2)
	}
	return y
}

// heads is an input as [batch, heads, positions, features].
func (c *call) heads(i int, attribute string) *graph.Node {
	x := c.in(i)
	if count := c.int(attribute, 0); x.Rank() == 3 && count > 0 {
		x = graph.MoveAxis(graph.Reshape(x, x.Shape[0], x.Shape[1], count, x.Shape[2]/count), 2, 1)
	}
	require(x.Rank() == 4 && x.Size() > 0, "the shape %v does not divide into heads", c.in(i).Shape)
	return x
}
