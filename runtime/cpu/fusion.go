package cpu

import (
	"slices"

	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// A loop is nodes that run together, tile by tile. Its members are elementwise
// over the whole domain, reductions of that, or elementwise over its rows.
type loop struct {
	domain
	head    *graph.Node
	members []*graph.Node // each after its inputs
	// uses counts the readers of each member, and kept marks those that are needed outside.
	uses map[*graph.Node]int
	kept map[*graph.Node]bool
	list []*instruction // what computes the members
}

func loops(n *graph.Node) bool {
	return n.Op.IsElementwise() || n.Op.IsReduction() || n.Op == graph.OpAssign
}

// fits refines the domain so that the loop can compute n, if it can.
func (l *loop) fits(n *graph.Node) bool {
	switch {
	case n.Op.IsReduction():
		x := n.Inputs[0]
		_, across, inner := x.Shape.Split(n.Axes)
		if x.Size() != l.size {
			return false
		}
		if inner == 1 {
			l.wholeRows = true
			return l.head == nil && l.pin(across)
		}
		// All reductions down columns share the tasks, which must not straddle a result.
		ok := l.pin(inner) && l.divide(across*inner) && (l.reach == 0 || l.reach == across)
		l.reach = across
		return ok && (l.head == nil || across*inner == l.size)
	case n.Size() == l.size:
		return !slices.ContainsFunc(n.Inputs, func(x *graph.Node) bool { return !l.divideFor(x.Shape, n.Shape) })
	}
	return l.wholeRows && n.Op != graph.OpAssign && n.Size() == l.rows() &&
		!slices.ContainsFunc(n.Inputs, func(x *graph.Node) bool { return x.Size() != 1 && x.Size() != n.Size() })
}

// passes reports whether n can read x, which the loop computes, tile by tile.
func (l *loop) passes(x, n *graph.Node) bool {
	switch {
	case x.Size() == l.size:
		return true
	case reducesColumns(storage(x)):
		return false
	case n.Size() != l.size:
		return true
	}
	// x has one value for each row, and must be spread along just that row.
	first := n.Rank()
	for n.Shape[first:].Size() < l.columns() {
		first--
	}
	return n.Shape[first:].Size() == l.columns() && x.Shape[first:].Size() == 1
}

func reducesColumns(n *graph.Node) bool {
	if !n.Op.IsReduction() {
		return false
	}
	_, _, inner := n.Inputs[0].Shape.Split(n.Axes)
	return inner > 1
}
