package cpu

import (
	"slices"

	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// A domain is the elements that a loop runs over, in row-major order. It ignores
// the shapes of the nodes, which differ across reshapes, and is divided into axes
// only where some operand starts or stops being broadcast.
type domain struct {
	size int
	// periods are the sizes of the innermost axes together, ascending. Each
	// divides the next. The first is the number of columns.
	periods   []int
	pinned    bool // whether the number of columns is settled
	wholeRows bool // whether rows are reduced, so that a tile must hold whole ones
	reach     int  // the number of rows that are reduced down columns, or 0
}

func (d *domain) columns() int { return d.period(0) }

func (d *domain) rows() int { return d.size / d.columns() }

func (d *domain) period(axis int) int {
	if axis < len(d.periods) {
		return d.periods[axis]
	}
	return d.size
}

// divide starts a new axis every period elements, if that agrees with the others.
func (d *domain) divide(period int) bool {
	i, found := slices.BinarySearch(d.periods, period)
	if found {
		return true
	}
	if d.period(i)%period != 0 || i > 0 && period%d.periods[i-1] != 0 || i == 0 && d.pinned {
		return false
	}
	d.periods = slices.Insert(slices.Clone(d.periods), i, period)
	return true
}

// pin settles the number of columns.
func (d *domain) pin(columns int) bool {
	ok := d.divide(columns) && d.columns() == columns
	d.pinned = true
	return ok
}

// divideFor divides the domain wherever an operand's broadcast to a shape starts or stops.
func (d *domain) divideFor(operand, shape graph.Shape) bool {
	period, repeating := 1, false
	for axis, length := range slices.Backward(shape) {
		if length == 1 {
			continue
		}
		if repeats := operand[axis] == 1; repeats != repeating {
			if repeating = repeats; period > 1 && !d.divide(period) {
				return false
			}
		}
		period *= length
	}
	return true
}

// strides gives an operand's stride along each axis of the domain, columns first.
// There are always at least two.
func (d *domain) strides(operand, shape graph.Shape) []int {
	strides := make([]int, max(2, len(d.periods)+1))
	for axis := range strides {
		// The stride is the operand's offset for the first element after one period.
		element := 1
		if axis > 0 {
			element = d.period(axis - 1)
		}
		for i, stride := range slices.Backward(operand.Strides()) {
			if operand[i] > 1 {
				strides[axis] += element % shape[i] * stride
			}
			element /= shape[i]
		}
	}
	return strides
}

// offset is where an operand with the given strides has the first element of a row.
func (d *domain) offset(strides []int, row int) (offset int) {
	last := len(strides) - 1
	for axis := 1; axis < last; axis++ {
		length := d.period(axis) / d.period(axis-1)
		offset += row % length * strides[axis]
		row /= length
	}
	return offset + row*strides[last]
}
