package graph

import "slices"

// Slice takes a grid of the given shape from x: element i of each axis comes
// from position start + i*step. Steps may be negative.
func Slice(x *Node, start, step []int, shape Shape) *Node {
	return grid(OpSlice, x, start, step, shape)
}

// Embed is the reverse of [Slice]: it places x on a grid within zeros of the given shape.
func Embed(x *Node, start, step []int, shape Shape) *Node {
	return grid(OpEmbed, x, start, step, shape)
}

func grid(op Op, x *Node, start, step []int, shape Shape) *Node {
	part, whole := shape, x.Shape
	if op == OpEmbed {
		part, whole = whole, part
	}
	require(len(shape) == x.Rank() && len(start) == x.Rank() && len(step) == x.Rank(), "%v and %v differ in rank", part, whole)
	for axis, length := range part {
		ends := []int{start[axis], start[axis] + (length-1)*step[axis]}
		require(length == 0 || length > 0 && step[axis] != 0 && slices.Min(ends) >= 0 && slices.Max(ends) < whole[axis],
			"%v from %v in steps of %v does not lie within %v", part, start, step, whole)
	}
	if shape.Equal(x.Shape) && !slices.ContainsFunc(step, negative) {
		return x
	}
	if x.Op == OpTranspose {
		back := Inverse(x.Axes)
		return Transpose(grid(op, x.Inputs[0], Permuted(start, back), Permuted(step, back), Permuted(shape, back)), x.Axes...)
	}
	return &Node{Op: op, Inputs: []*Node{x}, Shape: shape, Start: start, Step: step}
}

// Range takes positions from up to, but not including, to along one axis.
func Range(x *Node, axis, from, to int) *Node {
	axis = x.Shape.Axis(axis)
	return Slice(x, make(Shape, x.Rank()).With(axis, from), Shape{}.padded(x.Rank()), x.Shape.With(axis, to-from))
}

// Concat joins parts along an axis.
func Concat(axis int, parts ...*Node) *Node {
	require(len(parts) > 0, "nothing to concatenate")
	first := parts[0]
	axis = first.Shape.Axis(axis)
	shape := first.Shape.With(axis, 0)
	for _, part := range parts {
		require(part.Rank() == first.Rank() && part.Shape.With(axis, shape[axis]).Equal(shape),
			"cannot join %v and %v along axis %d", first.Shape, part.Shape, axis)
		shape[axis] += part.Shape[axis]
	}
	if len(parts) == 1 {
		return first
	}
	n := &Node{Op: OpConcat, Inputs: parts, Shape: shape, Axes: []int{axis}}
	largest := slices.MaxFunc(parts, func(a, b *Node) int { return a.Size() - b.Size() })
	if largest.Op == OpTranspose {
		return Transpose(Concat(largest.Axes[axis], transposeAll(parts, Inverse(largest.Axes))...), largest.Axes...)
	}
	return n
}

// Gather picks positions along an axis of x, which indices' own axes replace.
// Negative indices count from the end, and those out of range pick zeros.
func Gather(x, indices *Node, axis int) *Node {
	axis = x.Shape.Axis(axis)
	if indices.Rank() != 1 {
		shape := slices.Concat(x.Shape[:axis], indices.Shape, x.Shape[axis+1:])
		return Reshape(Gather(x, Reshape(indices, indices.Size()), axis), shape...)
	}
	if x.Op == OpTranspose {
		return Transpose(Gather(x.Inputs[0], indices, x.Axes[axis]), x.Axes...)
	}
	return &Node{Op: OpGather, Inputs: []*Node{x, indices}, Shape: x.Shape.With(axis, indices.Size()), Axes: []int{axis}}
}

// Scatter is the gradient of [Gather]: it adds each position of x along an axis
// to the one that the vector indices names, in zeros of the given length.
func Scatter(x, indices *Node, axis, length int) *Node {
	axis = x.Shape.Axis(axis)
	require(indices.Shape.Equal(Shape{x.Shape[axis]}), "indices %v do not match axis %d of %v", indices.Shape, axis, x.Shape)
	return &Node{Op: OpScatter, Inputs: []*Node{x, indices}, Shape: x.Shape.With(axis, length), Axes: []int{axis}}
}

// Position resolves an index of [Gather] or [Scatter] on an axis of the given length.
func Position(index float64, length int) (position int, ok bool) {
	if index < 0 {
		index += float64(length)
	}
	return int(index), index >= 0 && index < float64(length)
}
