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
	// A MatMul may have a prologue: the loop that computes its left operand.
	prologue *loop
}

// A loop takes in no node that is due more than this many products later, since
// its value would have to be kept all that time.
const horizon = 8

type scheduler struct {
	*dependencies
	// neighbours lists the readers of a value, or separately of its Recall.
	neighbours     map[*graph.Node][]*graph.Node
	due            map[*graph.Node]int // the number of products before a node
	isOutput, done map[*graph.Node]bool
	steps          []*step

	now    int // in products
	loop   *loop
	inLoop map[*graph.Node]bool
}

func schedule(outputs []*graph.Node) []*step {
	s := &scheduler{
		dependencies: newDependencies(outputs), neighbours: map[*graph.Node][]*graph.Node{},
		due: map[*graph.Node]int{}, isOutput: map[*graph.Node]bool{}, done: map[*graph.Node]bool{},
	}
	for _, n := range outputs {
		s.isOutput[storage(n)] = true
	}
	order, products := s.order(outputs), 0
	for _, n := range order {
		for _, x := range n.Inputs {
			s.neighbours[unshaped(x)] = append(s.neighbours[unshaped(x)], n)
		}
		if s.due[n] = products; isProduct(n) {
			products++
		}
	}
	for _, n := range order {
		if s.now = s.due[n]; !s.isLazy(n) {
			s.run(n)
		}
	}
	return s.withPrologues()
}

func unshaped(n *graph.Node) *graph.Node {
	for n.Op == graph.OpReshape {
		n = n.Inputs[0]
	}
	return n
}

// isLazy reports whether n is best left to the loop of a reader: storing it would
// take a pass over memory, and free no more than it takes.
func (s *scheduler) isLazy(n *graph.Node) bool {
	if !n.Op.IsElementwise() || n.Size() <= smallValue || s.isOutput[n] {
		return false
	}
	large := 0
	for _, x := range n.Inputs {
		if x.Size() == n.Size() {
			large++
		}
	}
	return large <= 1 && !slices.ContainsFunc(s.readers[n], func(r *graph.Node) bool { return !loops(r) })
}

// run adds the step that computes n, and all that can run with it.
func (s *scheduler) run(n *graph.Node) {
	for !s.done[n] && !s.open(n) {
		// Some lazy input does not fit in n's loop.
		s.run(s.before[n][slices.IndexFunc(s.before[n], func(x *graph.Node) bool { return !s.done[x] })])
	}
}

func (s *scheduler) open(n *graph.Node) bool {
	l := &loop{domain: domain{size: n.Size()}, uses: map[*graph.Node]int{}, kept: map[*graph.Node]bool{}}
	s.loop, s.inLoop = l, map[*graph.Node]bool{}
	switch {
	case loops(n):
		if l.size = max(n.Size(), n.Inputs[0].Size()); !s.admit(n) {
			return false
		}
	case takesEpilogue(n):
		l.head, s.inLoop[n] = n, true
		l.pin(n.Shape[n.Rank()-1])
		s.invite(n)
	default:
		s.steps, s.done[n] = append(s.steps, &step{head: n}), true
		return true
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
		l.kept[member] = s.isOutput[member] || slices.ContainsFunc(s.readers[member], func(r *graph.Node) bool { return !s.inLoop[r] })
	}
	l.list = l.instructions()
	s.steps = append(s.steps, &step{head: l.head, loop: l})
	return true
}

// invite tries to bring the readers of a value into the loop.
func (s *scheduler) invite(value *graph.Node) {
	for _, n := range s.neighbours[value] {
		domain, count := s.loop.domain, len(s.loop.members)
		switch {
		case s.done[n] || s.inLoop[n] || s.due[n] > s.now+horizon:
		case s.isLazy(n):
			s.invite(n)
		case !s.admit(n):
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
