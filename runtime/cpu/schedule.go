package cpu

import (
	"slices"

	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// A step is one operation, or a loop of elementwise ones, or both: then the loop
// is the epilogue of the head, and runs on each block while that is in cache.
type step struct {
	head *graph.Node
	loop *loop
}

// A loop is nodes that run together, tile by tile. Its members are elementwise
// over the whole domain, reductions of that, or elementwise over its rows.
type loop struct {
	domain
	head    *graph.Node
	members []*graph.Node // each after its inputs
	// uses counts the readers of each member, and kept marks those that are needed outside.
	uses map[*graph.Node]int
	kept map[*graph.Node]bool
}

type scheduler struct {
	*dependencies
	// neighbours lists the readers of a value, or separately of its Recall.
	neighbours map[*graph.Node][]*graph.Node
	done       map[*graph.Node]bool
	loop       *loop
	inLoop     map[*graph.Node]bool
}

func schedule(outputs []*graph.Node) (steps []*step) {
	s := &scheduler{dependencies: newDependencies(outputs), neighbours: map[*graph.Node][]*graph.Node{}, done: map[*graph.Node]bool{}}
	order := s.order(outputs)
	for _, n := range order {
		for _, x := range n.Inputs {
			s.neighbours[unshaped(x)] = append(s.neighbours[unshaped(x)], n)
		}
	}
	isOutput := map[*graph.Node]bool{}
	for _, n := range outputs {
		isOutput[storage(n)] = true
	}
	for _, n := range order {
		if !s.done[n] {
			steps = append(steps, s.stepFrom(n, isOutput))
		}
	}
	return steps
}

func unshaped(n *graph.Node) *graph.Node {
	for n.Op == graph.OpReshape {
		n = n.Inputs[0]
	}
	return n
}

func loops(n *graph.Node) bool {
	return n.Op.IsElementwise() || n.Op.IsReduction() || n.Op == graph.OpAssign
}

// stepFrom makes a step of n, which is ready, and all that can run with it.
func (s *scheduler) stepFrom(n *graph.Node, isOutput map[*graph.Node]bool) *step {
	l := &loop{domain: domain{size: n.Size()}, uses: map[*graph.Node]int{}, kept: map[*graph.Node]bool{}}
	s.loop, s.inLoop = l, map[*graph.Node]bool{}
	switch {
	case loops(n):
		l.size = max(n.Size(), n.Inputs[0].Size())
		s.admit(n)
	case takesEpilogue(n):
		l.head, s.inLoop[n] = n, true
		l.pin(n.Shape[n.Rank()-1])
		s.invite(n)
	default:
		s.done[n] = true
		return &step{head: n}
	}
	for i := 0; i < len(l.members); i++ {
		s.invite(l.members[i])
		for _, x := range l.members[i].Inputs {
			if x.Size() == l.size && !s.inLoop[storage(x)] {
				s.invite(unshaped(x))
			}
		}
	}
	for member := range s.inLoop {
		s.done[member] = true
		l.uses[member] = len(s.readers[member])
		l.kept[member] = isOutput[member] || slices.ContainsFunc(s.readers[member], func(r *graph.Node) bool { return !s.inLoop[r] })
	}
	return &step{l.head, l}
}

// invite tries to bring the readers of a value into the loop. A comparison waits
// until it is needed, because it would be stored in place of nothing.
func (s *scheduler) invite(value *graph.Node) {
	for _, n := range s.neighbours[value] {
		if s.done[n] || s.inLoop[n] || n.Op == graph.OpLess {
			continue
		}
		domain, count := s.loop.domain, len(s.loop.members)
		if !s.admit(n) {
			for _, member := range s.loop.members[count:] {
				delete(s.inLoop, member)
			}
			s.loop.domain, s.loop.members = domain, s.loop.members[:count]
		}
	}
}

// admit adds n to the loop, after whatever it still needs. On failure the loop
// is left half changed.
func (s *scheduler) admit(n *graph.Node) bool {
	l := s.loop
	if !loops(n) || !l.fits(n) {
		return false
	}
	for _, x := range s.before[n] {
		if !s.done[x] && !s.inLoop[x] && !s.admit(x) {
			return false
		}
	}
	for _, x := range n.Inputs {
		if s.inLoop[storage(x)] && !l.passes(x, n) {
			return false
		}
	}
	// A variable that a head reads, or that is broadcast, is read beyond the current tile.
	if n.Op == graph.OpAssign && slices.ContainsFunc(s.readers[n.Inputs[0]], func(r *graph.Node) bool {
		return s.inLoop[r] && (r == l.head || r.Size() > n.Size())
	}) {
		return false
	}
	l.members, s.inLoop[n] = append(l.members, n), true
	return true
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
