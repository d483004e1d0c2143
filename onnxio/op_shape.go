package onnxio

import (
	"math"
	"slices"

	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxpb"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

var shapeOperators = map[string]operator{
	"Constant": func(*call) *graph.Node { // Linking has taken those that hold numbers.
		graph.Fail("only a dense tensor or numbers are supported")
		return nil
	},
	"ConstantOfShape": constantOfShape,
	"Range":           arange,
	"Shape":           shapeOf,
	"Size": func(c *call) *graph.Node {
		return c.emit([]value{c.constant(onnxpb.Int64, []float64{float64(c.in(0).Size())})})
	},
	"Reshape":   reshape,
	"Flatten":   flatten,
	"Squeeze":   func(c *call) *graph.Node { return squeeze(c.in(0), c.listOrInput("axes", 1)) },
	"Unsqueeze": unsqueeze,
	"Transpose": func(c *call) *graph.Node {
		reversed := graph.Identity(c.in(0).Rank())
		slices.Reverse(reversed)
		return graph.Transpose(c.in(0), c.list("perm", reversed)...)
	},
	"Expand": func(c *call) *graph.Node { return expand(c.in(0), graph.Common(c.in(0).Shape, c.integers(1))) },
	"Tile":   tile,
	"Concat": func(c *call) *graph.Node { return concat(c.axis(0), c.all()...) },
	"Split":  split,
	// A sequence stays the tensor that it was cut from, until SequenceAt picks a part.
	"SplitToSequence": splitToSequence,
	"SequenceAt":      sequenceAt,
	"DepthToSpace":    depthToSpace,
	"SpaceToDepth":    spaceToDepth,
}

func expand(x *graph.Node, shape graph.Shape) *graph.Node {
	checkShape(shape)
	return graph.Broadcast(x, shape...)
}

func constantOfShape(c *call) *graph.Node {
	fill := value{graph.Scalar(0), onnxpb.Float32}
	if t := c.attributes["value"].GetTensor(); t != nil {
		fill = c.constantOf(t)
	}
	c.element = fill.element
	return expand(graph.Reshape(fill.Node), c.integers(0))
}

func arange(c *call) *graph.Node {
	count := math.Ceil((c.number(1) - c.number(0)) / c.number(2))
	steps := counting(saturated([]float64{max(0, count)})[0])
	return graph.Add(c.in(0), graph.Mul(steps, c.in(2)))
}

func shapeOf(c *call) *graph.Node {
	shape := c.in(0).Shape
	start := clampIndex(c.int("start", 0), len(shape), 0, len(shape))
	end := clampIndex(c.int("end", len(shape)), len(shape), start, len(shape))
	return c.emit([]value{c.constant(onnxpb.Int64, onnxpb.Convert[float64](shape[start:end]), end-start)})
}

// clampIndex counts a negative index from the end, and keeps it within bounds.
func clampIndex(index, length, low, high int) int {
	if index < 0 {
		index += length
	}
	return max(low, min(index, high))
}

func reshape(c *call) *graph.Node {
	x, shape := c.in(0), graph.Shape(c.integers(1))
	for axis, length := range shape {
		if length == 0 && !c.flag("allowzero") {
			shape[axis] = x.Shape[x.Shape.Axis(axis)]
		}
	}
	if open := slices.Index(shape, -1); open >= 0 {
		shape[open] = 1
		checkShape(shape)
		shape[open] = x.Size() / max(1, shape.Size())
	}
	checkShape(shape)
	return graph.Reshape(x, shape...)
}

func flatten(c *call) *graph.Node {
	x := c.in(0)
	axis := clampIndex(c.int("axis", 1), x.Rank(), 0, x.Rank())
	return graph.Reshape(x, x.Shape[:axis].Size(), x.Shape[axis:].Size())
}

// mergeFrom makes one axis of the given one and all after it.
func mergeFrom(x *graph.Node, axis int) *graph.Node {
	return graph.Reshape(x, slices.Concat(x.Shape[:axis], []int{x.Shape[axis:].Size()})...)
}

// squeeze removes the given axes, or with nil, all of length one.
func squeeze(x *graph.Node, axes []int) *graph.Node {
	var shape graph.Shape
	for axis, length := range x.Shape {
		listed := slices.Contains(axes, axis) || slices.Contains(axes, axis-x.Rank())
		if !listed && (axes != nil || length != 1) {
			shape = append(shape, length)
		}
	}
	return graph.Reshape(x, shape...)
}

func unsqueeze(c *call) *graph.Node {
	axes, shape := c.listOrInput("axes", 1), slices.Clone(c.in(0).Shape)
	result := ones(len(shape) + len(axes))
	for i, axis := range axes {
		axes[i] = result.Axis(axis)
	}
	slices.Sort(axes)
	require(len(slices.Compact(slices.Clone(axes))) == len(axes), "its axes repeat")
	for _, axis := range axes {
		shape = slices.Insert(shape, axis, 1)
	}
	return graph.Reshape(c.in(0), shape...)
}

func tile(c *call) *graph.Node {
	x, repeats := c.in(0), c.integers(1)
	require(len(repeats) == x.Rank(), "%v repeats do not suit the shape %v", repeats, x.Shape)
	for axis, count := range repeats {
		x = repeat(x, axis, count, 1)
	}
	return x
}

// repeat repeats an axis as a whole outer times, and each of its positions inner times.
func repeat(x *graph.Node, axis, outer, inner int) *graph.Node {
	length := x.Shape[axis]
	around := func(lengths ...int) graph.Shape { return slices.Concat(x.Shape[:axis], lengths, x.Shape[axis+1:]) }
	spread := expand(graph.Reshape(x, around(1, length, 1)...), around(outer, length, inner))
	return graph.Reshape(spread, around(outer*length*inner)...)
}

// concat leaves out empty parts, whatever their other axes.
func concat(axis int, parts ...*graph.Node) *graph.Node {
	filled := slices.DeleteFunc(slices.Clone(parts), func(x *graph.Node) bool { return x.Size() == 0 })
	if len(filled) == 0 {
		filled = parts
	}
	return graph.Concat(axis, filled...)
}

func split(c *call) *graph.Node {
	x, axis, lengths := c.in(0), c.axis(0), c.listOrInput("split", 1)
	total, count := x.Shape[axis], len(c.outputs)
	if len(lengths) == 0 {
		lengths = slices.Repeat([]int{ceilDiv(total, count)}, count)
		lengths[count-1] = total - (count-1)*lengths[0]
	}
	parts, from := make([]value, len(lengths)), 0
	for i, length := range lengths {
		parts[i] = value{graph.Range(x, axis, from, from+length), c.element}
		from += length
	}
	require(from == total, "parts of %v do not add up to %d", lengths, total)
	return c.emit(parts)
}

func splitToSequence(c *call) *graph.Node {
	for _, w := range c.outputs {
		require(!w.exported && !slices.ContainsFunc(w.readers, func(p port) bool { return p.op != "SequenceAt" || p.index != 0 }),
			"its result can be read only by SequenceAt")
	}
	return c.in(0)
}

func sequenceAt(c *call) *graph.Node {
	x, source := c.in(0), c.inputs[0].source
	require(source != nil && source.op == "SplitToSequence", "its sequence must come from SplitToSequence")
	cut := c.newCall(source)
	axis, lengths := cut.axis(0), []int{1}
	if cut.has(1) {
		lengths = cut.integers(1)
	}
	if !cut.has(1) || cut.in(1).Rank() == 0 {
		require(lengths[0] > 0 && x.Shape[axis] <= maxFolded, "parts of %d are not supported", lengths[0])
		lengths = slices.Repeat(lengths, ceilDiv(x.Shape[axis], lengths[0]))
	}
	at, ok := graph.Position(c.number(1), len(lengths))
	require(ok, "a sequence of %d has no part %v", len(lengths), c.number(1))
	from := 0
	for _, length := range lengths[:at] {
		from += length
	}
	part := graph.Range(x, axis, from, min(from+lengths[at], x.Shape[axis]))
	if !cut.has(1) && cut.int("keepdims", 1) == 0 {
		return squeeze(part, []int{axis})
	}
	return part
}

// ceilDiv is for a positive divisor.
func ceilDiv(a, b int) int { return int(math.Ceil(float64(a) / float64(b))) }

// blocks reads the arguments of the two operators that trade channels for pixels.
func blocks(c *call) (batch, channels, height, width, side int) {
	shape, side := c.in(0).Shape, c.int("blocksize", 0)
	require(len(shape) == 4 && side > 0 && side <= maxFolded, "blocks of %d do not suit the shape %v", side, shape)
	return shape[0], shape[1], shape[2], shape[3], side
}

func depthToSpace(c *call) *graph.Node {
	batch, channels, height, width, side := blocks(c)
	channels /= side * side
	var x *graph.Node
	if choice(c, "mode", "DCR", map[string]bool{"DCR": true, "CRD": false}) {
		x = graph.Transpose(graph.Reshape(c.in(0), batch, side, side, channels, height, width), 0, 3, 4, 1, 5, 2)
	} else {
		x = graph.Transpose(graph.Reshape(c.in(0), batch, channels, side, side, height, width), 0, 1, 4, 2, 5, 3)
	}
	return graph.Reshape(x, batch, channels, height*side, width*side)
}

func spaceToDepth(c *call) *graph.Node {
	batch, channels, height, width, side := blocks(c)
	x := graph.Reshape(c.in(0), batch, channels, height/side, side, width/side, side)
	return graph.Reshape(graph.Transpose(x, 0, 3, 5, 1, 2, 4), batch, channels*side*side, height/side, width/side)
}
