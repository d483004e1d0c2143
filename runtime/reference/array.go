package reference

import (
	"iter"

	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

type array struct {
	shape graph.Shape
	data  []float64
}

// at addresses one element. Axes of length one broadcast.
func (a array) at(index ...int) *float64 {
	offset := 0
	for axis, length := range a.shape {
		if length > 1 {
			offset = offset*length + index[axis]
		}
	}
	return &a.data[offset]
}

// indices yields every index in row-major order, in one reused slice.
func (a array) indices() iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		index := make([]int, len(a.shape))
		for range a.data {
			if !yield(index) {
				return
			}
			for axis := len(index) - 1; axis >= 0; axis-- {
				if index[axis]++; index[axis] < a.shape[axis] {
					break
				}
				index[axis] = 0
			}
		}
	}
}

func (a array) fill(value float64) {
	for i := range a.data {
		a.data[i] = value
	}
}
