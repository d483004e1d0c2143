package onnxio

import (
	"slices"

	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

var productOperators = map[string]operator{
	"Conv":          conv,
	"ConvTranspose": convTranspose,
	"Gemm":          gemm,
	"MatMul":        matMul,
	"Einsum":        einsum,
	"Attention":     attention,
}

// site adds the layer's bias to its product and records both, if the step is a layer.
func (c *call) site(product *graph.Node) *graph.Node {
	if c.layer == nil {
		return product
	}
	output := product
	if c.layer.Bias != nil {
		output = graph.Add(product, graph.Reshape(c.layer.Bias, c.layer.Filters))
	}
	c.sites = append(c.sites, Site{c.layer, product, output})
	return output
}

// hasOtherBias reports whether there is a third input that [call.site] does not add.
func (c *call) hasOtherBias() bool { return c.has(2) && (c.layer == nil || c.layer.Bias == nil) }

func (c *call) finishConvolution(product *graph.Node) *graph.Node {
	y := c.site(product)
	if c.hasOtherBias() {
		y = graph.Add(y, graph.Reshape(c.in(2), y.Shape[3]))
	}
	return c.restore(y)
}

func conv(c *call) *graph.Node {
	images, weight := c.images(), asPlanes(c.in(1))
	groups := c.int("group", 1)
	require(groups*weight.Shape[1] == images.Shape[3],
		"weights %v in %d groups do not suit %d input channels", c.in(1).Shape, groups, images.Shape[3])
	images, w := absorbPadding(images, c.windowOn(images, [2]int(weight.Shape[2:])))
	return c.finishConvolution(graph.Conv(images, weight, w))
}

func convTranspose(c *call) *graph.Node {
	images, weight := c.images(), asPlanes(c.in(1))
	w, extra := c.window([2]int(weight.Shape[2:])), c.pair(c.list("output_padding", nil), 0)
	asked := c.list("output_shape", nil)
	wanted := c.pair(asked[max(0, len(asked)-c.in(0).Rank()+2):], 1)
	shape, pads := images.Shape.With(3, weight.Shape[1]*c.int("group", 1)), make([]int, 8)
	for axis, length := range images.Shape[1:3] {
		full := (length-1)*w.Stride[axis] + reach(w, axis) + extra[axis]
		size := full - w.Before[axis] - w.After[axis]
		if asked != nil || c.padsToSame() {
			if size = wanted[axis]; asked == nil {
				size = length * w.Stride[axis]
			}
			w.Before[axis], w.After[axis] = c.share(full - size)
		}
		// The primitive wants an input pixel for every place that the window fits in its result.
		places := (w.Before[axis]+size+w.After[axis]-reach(w, axis))/w.Stride[axis] + 1
		shape[1+axis], pads[5+axis] = size, max(0, places-length)
	}
	checkShape(shape)
	return c.finishConvolution(graph.ConvTranspose(padWithZeros(images, pads), weight, w, shape))
}

func gemm(c *call) *graph.Node {
	a, b := c.in(0), c.in(1)
	require(a.Rank() == 2 && b.Rank() == 2, "shapes %v and %v are not both matrices", a.Shape, b.Shape)
	if c.flag("transA") {
		a = graph.T(a)
	}
	if c.flag("transB") {
		b = graph.T(b)
	}
	y := c.multiply(a, b, c.float("alpha", 1))
	if c.hasOtherBias() {
		y = graph.Add(y, graph.Scale(c.in(2), c.float("beta", 1)))
	}
	return y
}

// matMul treats a vector as a matrix of one row on the left, or one column on the right.
func matMul(c *call) *graph.Node {
	a, b, added := c.in(0), c.in(1), []int{}
	if a.Rank() == 1 {
		a, added = along(a, 1, 2), append(added, -2)
	}
	if b.Rank() == 1 {
		b, added = along(b, 0, 2), append(added, -1)
	}
	require(a.Rank() > 0 && b.Rank() > 0, "a scalar is not a matrix")
	return squeeze(c.multiply(a, b, 1), added)
}

// multiply is the product of a and b, times a gain. In a layer, the gain goes on
// the input, so that nothing comes between the product and its bias.
func (c *call) multiply(a, b *graph.Node, gain float32) *graph.Node {
	if c.layer == nil {
		return graph.Scale(graph.MatMul(a, b), gain)
	}
	apply := func(x, weight *graph.Node) *graph.Node {
		last := x.Rank() - 1
		rows := graph.Reshape(graph.Scale(x, gain), x.Shape[:last].Size(), x.Shape[last])
		return graph.Reshape(c.site(graph.MatMul(rows, weight)), slices.Concat(x.Shape[:last], weight.Shape[1:])...)
	}
	if c.layer.weight.index == 0 {
		return graph.T(apply(graph.T(b), graph.T(a)))
	}
	return apply(a, b)
}
