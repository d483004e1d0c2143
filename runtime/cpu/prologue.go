package cpu

import (
	"slices"

	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// withPrologues moves loops into the matrix products that read them. On its own
// such a loop only waits for memory; there, the product fetches that meanwhile.
func (s *scheduler) withPrologues() (steps []*step) {
	for _, next := range s.steps {
		for i := len(steps) - 1; i >= 0 && next.head != nil && next.head.Op == graph.OpMatMul; i-- {
			earlier := steps[i]
			if earlier.head != nil && isProduct(earlier.head) {
				break
			}
			if l := earlier.loop; l != nil && l.kept[storage(next.head.Inputs[0])] {
				if s.canWait(l, steps[i+1:]) && l.prepares(next) {
					next.prologue, steps = l, slices.Delete(steps, i, i+1)
				}
				break
			}
		}
		steps = append(steps, next)
	}
	return steps
}

// canWait reports whether none of the steps has to come after the loop.
func (s *scheduler) canWait(l *loop, steps []*step) bool {
	follows := func(n *graph.Node) bool { return slices.ContainsFunc(s.before[n], l.has) }
	return !slices.ContainsFunc(steps, func(other *step) bool {
		return follows(other.head) || other.loop != nil && slices.ContainsFunc(other.loop.members, follows)
	})
}

func (l *loop) has(n *graph.Node) bool { return l.uses[n] > 0 || l.kept[n] }

// prepares reports whether the loop can run strip by strip in a product's step,
// and if so divides its domain into the product's rows.
func (l *loop) prepares(product *step) bool {
	left, right := product.head.Inputs[0], storage(product.head.Inputs[1])
	if left.Rank() != 2 || left.Op == opStrided || left.Size() != l.size || l.reach > 0 || l.wholeRows && left.Shape[1] > productDepth {
		return false
	}
	// The rest of the step may touch the loop's values only row for row.
	touched := map[*graph.Node]bool{}
	for _, n := range l.members {
		touched[n] = true
		for _, x := range n.Inputs {
			touched[storage(x)] = true
		}
	}
	assigns := func(n *graph.Node) bool { return n.Op == graph.OpAssign }
	readsAcross := func(n *graph.Node) bool {
		return slices.ContainsFunc(n.Inputs, func(x *graph.Node) bool {
			return l.has(storage(x)) && (x.Size() != l.size || l.size != product.loop.size)
		})
	}
	domain := l.domain
	if touched[right] || slices.ContainsFunc(slices.Concat(l.members, product.loop.members), assigns) ||
		slices.ContainsFunc(product.loop.members, readsAcross) || !domain.pin(left.Shape[1]) {
		return false
	}
	l.domain = domain
	return true
}
