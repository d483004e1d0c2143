package graph

import "slices"

// Sum adds along the given axes, which stay with length one.
func Sum(x *Node, axes ...int) *Node { return Reduce(OpSum, x, axes...) }

// Greatest takes the maximum along the given axes, which stay with length one.
func Greatest(x *Node, axes ...int) *Node { return Reduce(OpGreatest, x, axes...) }

// Mean averages along the given axes, which stay with length one.
func Mean(x *Node, axes ...int) *Node {
	sum := Sum(x, axes...)
	return Scale(sum, float32(sum.Size())/float32(x.Size()))
}

// SumTo undoes a broadcast: it adds x up into a shape of the same rank.
func SumTo(x *Node, shape Shape) *Node {
	return Sum(x, slices.DeleteFunc(Identity(x.Rank()), func(axis int) bool { return shape[axis] != 1 })...)
}

// Reduce applies a reduction. Every node that it makes collapses one unbroken
// run of axes, so that its input is an outer, a reduced and an inner length.
func Reduce(op Op, x *Node, axes ...int) *Node {
	axes = slices.Clone(axes)
	for i, axis := range axes {
		axes[i] = x.Shape.Axis(axis)
	}
	if x.Op == OpTranspose {
		return Transpose(Reduce(op, x.Inputs[0], Permuted(x.Axes, axes)...), x.Axes...)
	}
	n := &Node{Op: op, Inputs: []*Node{x}, Shape: slices.Clone(x.Shape)}
	for axis, length := range x.Shape {
		switch {
		case length == 1:
		case slices.Contains(axes, axis):
			n.Axes, n.Shape[axis] = append(n.Axes, axis), 1
		case n.Axes != nil:
			return Reduce(op, n, axes...)
		}
	}
	if n.Axes == nil {
		return x
	}
	return n
}

// Split gives the sizes of s before, across and after a sorted run of axes.
func (s Shape) Split(axes []int) (outer, across, inner int) {
	first, end := axes[0], axes[len(axes)-1]+1
	return s[:first].Size(), s[first:end].Size(), s[end:].Size()
}
