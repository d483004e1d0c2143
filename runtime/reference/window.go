package reference

import (
	"iter"
	"math"

	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// A tap is a position in the kernel and the pixel under it.
type tap struct{ row, column, y, x int }

// taps yields the part of the window for one output index that lies on the images.
func taps(w graph.Window, images array, output []int) iter.Seq[tap] {
	return func(yield func(tap) bool) {
		for row := range w.Kernel[0] {
			for column := range w.Kernel[1] {
				y := output[1]*w.Stride[0] + row*w.Dilation[0] - w.Before[0]
				x := output[2]*w.Stride[1] + column*w.Dilation[1] - w.Before[1]
				inside := y >= 0 && y < images.shape[1] && x >= 0 && x < images.shape[2]
				if inside && !yield(tap{row, column, y, x}) {
					return
				}
			}
		}
	}
}

// convolve visits every pixel, weight and output that a convolution multiplies and adds.
func convolve(w graph.Window, images, weights, outputs array, visit func(pixel, weight, out *float64)) {
	channels := weights.shape[1]
	filtersPerGroup := weights.shape[0] / (images.shape[3] / channels)
	for i := range outputs.indices() {
		filter, out := i[3], outputs.at(i...)
		first := filter / filtersPerGroup * channels
		for t := range taps(w, images, i) {
			for c := range channels {
				visit(images.at(i[0], t.y, t.x, first+c), weights.at(filter, c, t.row, t.column), out)
			}
		}
	}
}

func maxPool(w graph.Window, images, pooled array) {
	pooled.fill(math.Inf(-1))
	for i := range pooled.indices() {
		for t := range taps(w, images, i) {
			*pooled.at(i...) = max(*pooled.at(i...), *images.at(i[0], t.y, t.x, i[3]))
		}
	}
}

func maxPoolGradient(w graph.Window, images, pooled, g, result array) {
	for i := range pooled.indices() {
		for t := range taps(w, images, i) {
			if *images.at(i[0], t.y, t.x, i[3]) == *pooled.at(i...) {
				*result.at(i[0], t.y, t.x, i[3]) += *g.at(i...)
				break
			}
		}
	}
}
