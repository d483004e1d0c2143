package onnxio

import (
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

var poolOperators = map[string]operator{
	"MaxPool": func(c *call) *graph.Node {
		images := c.images()
		return c.restore(graph.MaxPool(images, c.overhanging(images, c.poolWindow(images))))
	},
	"AveragePool":       averagePool,
	"GlobalMaxPool":     globalPool(graph.Greatest),
	"GlobalAveragePool": globalPool(graph.Mean),
}

func globalPool(f reduction) operator {
	return func(c *call) *graph.Node { return f(c.in(0), axesFrom(c.in(0), c.in(0).Shape.Axis(2))...) }
}

func (c *call) poolWindow(images *graph.Node) graph.Window {
	return c.windowOn(images, c.pair(c.list("kernel_shape", nil), 1))
}

// overhanging pads the window further, as far as ceil_mode lets it run over the edge.
func (c *call) overhanging(images *graph.Node, w graph.Window) graph.Window {
	if !c.flag("ceil_mode") {
		return w
	}
	for axis, length := range images.Shape[1:3] {
		slack := w.Before[axis] + length + w.After[axis] - reach(w, axis)
		if last := ceilDiv(slack, w.Stride[axis]) * w.Stride[axis]; last < w.Before[axis]+length {
			w.After[axis] += last - slack
		}
	}
	return w
}

func averagePool(c *call) *graph.Node {
	images := c.images()
	padded := c.poolWindow(images)
	w := c.overhanging(images, padded)
	if w.Before == [2]int{} && w.After == [2]int{} {
		switch {
		case w.Kernel == [2]int(images.Shape[1:3]) && w.Dilation == [2]int{1, 1}:
			return c.restore(graph.Mean(images, 1, 2))
		case w.Taps() == 1 && w.Stride == [2]int{1, 1}:
			return c.in(0)
		}
	}
	checkShape(graph.Shape{images.Shape[3], w.Kernel[0], w.Kernel[1]})
	sums, count := graph.SumPool(images, w), graph.Scalar(1)
	for axis, length := range images.Shape[1:3] {
		from, to := 0, length
		if c.flag("count_include_pad") {
			from, to = -padded.Before[axis], length+padded.After[axis]
		}
		lengths := tabulate(sums.Shape[1+axis], func(i int) int {
			first, gap := i*w.Stride[axis]-w.Before[axis], w.Dilation[axis]
			return min(w.Kernel[axis], ceilDiv(to-first, gap)) - max(0, ceilDiv(from-first, gap))
		})
		if isUniform(lengths.Data) {
			lengths = graph.Scalar(lengths.Data[0])
		}
		count = graph.Mul(count, along(lengths, 1+axis, 4))
	}
	return c.restore(graph.Div(sums, c.folded(count)))
}
