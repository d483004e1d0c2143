package cpu

import (
	"slices"

	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// Values this small are computed as soon as they can be: they cost no memory,
// and a loop can only take in a node whose small operands are ready.
const smallValue = 1 << 13

// dependencies says what must run before what. Views and leaves never run.
type dependencies struct {
	before  map[*graph.Node][]*graph.Node
	readers map[*graph.Node][]*graph.Node // of a node's storage
	// depth is the longest chain before a node, and height the longest after it.
	depth, height map[*graph.Node]int
}

func runs(n *graph.Node) bool { return !isView(n) && !n.Op.IsLeaf() }

func newDependencies(outputs []*graph.Node) *dependencies {
	d := &dependencies{map[*graph.Node][]*graph.Node{}, map[*graph.Node][]*graph.Node{}, map[*graph.Node]int{}, map[*graph.Node]int{}}
	nodes := slices.DeleteFunc(graph.Sorted(outputs...), func(n *graph.Node) bool { return !runs(n) })
	for _, n := range nodes {
		for _, x := range n.Inputs {
			x = storage(x)
			d.readers[x] = append(d.readers[x], n)
			if runs(x) {
				d.before[n] = append(d.before[n], x)
				d.depth[n] = max(d.depth[n], d.depth[x]+1)
			}
		}
	}
	for _, n := range slices.Backward(nodes) {
		for _, x := range d.before[n] {
			d.height[x] = max(d.height[x], d.height[n]+1)
		}
		if n.Op == graph.OpAssign {
			others := slices.DeleteFunc(slices.Clone(d.readers[n.Inputs[0]]), func(r *graph.Node) bool { return r == n })
			d.before[n] = append(d.before[n], others...)
		}
	}
	return d
}

// order lists the nodes so that few large values are alive at once. It finishes
// the outputs that are nearest first, so that each weight is updated as soon as
// the backward pass has reached it, and computes their inputs only on demand.
func (d *dependencies) order(outputs []*graph.Node) (order []*graph.Node) {
	byDepth := func(a, b *graph.Node) int { return d.depth[a] - d.depth[b] }
	slot := map[*graph.Node]int{}
	var visit func(n *graph.Node)
	visit = func(n *graph.Node) {
		if _, seen := slot[n]; seen || !runs(n) {
			return
		}
		slot[n] = 0
		for i, x := range slices.SortedStableFunc(slices.Values(d.before[n]), func(a, b *graph.Node) int { return byDepth(b, a) }) {
			visit(x)
			if i == 0 && isProduct(n) {
				d.urgentSiblings(n, x, visit)
			}
		}
		order = append(order, n)
		if n.Size() > smallValue {
			slot[n] = len(order)
		}
		for _, x := range d.before[n] {
			slot[n] = max(slot[n], slot[x])
		}
	}
	roots := make([]*graph.Node, len(outputs))
	for i, n := range outputs {
		roots[i] = storage(n)
	}
	slices.SortStableFunc(roots, byDepth)
	for _, n := range roots {
		visit(n)
	}
	slices.SortStableFunc(order, func(a, b *graph.Node) int { return slot[a] - slot[b] })
	return order
}

// urgentSiblings visits the products that read x as n does, but that more work
// waits for. A layer's input gradient thus comes before its weight gradient, and
// its loop recomputes the activations for both.
func (d *dependencies) urgentSiblings(n, x *graph.Node, visit func(*graph.Node)) {
	for _, sibling := range d.readers[x] {
		if takesEpilogue(sibling) && d.height[sibling] > d.height[n] && d.depth[sibling] <= d.depth[n] {
			visit(sibling)
		}
	}
}

// takesEpilogue reports whether n can hand its result to a loop block by block.
func takesEpilogue(n *graph.Node) bool {
	return n.Op == graph.OpMatMul || n.Op == graph.OpConv || n.Op == opStencil || n.Op == opWinograd || n.Op == opSparse
}

func isProduct(n *graph.Node) bool {
	return takesEpilogue(n) || n.Op == graph.OpConvWeightGradient || n.Op == opStencilGradient || n.Op == opWinogradGradient
}
