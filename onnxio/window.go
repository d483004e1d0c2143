package onnxio

import (
	"slices"

	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// asPlanes gives a signal [batch, channels, length], or the weights for one, a height of one.
func asPlanes(x *graph.Node) *graph.Node {
	require(x.Rank() == 3 || x.Rank() == 4, "only one or two spatial axes are supported, not the shape %v", x.Shape)
	require(x.Size() > 0, "the shape %v is empty", x.Shape)
	if x.Rank() == 3 {
		return graph.Reshape(x, x.Shape[0], x.Shape[1], 1, x.Shape[2])
	}
	return x
}

// images is the first input in the layout of the primitives.
func (c *call) images() *graph.Node { return channelsLast(asPlanes(c.in(0))) }

// restore undoes [call.images] on a result.
func (c *call) restore(images *graph.Node) *graph.Node {
	if c.in(0).Rank() == 3 {
		images = graph.Reshape(images, images.Shape[0], images.Shape[2], images.Shape[3])
	}
	return channelsFirst(images)
}

// pair turns a number for each spatial axis into a vertical and a horizontal one.
func (c *call) pair(numbers []int, otherwise int) [2]int {
	require(len(numbers) == 0 || len(numbers) == c.in(0).Rank()-2, "%v does not suit the shape %v", numbers, c.in(0).Shape)
	pair := [2]int{otherwise, otherwise}
	copy(pair[2-len(numbers):], numbers)
	return pair
}

// window reads the attributes that convolutions and pools share, bar auto_pad.
func (c *call) window(kernel [2]int) graph.Window {
	pads := c.list("pads", nil)
	if c.text("auto_pad", "") == "VALID" {
		pads = nil
	}
	w := graph.Window{
		Kernel: kernel, Stride: c.pair(c.list("strides", nil), 1), Dilation: c.pair(c.list("dilations", nil), 1),
		Before: c.pair(pads[:len(pads)/2], 0), After: c.pair(pads[len(pads)/2:], 0),
	}
	require(slices.Min(slices.Concat(w.Kernel[:], w.Stride[:], w.Dilation[:])) > 0, "its kernel, strides and dilations must be positive")
	return w
}

// reach is the number of pixels that the kernel spans along an axis.
func reach(w graph.Window, axis int) int { return (w.Kernel[axis]-1)*w.Dilation[axis] + 1 }

// padsToSame reports whether auto_pad sets the padding.
func (c *call) padsToSame() bool {
	return choice(c, "auto_pad", "", map[string]bool{"": false, "NOTSET": false, "VALID": false, "SAME_UPPER": true, "SAME_LOWER": true})
}

// share splits padding between the two ends of an axis.
func (c *call) share(total int) (before, after int) {
	total = max(0, total)
	if c.text("auto_pad", "") == "SAME_UPPER" {
		return total / 2, total - total/2
	}
	return total - total/2, total / 2
}

// windowOn is the window of a convolution or pool on the given images.
func (c *call) windowOn(images *graph.Node, kernel [2]int) graph.Window {
	w := c.window(kernel)
	if c.padsToSame() {
		for axis, length := range images.Shape[1:3] {
			w.Before[axis], w.After[axis] = c.share((ceilDiv(length, w.Stride[axis])-1)*w.Stride[axis] + reach(w, axis) - length)
		}
	}
	return w
}

// absorbPadding moves a border of zeros, which a Pad node put on, into the window.
func absorbPadding(images *graph.Node, w graph.Window) (*graph.Node, graph.Window) {
	if images.Op != graph.OpEmbed || !ones(4).Equal(images.Step) {
		return images, w
	}
	inner := images.Inputs[0]
	if inner.Size() == 0 || inner.Shape[0] != images.Shape[0] || inner.Shape[3] != images.Shape[3] {
		return images, w
	}
	for axis := range 2 {
		w.Before[axis] += images.Start[1+axis]
		w.After[axis] += images.Shape[1+axis] - inner.Shape[1+axis] - images.Start[1+axis]
	}
	return inner, w
}
