package graph

import (
	"slices"
	"strconv"
	"strings"
)

// Shape is the length of each axis, outermost first.
type Shape []int

// Size is the number of elements.
func (s Shape) Size() int {
	size := 1
	for _, length := range s {
		size *= length
	}
	return size
}

// Equal reports whether two shapes are the same.
func (s Shape) Equal(other Shape) bool { return slices.Equal(s, other) }

// Strides gives the distance between neighbours along each axis in row-major order.
func (s Shape) Strides() []int {
	strides := make([]int, len(s))
	for axis, stride := len(s)-1, 1; axis >= 0; axis-- {
		strides[axis] = stride
		stride *= s[axis]
	}
	return strides
}

// With is s with another length on one axis.
func (s Shape) With(axis, length int) Shape {
	s = slices.Clone(s)
	s[axis] = length
	return s
}

// Axis checks an axis of s, and counts a negative one from the end.
func (s Shape) Axis(axis int) int {
	require(-len(s) <= axis && axis < len(s), "shape %v has no axis %d", s, axis)
	return (axis + len(s)) % len(s)
}

func (s Shape) String() string {
	lengths := make([]string, len(s))
	for axis, length := range s {
		lengths[axis] = strconv.Itoa(length)
	}
	return "[" + strings.Join(lengths, "x") + "]"
}

// padded prefixes s with axes of length one up to the given rank.
func (s Shape) padded(rank int) Shape {
	return append(slices.Repeat(Shape{1}, max(0, rank-len(s))), s...)
}

// Common is the shape that all the given ones broadcast to, by NumPy's rule.
func Common(shapes ...Shape) Shape {
	var common Shape
	for _, shape := range shapes {
		common = common.padded(len(shape))
		for axis, length := range shape.padded(len(common)) {
			if common[axis] == 1 {
				common[axis] = length
			}
			require(length == 1 || length == common[axis], "shapes %v do not broadcast together", shapes)
		}
	}
	return common
}

// Permuted lists values in the order that axes gives.
func Permuted[S ~[]int](values S, axes []int) S {
	permuted := make(S, len(axes))
	for i, axis := range axes {
		permuted[i] = values[axis]
	}
	return permuted
}

// Inverse is the permutation that undoes the given one.
func Inverse(axes []int) []int {
	inverse := make([]int, len(axes))
	for i, axis := range axes {
		inverse[axis] = i
	}
	return inverse
}

// Identity is the permutation that leaves the axes of a rank in place.
func Identity(rank int) []int {
	axes := make([]int, rank)
	for i := range axes {
		axes[i] = i
	}
	return axes
}
