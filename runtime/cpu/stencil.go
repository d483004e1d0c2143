package cpu

import (
	"slices"

	"github.com/onnx-gwp/onnx-gwp/runtime/cpu/kernels"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// stencil convolves groups that are too narrow for a matrix product, straight from the images.
func (c *compiler) stencil(n *graph.Node) {
	g := newGeometry(n.Inputs[0].Shape, n.Shape, n.Inputs[1].Shape[2], n.Window)
	images, weights, result := c.buffer(n.Inputs[0]), c.buffer(n.Inputs[1]), c.buffer(n)
	stencils := make([][][]kernels.Tap, len(g.runs[0]))
	for i, rows := range g.runs[0] {
		for _, r := range g.runs[1] {
			stencils[i] = append(stencils[i], g.stencilTaps(rows, r))
		}
	}
	longest := slices.Index(g.runs[1], slices.MaxFunc(g.runs[1], func(a, b run) int { return a.outputs.len() - b.outputs.len() }))
	bands, all, finish := g.bands(4*taskFloats).finer(wantedTasks/8, 1, 1), span{0, g.channels}, c.takeFinish()
	c.withEpilogue(bands.count, bands.count, g.channels, func(w *worker, task int, epilogue *routine) {
		epilogue.begin(task, all)
		for line, band := bands.block(task).from, bands.block(task); line < band.to; line++ {
			pixels := span{0, g.out[1]}.shifted(line * g.out[1])
			for i, r := range g.runs[1] {
				var src kernels.Matrix
				taps := stencils[g.runOf[line%g.out[0]]][i]
				if len(taps) > 0 {
					src = g.under(images.data, line, r.outputs.from, g.rowTaps(line).from, r.taps.from)
				}
				if i == longest && (!images.isNear() || !result.isNear()) {
					g.prefetchLine(&w.ahead, images.data, result.data, line+1)
					epilogue.prefetch(&w.ahead, pixels, all)
				}
				c.Stencil(r.outputs.len(), g.channels, g.groupChannels(), g.outputs(result.data, line, r.outputs.from), src, weights.data, taps, finish.from(0), &w.ahead)
			}
			epilogue.run(w, task, pixels, all)
		}
	})
}

// prefetchLine lists a line of outputs, and the rows of the images that it is the first to need.
func (g *geometry) prefetchLine(ahead *kernels.Prefetch, images, outputs []float32, line int) {
	if line == g.lines() {
		return
	}
	end := g.position(0, line%g.out[0], g.Kernel[0]-1) + 1
	if rows, width := (span{end - g.Stride[0], end}).within(span{0, g.in[0]}), g.in[1]*g.channels; rows.len() > 0 {
		ahead.Add(kernels.Rows(images, width).From(line/g.out[0]*g.in[0]+rows.from, 0), rows.len(), width)
	}
	ahead.Add(g.outputs(outputs, line, 0), g.out[1], g.filters)
}

// stencilTaps lists the taps for a run of lines and one along them, from the first that lands.
func (g *geometry) stencilTaps(rows, r run) (taps []kernels.Tap) {
	for y, x := range g.taps(rows.outputs.from, r) {
		pixel := (y-rows.taps.from)*g.Dilation[0]*g.in[1] + (x-r.taps.from)*g.Dilation[1]
		taps = append(taps, kernels.Tap{Pixel: pixel * g.channels, Weights: g.tapWeights(y, x)})
	}
	return taps
}

// tapWeights is where the weights of a tap start.
func (g *geometry) tapWeights(y, x int) int {
	return (y*g.Kernel[1] + x) * g.groupChannels() * g.filters
}

func (c *compiler) stencilGradient(n *graph.Node) {
	g := newGeometry(n.Inputs[0].Shape, n.Inputs[1].Shape, n.Shape[2], n.Window)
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
	bands := g.bands(max(taskFloats, 32*n.Size()/g.groupChannels()))
	parts := c.temporary(bands.count * n.Size())
	c.parallel(bands.count, func(_ *worker, task int) {
		sums := parts.data[task*n.Size():][:n.Size()]
		clear(sums)
		for line, band := bands.block(task).from, bands.block(task); line < band.to; line++ {
			for y, x := range g.taps(line, run{taps: span{0, g.Kernel[1]}}) {
				if outputs := reach[x]; outputs.len() > 0 {
					c.StencilGradient(outputs.len(), g.channels, g.groupChannels(), sums[g.tapWeights(y, x):],
						g.under(images.data, line, outputs.from, y, x), g.outputs(gradient.data, line, outputs.from))
				}
			}
		}
	})
	c.addParts(c.buffer(n), parts, g.channels)
}
