package cpu

import (
	"github.com/onnx-gwp/onnx-gwp/runtime/cpu/kernels"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

func (c *compiler) maxPool(n *graph.Node) {
	g := newGeometry(n.Inputs[0].Shape, n.Shape, 1, n.Window)
	images, result := c.buffer(n.Inputs[0]), c.buffer(n)
	bands := g.bands(taskFloats)
	c.parallel(bands.count, func(_ *worker, task int) {
		for line, band := bands.block(task).from, bands.block(task); line < band.to; line++ {
			for _, r := range g.runs[1] {
				dst, formula := g.outputs(result.data, line, r.outputs.from), kernels.Copy
				for y, x := range g.taps(line, r) {
					c.Map(formula, r.outputs.len(), g.channels, dst, g.under(images.data, line, r.outputs.from, y, x), dst)
					formula = kernels.Max
				}
				if formula == kernels.Copy {
					kernels.Fill(r.outputs.len(), g.channels, dst, kernels.Greatest.Neutral())
				}
			}
		}
	})
}

// maxPoolGradient gives a task whole images, since windows overlap.
func (c *compiler) maxPoolGradient(n *graph.Node) {
	g := newGeometry(n.Shape, n.Inputs[1].Shape, 1, n.Window)
	images, pooled, gradient, result := c.buffer(n.Inputs[0]), c.buffer(n.Inputs[1]), c.buffer(n.Inputs[2]), c.buffer(n)
	channels := evenCut(g.channels, g.channels, lineFloats).finer(ceilDiv(c.enoughTasks(), g.batch), lineFloats, lineFloats)
	pixels := max(4, tileFloats/g.channels)
	c.reserve(2 * pixels * channels.size)
	c.parallel(g.batch*channels.count, func(w *worker, task int) {
		image, block := task/channels.count, channels.block(task%channels.count)
		first, width := block.from, block.len()
		// rest is the gradient that no tap has claimed yet, and share what this one claims.
		rest, share := kernels.Rows(w.scratch, width), kernels.Rows(w.scratch[pixels*width:], width)
		kernels.Fill(g.in[0]*g.in[1], width, kernels.Rows(result.data, g.channels).From(image*g.in[0]*g.in[1], first), 0)
		for line := image * g.out[0]; line < (image+1)*g.out[0]; line++ {
			for _, r := range g.runs[1] {
				for outputs := range r.outputs.pieces(pixels) {
					count, greatest := outputs.len(), g.outputs(pooled.data, line, outputs.from).From(0, first)
					c.Map(kernels.Copy, count, width, rest, g.outputs(gradient.data, line, outputs.from).From(0, first))
					for y, x := range g.taps(line, r) {
						dst := g.under(result.data, line, outputs.from, y, x).From(0, first)
						c.Map(kernels.IfEqual, count, width, share, g.under(images.data, line, outputs.from, y, x).From(0, first), greatest, rest)
						c.Map(kernels.Add, count, width, dst, dst, share)
						c.Map(kernels.Sub, count, width, rest, rest, share)
					}
				}
			}
		}
	})
}
