package kernel

import (
	"math"

	"github.com/onnx-gwp/onnx-gwp/runtime/cuda/fusion"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// pool goes through a window backwards, so that the first of equal pixels wins.
func (p *part) pool(n *graph.Node, at []index) expression {
	images, w := n.Inputs[0], n.Window
	pixel := func(axis, distance int) (index, expression) {
		return p.bounded(format("%v + %d", at[1+axis].times(w.Stride[axis]).expression(), distance-w.Before[axis]), images.Shape[1+axis])
	}
	best, winner := literal(float32(math.Inf(-1))), literal(0)
	for down := fusion.Span(w, 0) - 1; down >= 0; down -= w.Dilation[0] {
		for across := fusion.Span(w, 1) - 1; across >= 0; across -= w.Dilation[1] {
			y, inHeight := pixel(0, down)
			x, inWidth := pixel(1, across)
			value := p.elementAt(images, []index{at[0], y, x, at[3]})
			wins := p.define("bool", "%v & (%[2]v >= %v | %[2]v != %[2]v)", both(inHeight, inWidth), value, best)
			best, winner = p.choose(wins, value, best), p.choose(wins, literal(float32(fusion.Place(w, down, across))), winner)
		}
	}
	if n.Op == fusion.OpWinner {
		return winner
	}
	return best
}

// unpool asks each window that spans a pixel whether that won.
func (p *part) unpool(n *graph.Node, at []index) expression {
	winners, g, w := n.Inputs[0], n.Inputs[1], n.Window
	// window is the one that lies so many strides before the last to span the pixel.
	window := func(axis, strides int) (coordinate index, distance, spans expression) {
		last, rest := p.divide(at[1+axis].plus(index{offset: w.Before[axis]}), w.Stride[axis])
		coordinate, spans = p.bounded(format("%v - %d", last.expression(), strides), g.Shape[1+axis])
		distance = rest.plus(index{offset: strides * w.Stride[axis]}).expression()
		return coordinate, distance, both(spans, format("(%v < %d)", distance, fusion.Span(w, axis)))
	}
	total := literal(0)
	for up := 0; up*w.Stride[0] < fusion.Span(w, 0); up++ {
		for left := 0; left*w.Stride[1] < fusion.Span(w, 1); left++ {
			y, down, inHeight := window(0, up)
			x, across, inWidth := window(1, left)
			place := p.define("float", "%v ? %v * %d + %v : -1", both(inHeight, inWidth), down, fusion.Place(w, 1, 0), across)
			output := []index{at[0], y, x, at[3]}
			total = p.define("float", "%v == %v ? %[3]v + %v : %[3]v", p.elementAt(winners, output), place, total, p.elementAt(g, output))
		}
	}
	return total
}
