package onnxio

import (
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

var normOperators = map[string]operator{
	"BatchNormalization":    batchNorm,
	"InstanceNormalization": instanceNorm,
	"GroupNormalization":    groupNorm,
	"LayerNormalization":    layerNorm,
	"RMSNormalization":      rmsNorm,
	"LpNormalization":       lpNorm,
	"LRN":                   localResponseNorm,
}

func (c *call) epsilon() float32 { return c.float("epsilon", 1e-5) }

// axesFrom lists an axis of x and all after it.
func axesFrom(x *graph.Node, axis int) []int { return graph.Identity(x.Rank())[axis:] }

func channelsLast(x *graph.Node) *graph.Node { return graph.MoveAxis(x, 1, -1) }

func channelsFirst(x *graph.Node) *graph.Node { return graph.MoveAxis(x, -1, 1) }

func batchNorm(c *call) *graph.Node {
	require(!c.flag("training_mode"), "training mode is not supported; export the model in evaluation mode")
	x := channelsLast(c.in(0))
	vector := func(i int) *graph.Node { return graph.Reshape(c.in(i), x.Shape[x.Rank()-1]) }
	b := graph.BatchNorm{Scale: vector(1), Shift: vector(2), Mean: vector(3), Variance: vector(4), Epsilon: c.epsilon()}
	return channelsFirst(b.Apply(x))
}

// affine scales x by the second input and shifts it by the third, if there is
// one, with both in the shape that arrange gives.
func (c *call) affine(x *graph.Node, arrange func(*graph.Node) *graph.Node) *graph.Node {
	x = graph.Mul(x, arrange(c.in(1)))
	if c.has(2) {
		x = graph.Add(x, arrange(c.in(2)))
	}
	return x
}

func instanceNorm(c *call) *graph.Node {
	x := c.in(0)
	normalise := func(x *graph.Node) *graph.Node {
		y := graph.Normalise(x, c.epsilon(), axesFrom(x, x.Shape.Axis(1)+1)...)
		return c.affine(y, func(v *graph.Node) *graph.Node { return along(v, 1, x.Rank()) })
	}
	if !mergesGroups(x) {
		return normalise(x)
	}
	// With channels and pixels on axes of their own, the channels can stay last.
	images := x.Inputs[0]
	y := normalise(graph.Reshape(images, x.Shape[0], x.Shape[1], images.Shape[1]/x.Shape[1], images.Shape[2:].Size()))
	return graph.Reshape(graph.Reshape(y, images.Shape...), x.Shape...)
}

// mergesGroups recognises the reshape to [batch, groups, the rest] that starts
// PyTorch's group normalisation.
func mergesGroups(x *graph.Node) bool {
	if x.Op != graph.OpReshape || x.Rank() != 3 || x.Size() == 0 {
		return false
	}
	images := x.Inputs[0]
	return images.Op == graph.OpTranspose && images.Shape[0] == x.Shape[0] && images.Shape[1]%x.Shape[1] == 0
}

func groupNorm(c *call) *graph.Node {
	x, groups := channelsLast(c.in(0)), c.int("num_groups", 0)
	last := x.Rank() - 1
	require(groups > 0 && x.Shape[last]%groups == 0, "%d channels do not make %d groups", x.Shape[last], groups)
	y := graph.Normalise(graph.Reshape(x, x.Shape[0], x.Shape[1:last].Size(), groups, x.Shape[last]/groups), c.epsilon(), 1, 3)
	// Opset 18 has a scale for each group, and later ones for each channel.
	y = c.affine(y, func(v *graph.Node) *graph.Node { return graph.Reshape(v, groups, v.Size()/groups) })
	return channelsFirst(graph.Reshape(y, x.Shape...))
}

func layerNorm(c *call) *graph.Node {
	x := c.in(0)
	axes := axesFrom(x, c.axis(-1))
	mean := graph.Mean(x, axes...)
	c.further = []value{{mean, c.element}, {c.inverseRMS(graph.Sub(x, mean), axes), c.element}}
	return c.affine(graph.Normalise(x, c.epsilon(), axes...), identity)
}

func (c *call) inverseRMS(x *graph.Node, axes []int) *graph.Node {
	return graph.Reciprocal(graph.Sqrt(graph.Shift(graph.Mean(graph.Square(x), axes...), c.epsilon())))
}

func rmsNorm(c *call) *graph.Node {
	x := c.in(0)
	return c.affine(graph.Mul(x, c.inverseRMS(x, axesFrom(x, c.axis(-1)))), identity)
}

func lpNorm(c *call) *graph.Node {
	norm := map[int]reduction{1: sumOf(graph.Abs, identity), 2: sumOf(graph.Square, graph.Sqrt)}[c.int("p", 2)]
	require(norm != nil, "p must be 1 or 2")
	length := norm(c.in(0), c.axis(-1))
	return graph.Div(c.in(0), graph.Select(length, length, graph.Scalar(1)))
}

func localResponseNorm(c *call) *graph.Node {
	x, size := channelsLast(c.in(0)), c.int("size", 0)
	require(0 < size && size <= maxNodes, "a window of %d channels is not supported", size)
	last, pads := x.Rank()-1, make([]int, 2*x.Rank())
	pads[last], pads[x.Rank()+last] = (size-1)/2, size/2
	squares, sum := padWithZeros(graph.Square(x), pads), graph.Scalar(0)
	for i := range size {
		sum = graph.Add(sum, graph.Range(squares, last, i, i+x.Shape[last]))
	}
	base := graph.Shift(graph.Scale(sum, c.float("alpha", 1e-4)/float32(size)), c.float("bias", 1))
	return channelsFirst(graph.Mul(x, graph.Exp(graph.Scale(graph.Log(base), -c.float("beta", 0.75)))))
}
