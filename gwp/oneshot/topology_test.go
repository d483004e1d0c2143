package oneshot

import (
	"testing"

	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

func TestWhereAValueGoes(t *testing.T) {
	x, other, weights := graph.Input("x", 4, 4), graph.Input("other", 2, 4), graph.Variable("w", graph.Parameter, nil, 4, 4)
	part := graph.Scale(graph.Range(x, 0, 0, 2), 3)
	for name, c := range map[string]struct {
		output                       *graph.Node
		needsVariance, canBeSilenced bool
	}{
		"an activation":           {graph.Relu(part), true, true},
		"an activated sum":        {graph.Relu(graph.Add(part, other)), false, true},
		"attention":               {graph.MatMul(part, graph.T(other)), true, false},
		"a sum, and then a layer": {graph.Relu(graph.MatMul(graph.Add(part, other), weights)), false, false},
	} {
		network := newTopology(nil, []*graph.Node{c.output})
		if a, b := network.needsVariance(x), network.canBeSilenced(x); a != c.needsVariance || b != c.canBeSilenced {
			t.Errorf("into %s: needs variance %v, can be silenced %v", name, a, b)
		}
	}
}
