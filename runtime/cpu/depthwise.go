package cpu

import (
	"github.com/onnx-gwp/onnx-gwp/runtime/cpu/kernels"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

func (c *compiler) depthwise(n *graph.Node) {
	g := newGeometry(n.Inputs[0].Shape, n.Shape, 1, n.Window)
	images, weights, result := c.buffer(n.Inputs[0]), c.buffer(n.Inputs[1]), c.buffer(n)
	stencils := make([][][]kernels.Tap, len(g.runs[0]))
	for i, rows := range g.runs[0] {
		for _, r := range g.runs[1] {
			stencils[i] = append(stencils[i], g.stencil(rows, r))
		}
	}
	bands, all, finish := g.bands(taskFloats), span{0, g.channels}, c.takeFinish()
	c.withEpilogue(bands.count, bands.count, g.channels, func(w *worker, task int, epilogue *routine) {
		epilogue.begin(task, all)
		for line, band := bands.block(task).from, bands.block(task); line < band.to; line++ {
			for i, r := range g.runs[1] {
				var src kernels.Matrix
				taps := stencils[g.runOf[line%g.out[0]]][i]
				if len(taps) > 0 {
					src = g.under(images.data, line, r.outputs.from, g.rowTaps(line).from, r.taps.from)
				}
				c.Stencil(r.outputs.len(), g.channels, g.outputs(result.data, line, r.outputs.from), src, weights.data, taps, finish.from(0))
			}
			epilogue.run(w, task, span{0, g.out[1]}.shifted(line*g.out[1]), all)
		}
	})
}

// stencil lists the taps for a run of lines and one along them, from the first that lands.
func (g *geometry) stencil(rows, r run) (taps []kernels.Tap) {
	for y, x := range g.taps(rows.outputs.from, r) {
		pixel := (y-rows.taps.from)*g.Dilation[0]*g.in[1] + (x-r.taps.from)*g.Dilation[1]
		taps = append(taps, kernels.Tap{Pixel: pixel * g.channels, Weights: (y*g.Kernel[1] + x) * g.channels})
	}
	return taps
}

func (c *compiler) depthwiseGradient(n *graph.Node) {
	g := newGeometry(n.Inputs[0].Shape, n.Inputs[1].Shape, 1, n.Window)
	images, gradient := c.buffer(n.Inputs[0]), c.buffer(n.Inputs[1])
	// reach is the outputs along a line for which a column of the kernel lands.
	reach := make([]span, g.Kernel[1])
	for _, r := range g.runs[1] {
		for x := r.taps.from; x < r.taps.to; x++ {
			if reach[x].len() == 0 {
				reach[x].from = r.outputs.from
			}
			reach[x].to = r.outputs.to
		}
	}
	bands := g.bands(max(taskFloats, 32*n.Size()))
	parts := c.temporary(bands.count * n.Size())
	c.parallel(bands.count, func(_ *worker, task int) {
		sums := parts.data[task*n.Size():][:n.Size()]
		clear(sums)
		for line, band := bands.block(task).from, bands.block(task); line < band.to; line++ {
			for y, x := range g.taps(line, run{taps: span{0, g.Kernel[1]}}) {
				if outputs := reach[x]; outputs.len() > 0 {
					c.FoldColumns(kernels.Dot, outputs.len(), g.channels, sums[(y*g.Kernel[1]+x)*g.channels:],
						g.under(images.data, line, outputs.from, y, x), g.outputs(gradient.data, line, outputs.from))
				}
			}
		}
	})
	c.addParts(c.buffer(n), parts, g.channels)
}
