package onnxio

import (
	"slices"

	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

var indexOperators = map[string]operator{
	"Slice":          slice,
	"Gather":         gather,
	"GatherElements": gatherElements,
	"GatherND":       gatherND,
	"ScatterND":      scatterND,
	"Trilu":          trilu,
	"Pad":            pad,
}

// maxIndex is the last of the unbroken run of integers that float32 holds.
const maxIndex = 1 << 24

func slice(c *call) *graph.Node {
	x, starts, ends := c.in(0), c.listOrInput("starts", 1), c.listOrInput("ends", 2)
	axes, steps := c.listOrInput("axes", 3), c.listOrInput("steps", 4)
	if axes == nil {
		axes = graph.Identity(len(starts))
	}
	if steps == nil {
		steps = ones(len(starts))
	}
	require(len(ends) == len(starts) && len(axes) == len(starts) && len(steps) == len(starts) && !slices.Contains(steps, 0),
		"starts %v, ends %v, axes %v and steps %v do not fit together", starts, ends, axes, steps)
	start, step, shape := make([]int, x.Rank()), ones(x.Rank()), slices.Clone(x.Shape)
	for i, axis := range c.axesOrAll(axes) {
		length := x.Shape[axis]
		from, to := clampIndex(starts[i], length, 0, length), clampIndex(ends[i], length, 0, length)
		span := to - from
		if steps[i] < 0 {
			from = min(from, length-1)
			span = from - clampIndex(ends[i], length, -1, length-1)
		}
		if shape[axis] = max(0, ceilDiv(span, max(steps[i], -steps[i]))); shape[axis] > 1 {
			step[axis] = steps[i]
		}
		start[axis] = from
	}
	return graph.Slice(x, start, step, shape)
}

func gather(c *call) *graph.Node {
	x, indices, axis := c.in(0), c.in(1), c.axis(0)
	shape := slices.Concat(x.Shape[:axis], indices.Shape, x.Shape[axis+1:])
	checkShape(shape)
	if indices.Size() == 1 && c.isKnown(indices) { // A slice is cheaper, above all backwards.
		at, ok := graph.Position(c.number(1), x.Shape[axis])
		require(ok, "the index %v is outside axis %d of %v", c.number(1), axis, x.Shape)
		return graph.Reshape(graph.Range(x, axis, at, at+1), shape...)
	}
	require(x.Shape[axis] <= maxIndex, "indexing more than %d positions is not supported", maxIndex)
	return graph.Gather(x, indices, axis)
}

// flatIndex turns a coordinate for each axis of a shape into row-major positions.
func (c *call) flatIndex(shape graph.Shape, coordinates []*graph.Node) *graph.Node {
	require(shape.Size() <= maxIndex, "indexing more than %d positions is not supported", maxIndex)
	flat := graph.Scalar(0)
	for axis, at := range coordinates {
		length := float32(shape[axis])
		flat = graph.Add(graph.Scale(flat, length), graph.Select(isNegative(at), graph.Shift(at, length), at))
	}
	return c.folded(flat)
}

// places gives each element's own coordinate along the first axes of a shape.
func places(shape graph.Shape, axes int) []*graph.Node {
	coordinates := make([]*graph.Node, axes)
	for axis := range coordinates {
		coordinates[axis] = along(counting(shape[axis]), axis, len(shape))
	}
	return coordinates
}

func gatherElements(c *call) *graph.Node {
	x, indices := c.in(0), c.in(1)
	require(indices.Rank() == x.Rank(), "indices %v do not suit the shape %v", indices.Shape, x.Shape)
	coordinates := places(indices.Shape, x.Rank())
	coordinates[c.axis(0)] = indices
	return graph.Gather(mergeFrom(x, 0), c.flatIndex(x.Shape, coordinates), 0)
}

// addressed reshapes x to the rows that the tuples of the second input address,
// and returns the row that each tuple picks.
func (c *call) addressed(x *graph.Node, batchAxes int) (rows, picks *graph.Node) {
	tuples := c.in(1)
	last := tuples.Shape.Axis(-1)
	depth := batchAxes + tuples.Shape[last]
	require(0 <= batchAxes && batchAxes <= last && depth <= x.Rank(), "indices %v do not suit the shape %v", tuples.Shape, x.Shape)
	coordinates := places(tuples.Shape[:last], batchAxes)
	for i := range tuples.Shape[last] {
		coordinates = append(coordinates, graph.Reshape(graph.Range(tuples, last, i, i+1), tuples.Shape[:last]...))
	}
	rows = graph.Reshape(x, slices.Concat([]int{x.Shape[:depth].Size()}, x.Shape[depth:])...)
	return rows, c.flatIndex(x.Shape[:depth], coordinates)
}

func gatherND(c *call) *graph.Node {
	rows, picks := c.addressed(c.in(0), c.int("batch_dims", 0))
	checkShape(slices.Concat(picks.Shape, rows.Shape[1:]))
	return graph.Gather(rows, picks, 0)
}

func scatterND(c *call) *graph.Node {
	rows, picks := c.addressed(c.in(0), 0)
	picks = mergeFrom(picks, 0)
	scatter := func(x *graph.Node) *graph.Node { return graph.Scatter(x, picks, 0, rows.Shape[0]) }
	result := scatter(graph.Reshape(c.in(2), rows.Shape.With(0, picks.Size())...))
	if choice(c, "reduction", "none", map[string]bool{"none": false, "add": true}) {
		result = graph.Add(rows, result)
	} else {
		hit := scatter(graph.Broadcast(graph.Scalar(1), picks.Size()))
		result = graph.Select(along(hit, 0, rows.Rank()), result, rows)
	}
	return graph.Reshape(result, c.in(0).Shape...)
}

// diagonals is a matrix of each element's column less its row.
func diagonals(rows, columns int) *graph.Node {
	return graph.Sub(counting(columns), along(counting(rows), 0, 2))
}

func trilu(c *call) *graph.Node {
	x, edge := c.in(0), graph.Scalar(0)
	if c.has(1) {
		edge = graph.Reshape(c.in(1))
	}
	outside := graph.Less
	if c.int("upper", 1) == 0 {
		outside = swapped(graph.Less)
	}
	mask := outside(diagonals(x.Shape[x.Shape.Axis(-2)], x.Shape[x.Rank()-1]), edge)
	return graph.Select(c.folded(mask), graph.Scalar(0), x)
}

// padSources give the position that each padding mode reads, for one outside an axis.
var padSources = map[string]func(at, length int) int{
	"constant": nil,
	"edge":     func(at, length int) int { return max(0, min(at, length-1)) },
	"wrap":     wrap,
	"reflect": func(at, length int) int {
		period := max(1, 2*length-2)
		return min(wrap(at, period), wrap(-at, period))
	},
}

func wrap(at, length int) int { return (at%length + length) % length }

func pad(c *call) *graph.Node {
	x, listed, axes := c.in(0), c.listOrInput("pads", 1), c.axesOrAll(c.listOrInput("axes", 3))
	require(len(listed) == 2*len(axes), "pads %v do not suit %d axes", listed, len(axes))
	rank, pads := x.Rank(), make([]int, 2*x.Rank())
	for i, axis := range axes {
		pads[axis], pads[rank+axis] = listed[i], listed[len(axes)+i]
	}
	if source := choice(c, "mode", "constant", padSources); source != nil {
		require(x.Size() > 0, "an empty tensor has nothing to pad with")
		for axis, length := range x.Shape {
			if before, after := pads[axis], pads[rank+axis]; before != 0 || after != 0 {
				x = graph.Gather(x, tabulate(before+length+after, func(i int) int { return source(i-before, length) }), axis)
			}
		}
		return x
	}

	fill := graph.Scalar(c.float("value", 0))
	if c.has(2) {
		fill = graph.Reshape(c.in(2))
	}
	if fill.IsScalar(0) {
		return padWithZeros(x, pads)
	}
	inside := slices.Clone(x.Shape)
	for axis := range inside {
		if pads[axis] == 0 && pads[rank+axis] == 0 {
			inside[axis] = 1
		}
	}
	return graph.Select(c.folded(padWithZeros(expand(graph.Scalar(1), inside), pads)), padWithZeros(x, pads), fill)
}

// padWithZeros takes the padding before each axis, then that after each. Negative padding crops.
func padWithZeros(x *graph.Node, pads []int) *graph.Node {
	rank := x.Rank()
	from, to, kept, shape := make([]int, rank), make([]int, rank), make(graph.Shape, rank), make(graph.Shape, rank)
	for axis, length := range x.Shape {
		before, after := pads[axis], pads[rank+axis]
		from[axis], to[axis] = max(0, -before), max(0, before)
		kept[axis], shape[axis] = length+min(0, before)+min(0, after), length+before+after
	}
	checkShape(shape)
	return graph.Embed(graph.Slice(x, from, ones(rank), kept), to, ones(rank), shape)
}
