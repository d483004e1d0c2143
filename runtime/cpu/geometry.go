package cpu

import (
	"github.com/onnx-gwp/onnx-gwp/runtime/cpu/kernels"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// A geometry is how a window slides over a batch of images.
type geometry struct {
	graph.Window
	batch                     int
	in, out                   [2]int // height and width
	channels, filters, groups int
	// runs divides each output axis by the taps that land on the image.
	runs [2][]run
	// runOf maps an output row to its run.
	runOf []int
}

// A run is neighbouring outputs for which the same taps land on the image.
type run struct{ outputs, taps span }

func newGeometry(in, out graph.Shape, groupChannels int, w graph.Window) geometry {
	g := geometry{Window: w, batch: in[0], in: [2]int(in[1:3]), out: [2]int(out[1:3]),
		channels: in[3], filters: out[3], groups: in[3] / groupChannels}
	for axis := range g.runs {
		for output := range g.out[axis] {
			taps := span{0, g.Kernel[axis]}
			for taps.len() > 0 && g.position(axis, output, taps.from) < 0 {
				taps.from++
			}
			for taps.len() > 0 && g.position(axis, output, taps.to-1) >= g.in[axis] {
				taps.to--
			}
			if runs := g.runs[axis]; output > 0 && runs[len(runs)-1].taps == taps {
				runs[len(runs)-1].outputs.to++
			} else {
				g.runs[axis] = append(runs, run{span{output, output + 1}, taps})
			}
			if axis == 0 {
				g.runOf = append(g.runOf, len(g.runs[0])-1)
			}
		}
	}
	return g
}

func (g *geometry) groupChannels() int { return g.channels / g.groups }

// position is the input coordinate under a tap.
func (g *geometry) position(axis, output, tap int) int {
	return output*g.Stride[axis] + tap*g.Dilation[axis] - g.Before[axis]
}

// pixels is the number of output pixels in the batch.
func (g *geometry) pixels() int { return g.lines() * g.out[1] }

// lines is the number of output rows in the batch, which are numbered straight through.
func (g *geometry) lines() int { return g.batch * g.out[0] }

// rowTaps is the kernel rows that land on the image for an output line.
func (g *geometry) rowTaps(line int) span { return g.runs[0][g.runOf[line%g.out[0]]].taps }

// under views the input pixels that one tap meets along a line, from output x on.
func (g *geometry) under(images []float32, line, x, tapY, tapX int) kernels.Matrix {
	y := line/g.out[0]*g.in[0] + g.position(0, line%g.out[0], tapY)
	return kernels.Rows(images[(y*g.in[1]+g.position(1, x, tapX))*g.channels:], g.Stride[1]*g.channels)
}

// outputs views the output pixels along a line, from x on.
func (g *geometry) outputs(data []float32, line, x int) kernels.Matrix {
	return kernels.Rows(data[(line*g.out[1]+x)*g.filters:], g.filters)
}

// bands cuts the output lines into tasks.
func (g *geometry) bands(floats int) cut { return evenCut(g.lines(), floats/(g.out[1]*g.filters), 1) }

// taps yields every tap that lands on the image for a run along a line, in row-major order.
func (g *geometry) taps(line int, r run) func(yield func(y, x int) bool) {
	return func(yield func(y, x int) bool) {
		rows := g.rowTaps(line)
		for y := rows.from; y < rows.to; y++ {
			for x := r.taps.from; x < r.taps.to; x++ {
				if !yield(y, x) {
					return
				}
			}
		}
	}
}
