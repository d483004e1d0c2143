package cpu

import (
	"math/bits"

	"github.com/onnx-gwp/onnx-gwp/runtime/cpu/kernels"
	"github.com/onnx-gwp/onnx-gwp/runtime/cpu/kernels/winograd"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// winogradGradient sums, plane by plane, the products of the transformed inputs
// and output gradients over all tiles, and transforms that back to 3x3. A task
// takes a part of the tiles, and a block of the weights or several small groups.
func (c *compiler) winogradGradient(n *graph.Node) {
	const (
		tilesAtOnce = 64
		partTiles   = 256 // or more
		side        = 128 // of a block of weights
	)
	g := newGeometry(n.Inputs[0].Shape, n.Inputs[1].Shape, n.Shape[2], n.Window)
	images, gradient, result := c.buffer(n.Inputs[0]), c.buffer(n.Inputs[1]), c.buffer(n)
	groupChannels, groupFilters := g.groupChannels(), g.filters/g.groups
	parts := evenCut(g.tiles(), ceilDiv(g.tiles(), 1<<bits.Len(uint(g.tiles()/(2*partTiles)))), 1) // a power of two, to suit most thread counts
	groups := evenCut(g.groups, side/max(groupChannels, groupFilters), 1)
	filters := evenCut(groupFilters, side, lineFloats)
	channels := evenCut(groupChannels, side, lineFloats)
	// Narrower blocks repeat more of the transforms, so they are only for threads that would be idle.
	enough := ceilDiv(c.threads, parts.count)
	groups = groups.finer(enough, 1, 1)
	channels = channels.finer(ceilDiv(enough, groups.count*filters.count), side/4, lineFloats)
	filters = filters.finer(ceilDiv(enough, groups.count*channels.count), side/4, lineFloats)

	inPitch, outPitch := padded(groups.size*channels.size), padded(groups.size*filters.size+c.Lanes-1)
	inPlane, outPlane, sumPlane := padded(tilesAtOnce*inPitch), padded(tilesAtOnce*outPitch), padded(channels.size*outPitch)
	c.reserve(winograd.Planes * (inPlane + outPlane + sumPlane))
	sums := result
	if parts.count > 1 {
		sums = c.temporary(parts.count * n.Size())
	}

	c.parallel(parts.count*groups.count*channels.count*filters.count, func(w *worker, task int) {
		j, task := filters.block(task%filters.count), task/filters.count
		i, task := channels.block(task%channels.count), task/channels.count
		block, part := groups.block(task%groups.count), task/groups.count
		in := span{block.from*groupChannels + i.from, (block.to-1)*groupChannels + i.to}
		out := span{block.from*groupFilters + j.from, (block.to-1)*groupFilters + j.to}
		inputs, outputs, totals := w.scratch, w.scratch[winograd.Planes*inPlane:], w.scratch[winograd.Planes*(inPlane+outPlane):]

		for tiles := range parts.block(part).pieces(tilesAtOnce) {
			for t := range tiles.len() {
				src, dst := g.inputPatch(images.data, tiles.from+t, in.from), gridPatch(inputs, winograd.Patch, inPlane, t*inPitch)
				c.Transform(winograd.Input, in.len(), &dst, &src)
				src, dst = g.outputPatch(gradient.data, tiles.from+t, out.from), gridPatch(outputs, winograd.Patch, outPlane, t*outPitch)
				c.Transform(winograd.OutputGradient, out.len(), &dst, &src)
			}
			for plane := range winograd.Planes {
				if next := plane + 1; next < winograd.Planes {
					w.ahead.Add(kernels.Rows(outputs[next*outPlane:], outPitch), tiles.len(), out.len())
					w.ahead.Add(kernels.Rows(inputs[next*inPlane:], inPitch), tiles.len(), in.len())
				}
				for group := range block.len() {
					c.Multiply(&kernels.Product{
						C:    kernels.Rows(totals[plane*sumPlane+group*groupFilters:], outPitch),
						A:    kernels.Rows(inputs[plane*inPlane+group*groupChannels:], inPitch).T(),
						B:    kernels.Rows(outputs[plane*outPlane+group*groupFilters:], outPitch),
						Rows: i.len(), Columns: j.len(), Depth: tiles.len(), Accumulate: tiles.from > parts.block(part).from,
						Ahead: &w.ahead,
					})
				}
			}
		}
		for row := range i.len() {
			src := gridPatch(totals, winograd.Patch, sumPlane, row*outPitch)
			dst := gridPatch(sums.data, winograd.Kernel, groupChannels*g.filters, part*n.Size()+(i.from+row)*g.filters+out.from)
			c.Transform(winograd.WeightGradient, out.len(), &dst, &src)
		}
	})
	if parts.count > 1 {
		c.addParts(result, sums, g.filters)
	}
}
