package fusion

import (
	"slices"

	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// Limits of one kernel, for the sake of its registers, shared memory and parameters.
const mostReductions, mostReads = 4, 96

type scheduler struct {
	depth map[*Value]int // the longest chain before a value
	steps []*Step
}

// schedule finishes the nearest outputs first, so that each weight is updated as
// soon as the backward pass has reached it.
func schedule(outputs []*Value) []*Step {
	s := &scheduler{depth: map[*Value]int{}}
	for _, v := range s.byDepth(outputs) {
		s.run(v)
		v.Shared = true
	}
	for _, step := range s.steps {
		for _, v := range step.Values() {
			v.Shared = v.Shared || v.Op == graph.OpAssign || slices.ContainsFunc(v.readers, func(r *Value) bool { return r.step != step })
		}
	}
	return setAside(s.steps)
}

// Values lists all that a step computes.
func (s *Step) Values() []*Value { return slices.Concat(s.Body, s.Epilogue) }

func (v *Value) isReady() bool { return v.step != nil || v.Op.IsLeaf() }

// domain is the number of elements that computing v goes over.
func (v *Value) domain() int {
	if v.Op.IsReduction() {
		return v.Inputs[0].Size()
	}
	return v.Size()
}

func (s *scheduler) depthOf(v *Value) int {
	if _, known := s.depth[v]; !known {
		s.depth[v] = 0
		for _, read := range v.Reads {
			s.depth[v] = max(s.depth[v], s.depthOf(read.Value)+1)
		}
	}
	return s.depth[v]
}

func (s *scheduler) byDepth(values []*Value) []*Value {
	return slices.SortedStableFunc(slices.Values(values), func(a, b *Value) int { return s.depthOf(a) - s.depthOf(b) })
}

// run adds the step that computes v, after all that it waits for.
func (s *scheduler) run(v *Value) {
	for !v.isReady() {
		group, waits := v.group()
		if len(waits) > 0 {
			s.run(s.byDepth(waits)[len(waits)-1])
			continue
		}
		step := &Step{Size: v.domain()}
		step.take(&step.Body, group)
		if !IsProduct(v.Node) {
			step.grow(&step.Body, step.Size)
		}
		if step.Reduction != nil {
			step.grow(&step.Epilogue, step.Reduction.Size())
		}
		s.steps = append(s.steps, step)
	}
}

// group is v with the assignments that must share its kernel, because they read
// what it overwrites. waits is what has yet to be computed before them.
func (v *Value) group() (group, waits []*Value) {
	group = []*Value{v}
	for i := 0; i < len(group); i++ {
		for _, read := range group[i].Reads {
			if !read.isReady() {
				waits = append(waits, read.Value)
			}
		}
		for _, reader := range group[i].overwrites() {
			switch {
			case reader.isReady() || slices.Contains(group, reader):
			case reader.Op == graph.OpAssign:
				group = append(group, reader)
			default:
				waits = append(waits, reader)
			}
		}
	}
	return group, waits
}

// overwrites lists the readers of the variable that v assigns to.
func (v *Value) overwrites() []*Value {
	if v.Variable == nil {
		return nil
	}
	return v.Variable.readers
}

func (s *Step) take(part *[]*Value, group []*Value) {
	for _, v := range group {
		if v.step = s; v.Op.IsReduction() {
			s.Reduction = v.Node
		}
	}
	*part = append(*part, group...)
}

// grow takes in whatever else reads the data that a part of the step has at hand.
func (s *Step) grow(part *[]*Value, size int) {
	for taken := -1; taken < len(*part); {
		taken = len(*part)
		for _, member := range s.Values() {
			for _, atHand := range append([]Read{{Value: member}}, member.Reads...) {
				for _, v := range atHand.readers {
					if v.isReady() || IsProduct(v.Node) || v.domain() != size || 8*atHand.Size() < size {
						continue
					}
					group, waits := v.group()
					if len(waits) == 0 && s.hasRoom(group) && !slices.ContainsFunc(group, func(v *Value) bool { return !s.admits(part, v) }) {
						s.take(part, group)
					}
				}
			}
		}
	}
}

func (s *Step) hasRoom(group []*Value) bool {
	reductions, reads := 0, map[*Value]bool{}
	for _, v := range append(s.Values(), group...) {
		if reads[v] = true; v.Op.IsReduction() {
			reductions++
		}
		for _, read := range v.Reads {
			reads[read.Value] = true
		}
	}
	return reductions <= mostReductions && len(reads) <= mostReads
}

// admits reports whether one thread can do for v all that v needs of this step.
func (s *Step) admits(part *[]*Value, v *Value) bool {
	inBody := part == &s.Body
	if v.Op.IsReduction() && (!inBody || s.Reduction != nil && !alike(v.Node, s.Reduction)) {
		return false
	}
	for _, read := range v.Reads {
		if read.step == s && (!read.InPlace || inBody && read.Op.IsReduction()) {
			return false
		}
	}
	return !slices.ContainsFunc(v.overwrites(), func(reader *Value) bool {
		inPlace := slices.Contains(reader.Reads, Read{v.Variable, true})
		return reader.step == s && (!inPlace || !slices.Contains(*part, reader))
	})
}

func alike(a, b *graph.Node) bool {
	aOuter, aAcross, _ := a.Inputs[0].Shape.Split(a.Axes)
	bOuter, bAcross, _ := b.Inputs[0].Shape.Split(b.Axes)
	return a.Op == b.Op && aOuter == bOuter && aAcross == bAcross
}

// setAside marks the steps that no product waits for, such as weight gradients and
// updates. Those that only prepare weights are marked too, and go first.
func setAside(steps []*Step) []*Step {
	feedsProduct := map[*Step]bool{}
	for _, s := range slices.Backward(steps) {
		for _, v := range s.Values() {
			for _, reader := range v.readers {
				feedsProduct[s] = feedsProduct[s] || IsProduct(reader.Node) || feedsProduct[reader.step]
			}
		}
		s.Aside = !feedsProduct[s]
	}
	var first, rest []*Step
	for _, s := range steps {
		prepares := !slices.ContainsFunc(s.Values(), func(v *Value) bool {
			return v.Op != OpOperand || slices.ContainsFunc(v.Reads, func(r Read) bool { return r.Op != graph.OpVariable && r.Op != graph.OpConstant })
		})
		if prepares {
			s.Aside, first = true, append(first, s)
		} else {
			rest = append(rest, s)
		}
	}
	return append(first, rest...)
}
