package autodiff

import "github.com/onnx-gwp/onnx-gwp/runtime/graph"

// Values smaller than this are kept for the backward pass whatever they cost to recompute.
const smallValue = 1 << 14

// A recollection maps forward values to the nodes that the backward pass reads
// them from. Large values that are cheap to compute are computed a second time,
// so that only the results of products and reductions stay in memory.
type recollection map[*graph.Node]*graph.Node

func (r recollection) of(n *graph.Node) *graph.Node {
	if r[n] == nil {
		r[n] = r.recall(n)
	}
	return r[n]
}

func (r recollection) recall(n *graph.Node) *graph.Node {
	switch {
	case n.Op.IsLeaf():
		return n
	case n.Op.IsView():
		return graph.Reshape(r.of(n.Inputs[0]), n.Shape...)
	case n.Op == graph.OpTranspose:
		return graph.Transpose(r.of(n.Inputs[0]), n.Axes...)
	case n.Op == graph.OpBroadcast, n.Size() >= smallValue && isCheap(n):
		inputs := make([]*graph.Node, len(n.Inputs))
		for i, x := range n.Inputs {
			inputs[i] = r.of(x)
		}
		return n.With(inputs...)
	}
	return graph.Recall(n)
}

// isCheap includes attention's scores, which are larger than the two factors that are kept anyway.
func isCheap(n *graph.Node) bool {
	if n.Op == graph.OpMatMul {
		return n.Rank() > 2 && n.Size() > n.Inputs[0].Size()+n.Inputs[1].Size()
	}
	return n.Op.IsElementwise() || n.Op == graph.OpConcat || n.Op == graph.OpMaxPool
}
