package oneshot

import (
	"slices"

	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// A topology says where a network's values go.
type topology struct {
	engine  engine.Engine
	nodes   []*graph.Node
	readers map[*graph.Node][]*graph.Node
	varies  map[*graph.Node]bool // with the examples
}

func newTopology(e engine.Engine, outputs []*graph.Node) *topology {
	t := &topology{engine: e, nodes: graph.Sorted(outputs...), varies: map[*graph.Node]bool{}}
	t.readers = graph.Readers(t.nodes)
	for _, n := range t.nodes {
		t.varies[n] = n.Op == graph.OpInput || slices.ContainsFunc(n.Inputs, func(x *graph.Node) bool { return t.varies[x] })
	}
	return t
}

// frontier lists the passed nodes that some other node has yet to read.
func (t *topology) frontier(passed map[*graph.Node]bool) []*graph.Node {
	return slices.DeleteFunc(slices.Clone(t.nodes), func(n *graph.Node) bool {
		return !passed[n] || !t.varies[n] || !slices.ContainsFunc(t.readers[n], func(r *graph.Node) bool { return !passed[r] })
	})
}

// needsVariance reports whether a value goes into an activation or into attention,
// which both respond less if it shrinks towards its mean.
func (t *topology) needsVariance(x *graph.Node) bool {
	return t.reaches(x, t.isAffine, func(n *graph.Node) bool {
		return isActivation(n) || n.Op == graph.OpMatMul && t.joins(n)
	})
}

// canBeSilenced reports whether a value goes into an activation, alone or in a sum.
func (t *topology) canBeSilenced(x *graph.Node) bool {
	return t.reaches(x, func(n *graph.Node) bool { return t.isAffine(n) || n.Op == graph.OpAdd }, isActivation)
}

func (t *topology) reaches(x *graph.Node, through, goal func(*graph.Node) bool) bool {
	return slices.ContainsFunc(t.readers[x], func(r *graph.Node) bool { return goal(r) || through(r) && t.reaches(r, through, goal) })
}

// isAffine reports whether a node only moves, scales or shifts the elements of one value.
func (t *topology) isAffine(n *graph.Node) bool {
	switch n.Op {
	case graph.OpReshape, graph.OpTranspose, graph.OpSlice, graph.OpBatchNorm:
		return true
	case graph.OpAdd, graph.OpMul, graph.OpDiv, graph.OpGather:
		return !t.joins(n)
	}
	return false
}

// joins reports whether both of a node's operands vary.
func (t *topology) joins(n *graph.Node) bool { return t.varies[n.Inputs[0]] && t.varies[n.Inputs[1]] }

func isActivation(n *graph.Node) bool {
	return slices.Contains([]graph.Op{graph.OpMax, graph.OpSelect, graph.OpSigmoid, graph.OpErf, graph.OpTanh}, n.Op)
}
