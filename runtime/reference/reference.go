// Package reference evaluates graphs in float64 with the plainest possible
// loops. It defines what each primitive means: engines are tested against it,
// and lowering uses it to fold small constants.
package reference

import (
	"math"
	"slices"

	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// Values holds the elements of the nodes evaluated so far. Entries put in
// beforehand supply inputs, or override any other node.
type Values map[*graph.Node][]float64

// Feed supplies a node's elements.
func (v Values) Feed(n *graph.Node, data []float32) {
	v[n] = make([]float64, len(data))
	for i, x := range data {
		v[n][i] = float64(x)
	}
}

// Float32 evaluates n and rounds the result.
func (v Values) Float32(n *graph.Node) []float32 {
	data := make([]float32, n.Size())
	for i, x := range v.Of(n) {
		data[i] = float32(x)
	}
	return data
}

// Of evaluates n. An assignment gives its new value and leaves the variable alone.
func (v Values) Of(n *graph.Node) []float64 {
	if _, known := v[n]; known {
		return v[n]
	}
	switch {
	case n.Op == graph.OpInput:
		graph.Fail("%v has no value", n)
	case n.Op.IsLeaf():
		v.Feed(n, n.Data)
	case n.Op.IsView():
		v[n] = v.Of(n.Inputs[0])
	case n.Op == graph.OpAssign:
		v[n] = v.Of(n.Inputs[1])
	default:
		inputs := make([]array, len(n.Inputs))
		for i, x := range n.Inputs {
			inputs[i] = array{x.Shape, v.Of(x)}
		}
		result := array{n.Shape, make([]float64, n.Size())}
		compute(n, result, inputs)
		v[n] = result.data
	}
	return v[n]
}

func compute(n *graph.Node, y array, in []array) {
	x := in[0]
	switch n.Op {
	case graph.OpSum:
		for i := range x.indices() {
			*y.at(i...) += *x.at(i...)
		}
	case graph.OpGreatest:
		y.fill(math.Inf(-1))
		for i := range x.indices() {
			*y.at(i...) = max(*y.at(i...), *x.at(i...))
		}
	case graph.OpTranspose:
		for i := range x.indices() {
			*y.at(graph.Permuted(i, n.Axes)...) = *x.at(i...)
		}
	case graph.OpSlice:
		for i := range y.indices() {
			*y.at(i...) = *x.at(onGrid(n, i)...)
		}
	case graph.OpEmbed:
		for i := range x.indices() {
			*y.at(onGrid(n, i)...) = *x.at(i...)
		}
	case graph.OpConcat:
		concat(y, in, n.Axes[0])
	case graph.OpGather:
		pick(y, x, in[1], n.Axes[0], func(picked, source *float64) { *picked = *source })
	case graph.OpScatter:
		pick(x, y, in[1], n.Axes[0], func(picked, source *float64) { *source += *picked })
	case graph.OpMatMul:
		matMul(y, x, in[1])
	case graph.OpConv:
		convolve(n.Window, x, in[1], y, func(pixel, weight, out *float64) { *out += *pixel * *weight })
	case graph.OpConvTranspose:
		convolve(n.Window, y, in[1], x, func(pixel, weight, out *float64) { *pixel += *out * *weight })
	case graph.OpConvWeightGradient:
		convolve(n.Window, x, y, in[1], func(pixel, weight, out *float64) { *weight += *out * *pixel })
	case graph.OpMaxPool:
		maxPool(n.Window, x, y)
	case graph.OpMaxPoolGradient:
		maxPoolGradient(n.Window, x, in[1], in[2], y)
	default:
		elementwise(n.Op, y, in)
	}
}

func elementwise(op graph.Op, y array, in []array) {
	formula := op.Formula()
	for i := range y.indices() {
		var args [3]float64
		for k, x := range in {
			args[k] = *x.at(i...)
		}
		*y.at(i...) = formula(args[0], args[1], args[2])
	}
}

func onGrid(n *graph.Node, index []int) []int {
	index = slices.Clone(index)
	for axis := range index {
		index[axis] = n.Start[axis] + index[axis]*n.Step[axis]
	}
	return index
}

func concat(y array, parts []array, axis int) {
	offset := 0
	for _, part := range parts {
		for i := range part.indices() {
			*y.at(graph.Shape(i).With(axis, offset+i[axis])...) = *part.at(i...)
		}
		offset += part.shape[axis]
	}
}

// pick pairs each element of picked with the element of source that its index names.
func pick(picked, source, indices array, axis int, visit func(picked, source *float64)) {
	for i := range picked.indices() {
		if position, ok := graph.Position(indices.data[i[axis]], source.shape[axis]); ok {
			visit(picked.at(i...), source.at(graph.Shape(i).With(axis, position)...))
		}
	}
}

func matMul(y, a, b array) {
	last := len(y.shape) - 1
	for i := range y.indices() {
		left, right := slices.Clone(i), slices.Clone(i)
		for k := range a.shape[last] {
			left[last], right[last-1] = k, k
			*y.at(i...) += *a.at(left...) * *b.at(right...)
		}
	}
}
