package fusion

import (
	"github.com/onnx-gwp/onnx-gwp/runtime/autodiff"
	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// Tensor cores read channels a group at a time, and cuDNN's fastest routines a tile at a time.
const channelGroup, fullTile = 8, 64

func channelsLast(weights *graph.Node) *graph.Node { return graph.MoveAxis(weights, 1, 3) }

// A rearrangement copies elements, and fills in zeros.
type rearrangement func(*graph.Node) *graph.Node

// A recasting turns a convolution into one with the same result that suits the libraries.
type recasting struct {
	images, weights rearrangement
	window          graph.Window
}

func lowerConvolution(n *graph.Node, precision engine.Precision) *graph.Node {
	a, b := n.Inputs[0], n.Inputs[1]
	images, weights, outputs := Tensors(n)
	r := recast(images, weights, outputs, n.Window, precision)
	product := func(a, b *graph.Node, shape graph.Shape) *graph.Node {
		return &graph.Node{Op: n.Op, Inputs: []*graph.Node{operand(a), operand(b)}, Shape: shape, Window: r.window}
	}
	switch n.Op {
	case graph.OpConv:
		return product(r.images(a), r.weights(b), outputs)
	case graph.OpConvTranspose:
		return r.images.undo(images, func(shape graph.Shape) *graph.Node { return product(a, r.weights(b), shape) })
	}
	return r.weights.undo(weights, func(shape graph.Shape) *graph.Node { return product(r.images(a), b, shape) })
}

// Tensors gives the three shapes of a convolution, whichever of them n computes.
func Tensors(n *graph.Node) (images, weights, outputs graph.Shape) {
	switch a, b := n.Inputs[0].Shape, n.Inputs[1].Shape; n.Op {
	case graph.OpConv:
		return a, b, n.Shape
	case graph.OpConvTranspose:
		return n.Shape, b, a
	default:
		return a, n.Shape, b
	}
}

// undo carries a gradient back through the rearrangement of a value of some shape.
func (f rearrangement) undo(shape graph.Shape, gradient func(graph.Shape) *graph.Node) *graph.Node {
	x := graph.Input("x", shape...)
	y := f(x)
	g := graph.Input("g", y.Shape...)
	return graph.Substitute(autodiff.Gradients(graph.Mul(y, g), x), map[*graph.Node]*graph.Node{g: gradient(y.Shape)})[0]
}

func recast(images, weights, outputs graph.Shape, w graph.Window, precision engine.Precision) recasting {
	ones, grouped := [2]int{1, 1}, weights[1] != images[3]
	unpadded := graph.Window{Kernel: w.Kernel, Stride: w.Stride, Dilation: w.Dilation}
	covered := func(axis int) int { return (outputs[1+axis]-1)*w.Stride[axis] + Span(w, axis) }
	framed := func(x *graph.Node) *graph.Node { return frame(x, w.Before, covered(0), covered(1), images[3]) }

	switch {
	case w.Kernel == ones:
		// What is left is a matrix product, and the zeros of its gradient are never stored.
		return recasting{func(x *graph.Node) *graph.Node {
			return graph.Slice(framed(x), make([]int, 4), []int{1, w.Stride[0], w.Stride[1], 1}, outputs.With(3, images[3]))
		}, channelsLast, graph.Window{Kernel: ones, Stride: ones, Dilation: ones}}
	case images[3] < channelGroup && !grouped && w.Dilation == ones && precision != engine.FP32:
		r := inBlocks(images, outputs, w)
		if r.weights(graph.Input("", weights...)).Shape[3] < fullTile {
			r = r.inRows(outputs)
		}
		return r
	}
	for axis := range 2 {
		slack := images[1+axis] + 2*w.Before[axis] - covered(axis)
		if slack < 0 || slack >= w.Stride[axis] || w.Before[axis] >= Span(w, axis) {
			return recasting{framed, channelsLast, unpadded}
		}
	}
	w.After = w.Before
	return recasting{func(x *graph.Node) *graph.Node { return x }, channelsLast, w}
}

// inBlocks makes one pixel of each block that the window strides over. That gives
// a network's first layer enough channels for tensor cores.
func inBlocks(images, outputs graph.Shape, w graph.Window) recasting {
	down, across, channels := w.Stride[0], w.Stride[1], images[3]
	for down*across*channels%channelGroup != 0 {
		channels++
	}
	kernel := [2]int{(w.Kernel[0] + down - 1) / down, (w.Kernel[1] + across - 1) / across}
	blocks := func(before [2]int, rows, columns int) rearrangement {
		return func(x *graph.Node) *graph.Node {
			count := x.Shape[0]
			x = graph.Reshape(frame(x, before, rows*down, columns*across, channels), count, rows, down, columns, across, channels)
			return graph.Reshape(graph.Transpose(x, 0, 1, 3, 2, 4, 5), count, rows, columns, down*across*channels)
		}
	}
	return recasting{
		blocks(w.Before, outputs[1]+kernel[0]-1, outputs[2]+kernel[1]-1),
		func(x *graph.Node) *graph.Node { return blocks([2]int{}, kernel[0], kernel[1])(channelsLast(x)) },
		graph.Window{Kernel: kernel, Stride: [2]int{1, 1}, Dilation: [2]int{1, 1}},
	}
}

// inRows goes on from [inBlocks], and makes one pixel of each row of the window.
func (r recasting) inRows(outputs graph.Shape) recasting {
	window := r.window
	window.Kernel[1] = 1
	return recasting{
		func(x *graph.Node) *graph.Node {
			x, parts := r.images(x), make([]*graph.Node, r.window.Kernel[1])
			for i := range parts {
				parts[i] = graph.Range(x, 2, i, i+outputs[2])
			}
			return graph.Concat(3, parts...)
		},
		func(x *graph.Node) *graph.Node {
			x = r.weights(x)
			return graph.Reshape(x, x.Shape[0], x.Shape[1], 1, x.Shape[2]*x.Shape[3])
		},
		window,
	}
}

// frame pads or crops images to a size, with so much padding before them.
func frame(x *graph.Node, before [2]int, height, width, channels int) *graph.Node {
	steps, start := []int{1, 1, 1, 1}, []int{0, before[0], before[1], 0}
	shape := graph.Shape{x.Shape[0], height, width, channels}
	padded := shape.With(1, max(height, before[0]+x.Shape[1])).With(2, max(width, before[1]+x.Shape[2]))
	return graph.Slice(graph.Embed(x, start, steps, padded), make([]int, 4), steps, shape)
}
