package cpu

import (
	"github.com/onnx-gwp/onnx-gwp/runtime/cpu/kernels"
	"github.com/onnx-gwp/onnx-gwp/runtime/cpu/kernels/winograd"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// Transformed weights are stored in panels of this many filters, so that a
// product reads them as one stream.
const panelFilters = 64

// tiles is the number of 4x4 blocks that cover the outputs. They are numbered in row-major order.
func (g *geometry) tiles() int { return g.batch * g.tilesAlong(0) * g.tilesAlong(1) }

func (g *geometry) tilesAlong(axis int) int { return ceilDiv(g.out[axis], winograd.Block) }

// corner is the image of a tile, and its first output there.
func (g *geometry) corner(tile int) (image, y, x int) {
	row := tile / g.tilesAlong(1)
	return row / g.tilesAlong(0), row % g.tilesAlong(0) * winograd.Block, tile % g.tilesAlong(1) * winograd.Block
}

// inputPatch is the pixels that a tile is computed from, from a channel on.
func (g *geometry) inputPatch(images []float32, tile, channel int) kernels.Patch {
	image, y, x := g.corner(tile)
	return imagePatch(images, g.in, g.channels, winograd.Patch, image, y-g.Before[0], x-g.Before[1], channel)
}

// outputPatch is a tile's outputs, from a filter on.
func (g *geometry) outputPatch(outputs []float32, tile, filter int) kernels.Patch {
	image, y, x := g.corner(tile)
	return imagePatch(outputs, g.out, g.filters, winograd.Block, image, y, x, filter)
}

func imagePatch(data []float32, size [2]int, channels, side, image, y, x, channel int) kernels.Patch {
	return kernels.Patch{
		Data: data, Offset: ((image*size[0]+y)*size[1]+x)*channels + channel, Row: size[1] * channels, Column: channels,
		Valid: kernels.Rectangle(max(0, -y), min(side, size[0]-y), max(0, -x), min(side, size[1]-x)),
	}
}

// gridPatch is the vectors at one offset in side x side planes.
func gridPatch(planes []float32, side, planeSize, offset int) kernels.Patch {
	return kernels.Patch{Data: planes, Offset: offset, Row: side * planeSize, Column: planeSize, Valid: kernels.Rectangle(0, side, 0, side)}
}

// A panelling divides the filters among panels, none of which spans two groups.
type panelling struct {
	groups, groupFilters, groupChannels int
	cut                                 // of one group's filters
}

func newPanelling(groups, groupChannels, filters int) panelling {
	return panelling{groups, filters / groups, groupChannels, evenCut(filters/groups, panelFilters, lineFloats)}
}

func (p panelling) panels() int { return p.groups * p.count }

func (p panelling) filters(panel int) span {
	return p.block(panel % p.count).shifted(panel / p.count * p.groupFilters)
}

func (p panelling) channels(panel int) span {
	return span{0, p.groupChannels}.shifted(panel / p.count * p.groupChannels)
}

// cover is the channels and filters of a run of panels.
func (p panelling) cover(panels span) (channels, filters span) {
	return span{p.channels(panels.from).from, p.channels(panels.to - 1).to}, span{p.filters(panels.from).from, p.filters(panels.to - 1).to}
}

// widest is the most channels and filters that any block of panels covers.
func (p panelling) widest(blocks cut) (channels, filters int) {
	for i := range blocks.count {
		in, out := p.cover(blocks.block(i))
		channels, filters = max(channels, in.len()), max(filters, out.len())
	}
	return channels, filters
}

// winogradWeightShape is [planes, groups, floats]. Each plane holds the panels one after another.
func winogradWeightShape(g geometry) graph.Shape {
	p := newPanelling(g.groups, g.groupChannels(), g.filters)
	return graph.Shape{winograd.Planes, g.groups, padded(p.count * p.groupChannels * p.size)}
}

func (c *compiler) winogradWeights(n *graph.Node) {
	channels, filters := n.Inputs[0].Shape[2], n.Inputs[0].Shape[3]
	p, weights, result := newPanelling(n.Shape[1], channels, filters), c.buffer(n.Inputs[0]), c.buffer(n)
	c.parallel(p.panels(), func(_ *worker, panel int) {
		for channel := range channels {
			src := gridPatch(weights.data, winograd.Kernel, channels*filters, channel*filters+p.filters(panel).from)
			dst := gridPatch(result.data, winograd.Patch, n.Size()/winograd.Planes, (panel*channels+channel)*p.size)
			c.Transform(winograd.Weight, p.filters(panel).len(), &dst, &src)
		}
	})
}

// winograd takes a block of tiles through all three stages while it is in cache.
func (c *compiler) winograd(n *graph.Node) {
	x, transformed := n.Inputs[0], n.Inputs[1]
	g := newGeometry(x.Shape, n.Shape, x.Shape[3]/transformed.Shape[1], n.Window)
	p := newPanelling(g.groups, g.groupChannels(), g.filters)
	images, weights, result := c.buffer(x), c.buffer(transformed), c.buffer(n)
	// The further away the weights have to be kept, the more tiles must share each reading of them.
	tiles := evenCut(g.tiles(), min(66, max(24, transformed.Size()>>15)), kernels.TileRows)
	blocks := evenCut(p.panels(), 512/p.size, 1).finer(ceilDiv(c.threads, tiles.count), 1, 1)
	widestIn, widestOut := p.widest(blocks)
	pitch := padded(max(widestIn, widestOut))
	plane, panelSize := padded(tiles.size*pitch), p.groupChannels*p.size
	c.reserve((winograd.Planes + 1) * plane)

	c.withEpilogue(tiles.count*blocks.count, tiles.count, widestOut, func(w *worker, task int, epilogue *routine) {
		slot, panels := task%tiles.count, blocks.block(task/tiles.count)
		tiles := tiles.block(slot)
		channels, filters := p.cover(panels)
		// Each plane's product overwrites the inputs of the plane before it.
		inputs, products := w.scratch[plane:], w.scratch
		for i := range tiles.len() {
			src, dst := g.inputPatch(images.data, tiles.from+i, channels.from), gridPatch(inputs, winograd.Patch, plane, i*pitch)
			c.Transform(winograd.Input, channels.len(), &dst, &src)
		}
		panelOf := func(i, panel int) []float32 {
			if panel == panels.to {
				i, panel = (i+1)%winograd.Planes, panels.from
			}
			return weights.data[i*transformed.Size()/winograd.Planes+panel*panelSize:][:panelSize]
		}
		for i := range winograd.Planes {
			for panel := panels.from; panel < panels.to; panel++ {
				w.ahead.Add(kernels.Rows(panelOf(i, panel+1), 0), 1, panelSize)
				c.Multiply(&kernels.Product{
					C:    kernels.Rows(products[i*plane+p.filters(panel).from-filters.from:], pitch),
					A:    kernels.Rows(inputs[i*plane+p.channels(panel).from-channels.from:], pitch),
					B:    kernels.Rows(panelOf(i, panel), p.size),
					Rows: tiles.len(), Columns: p.filters(panel).len(), Depth: p.groupChannels, Ahead: &w.ahead,
				})
			}
		}
		epilogue.begin(slot, filters)
		for row, part := range tiles.lines(g.tilesAlong(1)) {
			part := part.shifted(row * g.tilesAlong(1))
			for tile := part.from; tile < part.to; tile++ {
				src, dst := gridPatch(products, winograd.Patch, plane, (tile-tiles.from)*pitch), g.outputPatch(result.data, tile, filters.from)
				c.Transform(winograd.Output, filters.len(), &dst, &src)
			}
			image, top, left := g.corner(part.from)
			pixels := span{left, min(left+part.len()*winograd.Block, g.out[1])}
			for y := top; y < min(top+winograd.Block, g.out[0]); y++ {
				epilogue.run(w, slot, pixels.shifted((image*g.out[0]+y)*g.out[1]), filters)
			}
		}
	})
}
