package cpu

import (
	"slices"

	"github.com/onnx-gwp/onnx-gwp/runtime/cpu/kernels"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

const (
	// A panel that outgrows the first-level cache by half costs less than reloading the sums more often.
	panelFloats = 12 << 10
	tileLines   = 10
)

// A tiling cuts a sparse convolution's pixels into tiles one vector wide, and its
// channels into panels. Each weight then multiplies vectors of pixels, and not of filters.
//
// A panel holds each of its channels as planes, which are columns of vectors as high as
// the tile and its margin. Taps that lie whole strides above each other share a plane.
type tiling struct {
	geometry
	lanes           int
	inputs, outputs int // pixels
	columns, lines  cut // of an image
	panels          cut
	planes          []plane
	margin          int // lines
}

// A plane is named by its uppermost tap.
type plane struct{ y, x int }

func newTiling(set *kernels.Set, g geometry) tiling {
	lanes := max(8, set.Lanes) // Narrower blocks have no fast transposition.
	t := tiling{lanes: lanes, inputs: g.batch * g.in[0] * g.in[1], outputs: g.pixels()}
	if g.isPointwise() {
		// Any pixels can be neighbours, so that only the last vector has lanes to spare.
		lines := ceilDiv(g.pixels(), lanes)
		g = newGeometry(graph.Shape{1, lines, lanes, g.channels}, graph.Shape{1, lines, lanes, g.filters}, g.channels, g.Window)
	}
	t.geometry = g
	for y := range g.Kernel[0] {
		for x := range g.Kernel[1] {
			p, below := t.planeOf(y, x)
			if t.margin = max(t.margin, below); below == 0 {
				t.planes = append(t.planes, p)
			}
		}
	}
	t.columns, t.lines = evenCut(g.out[1], lanes, lanes), evenCut(g.out[0], min(tileLines, kernels.SparseVectors*set.Lanes/lanes), 1)
	t.panels = evenCut(g.channels, panelFloats/t.channelFloats(), 8)
	return t
}

// planeOf also tells how many lines down that plane the tap starts.
func (t *tiling) planeOf(y, x int) (p plane, below int) {
	top := 0
	for (y-top)*t.Dilation[0]%t.Stride[0] != 0 {
		top++
	}
	return plane{top, x}, (y - top) * t.Dilation[0] / t.Stride[0]
}

func (t *tiling) planeFloats() int   { return (t.lines.size + t.margin) * t.lanes }
func (t *tiling) channelFloats() int { return len(t.planes) * t.planeFloats() }

// tapOffset is where a tap's pixels start among a channel's floats.
func (t *tiling) tapOffset(y, x int) int {
	p, below := t.planeOf(y, x)
	return slices.Index(t.planes, p)*t.planeFloats() + below*t.lanes
}

func (t *tiling) count() int { return t.batch * t.lines.count * t.columns.count }

// A tile is some lines of one image, and at most a vector of its columns.
type tile struct {
	image          int
	lines, columns span
}

func (t *tiling) tile(i int) tile {
	band := i / t.columns.count
	return tile{band / t.lines.count, t.lines.block(band % t.lines.count), t.columns.block(i % t.columns.count)}
}

// source is the lanes of a plane's line that are not padding, and the input pixel in the first.
func (t *tiling) source(at tile, p plane, line int) (lanes span, pixel int) {
	y, x := t.position(0, at.lines.from+line, p.y), t.position(1, at.columns.from, p.x)
	if y < 0 || y >= t.in[0] {
		return span{}, 0
	}
	start, stride := (at.image*t.in[0]+y)*t.in[1], t.Stride[1]
	width := min(t.in[1], t.inputs-start)
	lanes = span{ceilDiv(max(0, -x), stride), min(t.lanes, ceilDiv(max(0, width-x), stride))}
	return lanes, start + x + lanes.from*stride
}

// target is the output pixels of a tile's line.
func (t *tiling) target(at tile, line int) span {
	return at.columns.shifted((at.image*t.out[0] + at.lines.from + line) * t.out[1]).within(span{0, t.outputs})
}
