package cpu

import (
	"github.com/onnx-gwp/onnx-gwp/runtime/cpu/kernels"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// The weights are stored in groups of this many filters, of which a task takes several.
const groupFilters, taskFilters = 128, 1024

// A sparseProduct is a convolution that skips the zeros among its weights.
type sparseProduct struct {
	tiling
	*kernels.Set
	images, result *buffer
	groups         cut
	weights        [][]*kernels.Sparse // by panel and group
	pitch          int                 // of a filter's sums
}

// A sparseMemory is a worker's scratch, as a task divides it.
type sparseMemory struct{ panel, sums, edge []float32 }

func (c *compiler) sparse(n *graph.Node) {
	x := n.Inputs[0]
	p := &sparseProduct{tiling: newTiling(c.Set, newGeometry(x.Shape, n.Shape, x.Shape[3], n.Window)), Set: c.Set, images: c.buffer(x), result: c.buffer(n)}
	p.groups, p.pitch = evenCut(p.filters, groupFilters, 8), p.lines.size*p.lanes
	p.compress(n.Inputs[1].Source().Data)
	// Each share of the filters packs the panels again, so there are few.
	shares := evenCut(p.groups.count, taskFilters/groupFilters, 1).finer(ceilDiv(c.threads, p.count()), 1, 1)
	panel, sums := padded(p.panels.size*p.channelFloats()), padded(shares.size*p.groups.size*p.pitch)
	c.reserve(panel + sums + p.lanes*max(p.panels.size, shares.size*p.groups.size))
	c.withEpilogue(p.count()*shares.count, p.count(), shares.size*p.groups.size, func(w *worker, task int, epilogue *routine) {
		memory := sparseMemory{w.scratch[:panel], w.scratch[panel:][:sums], w.scratch[panel+sums:]}
		slot, groups := task%p.count(), shares.block(task/p.count())
		at, filters := p.tile(slot), span{groups.from * p.groups.size, p.groups.block(groups.to - 1).to}
		for i, weights := range p.weights {
			p.pack(memory, at, p.panels.block(i))
			for k, group := range weights[groups.from:groups.to] {
				p.MultiplySparse(memory.sums[k*p.groups.size*p.pitch:], group, memory.panel, at.lines.len()*p.lanes, i > 0)
			}
		}
		epilogue.begin(slot, filters)
		for line := range at.lines.len() {
			pixels := p.target(at, line)
			p.unpack(memory, line, pixels, filters)
			epilogue.run(w, slot, pixels, filters)
		}
	})
}

// compress takes weights as [filters, channels, height, width].
func (p *sparseProduct) compress(weights []float32) {
	var offsets []int // in a panel, of each weight of a filter
	for channel := range p.panels.size {
		for tap := range p.Taps() {
			offsets = append(offsets, channel*p.channelFloats()+p.tapOffset(tap/p.Kernel[1], tap%p.Kernel[1]))
		}
	}
	p.weights = make([][]*kernels.Sparse, p.panels.count)
	rows := make([][]kernels.Term, p.groups.size)
	for i := range p.weights {
		channels := p.panels.block(i)
		for filters := range (span{0, p.filters}).pieces(p.groups.size) {
			for row := range filters.len() {
				rows[row] = rows[row][:0]
				for k, w := range weights[((filters.from+row)*p.channels+channels.from)*p.Taps():][:channels.len()*p.Taps()] {
					if w != 0 {
						rows[row] = append(rows[row], kernels.NewTerm(offsets[k], w))
					}
				}
			}
			p.weights[i] = append(p.weights[i], kernels.NewSparse(rows[:filters.len()], p.pitch))
		}
	}
}

// pack transposes some channels of a tile's input into the panel.
func (p *sparseProduct) pack(m sparseMemory, at tile, channels span) {
	for line := range at.lines.len() + p.margin {
		for i, plane := range p.planes {
			lanes, pixel := p.source(at, plane, line)
			var src kernels.Matrix
			if lanes.len() > 0 {
				src = kernels.Rows(p.images.data[pixel*p.channels+channels.from:], p.Stride[1]*p.channels)
			}
			if lanes.len() < p.lanes {
				edge := kernels.Rows(m.edge, channels.len())
				if clear(m.edge[:p.lanes*channels.len()]); lanes.len() > 0 {
					p.Copy(lanes.len(), channels.len(), edge.From(lanes.from, 0), src)
				}
				src = edge
			}
			p.Copy(channels.len(), p.lanes, kernels.Rows(m.panel[i*p.planeFloats()+line*p.lanes:], p.channelFloats()), src.T())
		}
	}
}

// unpack transposes one line of the sums into the result.
func (p *sparseProduct) unpack(m sparseMemory, line int, pixels, filters span) {
	dst, src := kernels.Rows(p.result.data, p.filters).From(pixels.from, filters.from), kernels.Rows(m.sums[line*p.lanes:], p.pitch).T()
	if pixels.len() < p.lanes {
		edge := kernels.Rows(m.edge, filters.len())
		p.Copy(p.lanes, filters.len(), edge, src)
		src = edge
	}
	p.Copy(pixels.len(), filters.len(), dst, src)
}
