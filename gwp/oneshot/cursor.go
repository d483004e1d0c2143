package oneshot

import (
	"context"
	"maps"
	"slices"

	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// A cursor takes batches of examples through a network a few nodes at a time, so
// that the whole sweep costs one forward pass. It holds only the values that the
// rest of the network still needs.
type cursor struct {
	*topology
	// weights stand in for the variables of the same key.
	weights map[*graph.Node]*graph.Node
	passed  map[*graph.Node]bool
	batches []map[*graph.Node][]float32
}

// advance makes the wanted nodes' values available in every batch. They must not
// have been left behind already.
func (c *cursor) advance(ctx context.Context, wanted ...*graph.Node) error {
	for _, n := range graph.Sorted(wanted...) {
		c.passed[n] = true
	}
	keep := append(c.frontier(c.passed), wanted...)
	held, stand := c.batches[0], maps.Clone(c.weights)
	for n := range held {
		stand[n] = graph.Input("held", n.Shape...)
	}
	var fresh []*graph.Node
	for _, n := range keep {
		if held[n] == nil && !slices.Contains(fresh, n) {
			fresh = append(fresh, n)
		}
	}
	program, err := c.engine.Compile(graph.Freeze(graph.Substitute(fresh, stand)...)...)
	if err != nil {
		return err
	}
	defer program.Close()
	spare := map[int][]float32{} // by size
	for _, values := range c.batches {
		for n, data := range values {
			copy(program.Input(stand[n]), data)
			if !slices.Contains(keep, n) {
				if delete(values, n); n.Op != graph.OpInput {
					spare[len(data)] = data
				}
			}
		}
		if err := program.Run(); err != nil {
			return err
		}
		for i, n := range fresh {
			values[n] = append(spare[n.Size()][:0], program.Output(i)...)
			delete(spare, n.Size())
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}
