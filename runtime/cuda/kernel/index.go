package kernel

import (
	"slices"
	"strconv"

	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// An index is an offset or a coordinate, as a sum with no negative part. Knowing
// the range of each term lets most divisions cancel. That shows which loads are of
// whole vectors, and which are the same for every row.
type index struct {
	terms  []term
	offset int
}

// A term is a multiple of a counter that runs from 0 up to, but not including, length.
type term struct {
	counter        expression
	length, factor int
}

func counter(e expression, length int) index {
	if length == 1 {
		return index{}
	}
	return index{terms: []term{{e, length, 1}}}
}

func (i index) plus(other index) index {
	return index{slices.Concat(i.terms, other.terms), i.offset + other.offset}
}

func (i index) times(factor int) index {
	product := index{slices.Clone(i.terms), i.offset * factor}
	for k := range product.terms {
		product.terms[k].factor *= factor
	}
	return product
}

func (i index) greatest() int {
	greatest := i.offset
	for _, t := range i.terms {
		greatest += (t.length - 1) * t.factor
	}
	return greatest
}

func (i index) expression() expression {
	e := expression{code: strconv.Itoa(i.offset)}
	for k, t := range i.terms {
		product := t.counter
		if t.factor != 1 {
			product = format("%v * %d", product, t.factor)
		}
		if k == 0 && i.offset == 0 {
			e = product
		} else {
			e = format("%v + %v", e, product)
		}
	}
	if len(i.terms) > 0 {
		e = format("(%v)", e)
	}
	return e
}

// split writes i as high*unit + low, where high has the terms that unit divides.
func (i index) split(unit int) (high, low index) {
	high.offset, low.offset = i.offset/unit, i.offset%unit
	for _, t := range i.terms {
		if t.factor%unit == 0 {
			t.factor /= unit
			high.terms = append(high.terms, t)
		} else {
			low.terms = append(low.terms, t)
		}
	}
	return high, low
}

func (w *writer) divide(i index, divisor int) (quotient, remainder index) {
	quotient, rest := i.split(divisor)
	if rest.greatest() < divisor {
		return quotient, rest
	}
	// Lanes that stay together need no division of their own.
	for unit := w.lanes; unit > 1; unit /= 2 {
		if high, low := rest.split(unit); divisor%unit == 0 && low.greatest() < unit {
			q, r := w.divide(high, divisor/unit)
			return quotient.plus(q), r.times(unit).plus(low)
		}
	}
	return quotient.plus(counter(w.define("int", "unsigned%v / %d", rest.expression(), divisor), rest.greatest()/divisor+1)),
		counter(w.define("int", "unsigned%v %% %d", rest.expression(), divisor), divisor)
}

func (w *writer) coordinates(at index, shape graph.Shape) []index {
	coordinates := make([]index, len(shape))
	for axis, length := range slices.Backward(shape) {
		at, coordinates[axis] = w.divide(at, length)
	}
	return coordinates
}

// offset is where an element is stored. Axes of length one broadcast.
func offset(coordinates []index, shape graph.Shape) (at index) {
	for axis, stride := range shape.Strides() {
		if shape[axis] > 1 {
			at = at.plus(coordinates[axis].times(stride))
		}
	}
	return at
}

var always = expression{code: "true"}

// both has no branch, as && would.
func both(a, b expression) expression {
	if a == always {
		return b
	} else if b == always {
		return a
	}
	return format("(%v & %v)", a, b)
}

// bounded makes a coordinate of any integer, and says whether it was in range.
// What is read at a clamped coordinate is harmless, and gets discarded.
func (w *writer) bounded(e expression, length int) (coordinate index, inside expression) {
	e = w.define("int", "%v", e)
	return counter(w.define("int", "clamp(%v, %d)", e, length-1), length), w.define("bool", "unsigned(%v) < %d", e, length)
}

// onGrid finds the point of a grid that lies at a coordinate, if one does.
func (w *writer) onGrid(at index, start, step, length int) (point index, found expression) {
	if start == 0 && step == 1 && at.greatest() < length {
		return at, always
	}
	for unit := w.lanes; unit > 1 && step == 1; unit /= 2 {
		if high, low := at.split(unit); start%unit == 0 && length%unit == 0 && low.greatest() < unit {
			point, found = w.bounded(format("%v - %d", high.expression(), start/unit), length/unit)
			return point.times(unit).plus(low), found
		}
	}
	distance := format("(%v - %d)", at.expression(), start)
	point, found = w.bounded(format("%v / %d", distance, step), length)
	return point, both(found, w.define("bool", "%v %% %d == 0", distance, step))
}
