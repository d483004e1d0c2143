package graph

import "slices"

// Trim rebuilds a graph so that a value is computed only in part where all its readers take
// the same part. A vision transformer's last block thus runs on the class token alone.
// To spare the backward pass too, it must come before differentiation.
func Trim(outputs []*Node) []*Node {
	wanted := wantedStripes(outputs)
	trimmed := map[*Node]*Node{}
	return Rewrite(outputs, func(original, n *Node) *Node {
		if s := wanted[original]; s != whole {
			inputs := slices.Clone(n.Inputs)
			for i, need := range s.needs(original) {
				if part := trimmed[original.Inputs[i]]; part != nil {
					inputs[i] = part
				} else if need != whole {
					inputs[i] = need.cut(inputs[i])
				}
			}
			part := n.With(inputs...)
			part.Shape, trimmed[original] = s.shape(n.Shape), part
		} else if taken(original) != whole && trimmed[original.Inputs[0]] != nil {
			return Reshape(trimmed[original.Inputs[0]], n.Shape...)
		}
		return n
	})
}

// A stripe is the elements whose row-major position, modulo period, lies in [from, to).
// Unlike a range on an axis, it means the same on both sides of a reshape.
type stripe struct{ from, to, period int }

var whole stripe

// wantedStripes finds the nodes that can be trimmed, and to what.
func wantedStripes(outputs []*Node) map[*Node]stripe {
	wanted := map[*Node]stripe{}
	for _, n := range outputs {
		wanted[n] = whole
	}
	for _, n := range slices.Backward(Sorted(outputs...)) {
		needs := wanted[n].needs(n)
		if needs == nil {
			wanted[n], needs = whole, []stripe{taken(n)}
		}
		for i, x := range n.Inputs {
			need := whole
			if i < len(needs) {
				need = needs[i]
			}
			if earlier, read := wanted[x]; read && earlier != need {
				need = whole
			}
			wanted[x] = need
		}
	}
	return wanted
}

// taken is the stripe of its first input that n is, if it is one.
func taken(n *Node) stripe {
	if n.Op != OpSlice && n.Op != OpGather || n.Size() == 0 {
		return whole
	}
	x := n.Inputs[0].Shape
	axis := slices.IndexFunc(Identity(len(x)), func(axis int) bool { return n.Shape[axis] < x[axis] })
	if axis < 0 || !n.Shape.Equal(x.With(axis, n.Shape[axis])) {
		return whole
	}
	from, ok := 0, false
	if n.Op == OpSlice {
		from, ok = n.Start[axis], !slices.ContainsFunc(n.Step, func(step int) bool { return step != 1 })
	} else if indices := n.Inputs[1]; indices.Op == OpConstant && indices.Size() == 1 {
		from, ok = Position(float64(indices.Data[0]), x[axis])
	}
	if !ok {
		return whole
	}
	return stripe{from, from + n.Shape[axis], x[axis]}.scaled(x.Strides()[axis], 1)
}

func (s stripe) scaled(times, over int) stripe {
	return stripe{s.from / over * times, s.to / over * times, s.period / over * times}
}

// axis is the one that the stripe shortens in a shape, or -1 if no single axis will do.
func (s stripe) axis(shape Shape) int {
	for axis, stride := range shape.Strides() {
		if stride > 0 && s.scaled(stride, stride) == s && shape[axis]*stride%s.period == 0 {
			return axis
		}
	}
	return -1
}

func (s stripe) shape(shape Shape) Shape {
	axis := s.axis(shape)
	return shape.With(axis, shape[axis]*(s.to-s.from)/s.period)
}

func (s stripe) cut(x *Node) *Node {
	periods := view(x, Shape{x.Size() / s.period, s.period})
	return view(Range(periods, 1, s.from, s.to), s.shape(x.Shape))
}

// needs is the stripe of each input that this stripe of n follows from, or nil if n must be whole.
func (s stripe) needs(n *Node) []stripe {
	if s == whole || n.Op.IsLeaf() || s.axis(n.Shape) < 0 {
		return nil
	}
	axis, needs := s.axis(n.Shape), make([]stripe, len(n.Inputs))
	along := func(x *Node, itsAxis int) stripe {
		return s.scaled(x.Shape.Strides()[itsAxis], n.Shape.Strides()[axis])
	}
	switch x := n.Inputs[0]; {
	case n.Op == OpReshape && s.axis(x.Shape) >= 0:
		needs[0] = s
	case n.Op == OpTranspose:
		needs[0] = along(x, n.Axes[axis])
	case n.Op == OpMatMul && axis == n.Rank()-2:
		needs[0] = along(x, axis)
	case n.Op.IsElementwise(), n.Op.IsReduction(), n.Op.IsView() && n.Op != OpReshape && n.Op != OpBatchNorm && !slices.Contains(n.Axes, axis):
		for i, x := range n.Inputs {
			if x.Shape[axis] == n.Shape[axis] {
				needs[i] = along(x, axis)
			}
		}
	default:
		return nil
	}
	return needs
}
