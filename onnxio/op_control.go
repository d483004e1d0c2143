package onnxio

import (
	"math"
	"slices"

	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxpb"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// A graph has no control flow, so conditions must be known while lowering.
var controlOperators = map[string]operator{
	"If": func(c *call) *graph.Node {
		if c.number(0) != 0 {
			return c.emit(c.run(c.bodies["then_branch"]))
		}
		return c.emit(c.run(c.bodies["else_branch"]))
	},
	"Loop": loop,
}

func loop(c *call) *graph.Node {
	turns, going := math.Inf(1), true
	if c.has(0) {
		turns = c.number(0)
	}
	if c.has(1) {
		going = c.number(1) != 0
	}
	var carried []value
	for i := 2; i < len(c.arguments); i++ {
		carried = append(carried, c.argument(i))
	}

	var history [][]value
	for turn := 0.0; turn < turns && going; turn++ {
		counters := []value{c.constant(onnxpb.Int64, []float64{turn}), {graph.Scalar(1), onnxpb.Bool}}
		results := c.run(c.bodies["body"], slices.Concat(counters, carried)...)
		require(len(results) > len(carried), "its body has too few outputs")
		if c.has(1) {
			condition, ok := c.evaluate(results[0].Node)
			require(ok && len(condition) == 1, "its condition must be a constant, or follow from shapes and constants")
			going = condition[0] != 0
		}
		carried, history = results[1:1+len(carried)], append(history, results[1+len(carried):])
	}
	return c.emit(slices.Concat(carried, stackTurns(history)))
}

// stackTurns joins what a loop's body gave on each turn along a new first axis.
func stackTurns(history [][]value) (stacks []value) {
	if history == nil {
		return nil
	}
	for i, first := range history[0] {
		parts := make([]*graph.Node, len(history))
		for turn, results := range history {
			parts[turn] = graph.Reshape(results[i].Node, slices.Concat([]int{1}, results[i].Shape)...)
		}
		stacks = append(stacks, value{graph.Concat(0, parts...), first.element})
	}
	return stacks
}
