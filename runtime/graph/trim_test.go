package graph_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/onnx-gwp/onnx-gwp/runtime/engine/enginetest"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
	"github.com/onnx-gwp/onnx-gwp/runtime/reference"
)

func TestTrimmingChangesNoValue(t *testing.T) {
	changed := 0
	for seed := range uint64(200) {
		outputs, random := enginetest.Random(seed), rand.New(rand.NewPCG(seed, 1))
		x, axis := outputs[len(outputs)-1], random.IntN(4)
		from := random.IntN(x.Shape[axis])
		part := graph.Range(x, axis, from, from+1+random.IntN(x.Shape[axis]-from))
		if seed%2 == 0 {
			part = graph.Gather(x, graph.Scalar(float32(from-x.Shape[axis])), axis)
		}
		trimmed := graph.Trim([]*graph.Node{part})[0]
		if trimmed != part {
			changed++
		}
		if !slices.Equal(reference.Values{}.Of(trimmed), reference.Values{}.Of(part)) {
			t.Errorf("seed %d: the values of %v changed", seed, part)
		}
	}
	if changed < 50 {
		t.Errorf("only %d graphs were trimmed", changed)
	}
}

func TestOnlyTheClassTokenLeavesAttention(t *testing.T) {
	const batch, tokens, width = 2, 5, 6
	x := graph.Input("x", batch, tokens, width)
	dense := func(x *graph.Node) *graph.Node { return graph.MatMul(x, graph.Input("weights", width, width)) }
	attended := graph.MatMul(graph.Softmax(graph.MatMul(dense(x), graph.T(dense(x))), -1), dense(x))
	y := graph.Add(x, dense(graph.Normalise(attended, 1e-5, -1)))

	var rows []int
	for _, n := range graph.Sorted(graph.Trim([]*graph.Node{graph.Gather(y, graph.Scalar(0), 1)})...) {
		if n.Op == graph.OpMatMul {
			rows = append(rows, n.Size()/n.Shape[n.Rank()-1]/batch)
		}
	}
	// Keys and values are needed for every token.
	if want := []int{1, tokens, 1, tokens, 1, 1}; !slices.Equal(rows, want) {
		t.Errorf("the products have %v rows for each example, want %v", rows, want)
	}
}
