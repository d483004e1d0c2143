package graph

import "slices"

// Reshape gives x's elements another shape of the same size.
func Reshape(x *Node, shape ...int) *Node {
	require(Shape(shape).Size() == x.Size() && !slices.ContainsFunc(shape, negative),
		"cannot reshape %v to %v", x.Shape, Shape(shape))
	switch {
	case x.Shape.Equal(shape):
		return x
	case x.Op == OpConstant:
		return Constant(x.Data, shape...)
	case x.Op == OpReshape:
		return Reshape(x.Inputs[0], shape...)
	case x.Op == OpTranspose:
		if sunk := reshapeBeneath(x, shape); sunk != nil {
			return sunk
		}
	}
	return view(x, shape)
}

func view(x *Node, shape Shape) *Node {
	if x.Op == OpReshape {
		x = x.Inputs[0]
	}
	return &Node{Op: OpReshape, Inputs: []*Node{x}, Shape: shape}
}

func negative(length int) bool { return length < 0 }

// Transpose reorders x's axes: axis i of the result is axis axes[i] of x.
func Transpose(x *Node, axes ...int) *Node {
	require(slices.Equal(slices.Sorted(slices.Values(axes)), Identity(x.Rank())),
		"%v is not an order of the axes of %v", axes, x.Shape)
	if x.Op == OpTranspose {
		return Transpose(x.Inputs[0], Permuted(x.Axes, axes)...)
	}
	shape := Permuted(x.Shape, axes)
	moved := slices.DeleteFunc(slices.Clone(axes), func(axis int) bool { return x.Shape[axis] == 1 })
	if x.Size() == 0 || slices.IsSorted(moved) {
		return Reshape(x, shape...)
	}
	return &Node{Op: OpTranspose, Inputs: []*Node{x}, Shape: shape, Axes: axes}
}

// MoveAxis moves one axis of x to another position. Negative axes count from the end.
func MoveAxis(x *Node, from, to int) *Node {
	from, to = x.Shape.Axis(from), x.Shape.Axis(to)
	return Transpose(x, slices.Insert(slices.Delete(Identity(x.Rank()), from, from+1), to, from)...)
}

// T swaps the last two axes.
func T(x *Node) *Node { return MoveAxis(x, -1, -2) }

func transposeAll(nodes []*Node, axes []int) []*Node {
	transposed := make([]*Node, len(nodes))
	for i, n := range nodes {
		transposed[i] = Transpose(n, axes...)
	}
	return transposed
}

// reshapeBeneath rewrites a reshaped transposition as a transposed reshape, so
// that channels stay last through the splits and merges of a channels-first
// model. It returns nil where that gains nothing.
func reshapeBeneath(x *Node, shape Shape) *Node {
	source := x.Inputs[0]
	runs := matchAxes(x.Shape, shape)
	first := func(r axisRun) int {
		axes := Permuted(x.Axes, r.from)
		if long := slices.DeleteFunc(slices.Clone(axes), func(axis int) bool { return source.Shape[axis] == 1 }); len(long) > 0 {
			return slices.Min(long)
		}
		return slices.Min(axes)
	}
	slices.SortFunc(runs, func(a, b axisRun) int { return first(a) - first(b) })

	var sourceOrder, order []int
	for _, r := range runs {
		sourceOrder = append(sourceOrder, Permuted(x.Axes, r.from)...)
		order = append(order, r.to...)
	}
	shuffled := Transpose(source, sourceOrder...)
	channelsLast := x.Axes[x.Rank()-1] != x.Rank()-1
	if shuffled.Op == OpTranspose && (!channelsLast || slices.IsSorted(order)) {
		return nil
	}
	if beneath := Permuted(shape, order); !shuffled.Shape.Equal(beneath) {
		shuffled = view(shuffled, beneath)
	}
	return Transpose(shuffled, Inverse(order)...)
}

// An axisRun pairs neighbouring axes before a reshape with those that hold the
// same elements after it.
type axisRun struct{ from, to []int }

// matchAxes splits a reshape of more than one element into its shortest runs.
// Axes of length one pair up where they can, as those of a batch of one must.
// The others join the run that follows them, or else the last.
func matchAxes(from, to Shape) []axisRun {
	var runs []axisRun
	fromAxes, toAxes := Identity(len(from)), Identity(len(to))
	for i, j := 0, 0; i < len(from); {
		endI, endJ := i+1, j+1
		for from[i:endI].Size() != to[j:endJ].Size() {
			if from[i:endI].Size() <= to[j:endJ].Size() {
				endI++
			} else {
				endJ++
			}
		}
		if from[endI:].Size() == 1 {
			endI, endJ = len(from), len(to)
		}
		runs = append(runs, axisRun{fromAxes[i:endI], toAxes[j:endJ]})
		i, j = endI, endJ
	}
	return runs
}
