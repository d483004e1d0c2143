package cpu

import (
	"github.com/onnx-gwp/onnx-gwp/runtime/cpu/kernels"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// conv multiplies the matrix of patches by the weights.
func (c *compiler) conv(n *graph.Node) {
	patches := c.patches(n.Inputs[0], n.Shape, n.Inputs[1].Shape[2], n.Window)
	c.multiply(product{
		batches: patches.groups, rows: patches.pixels(), columns: patches.filters / patches.groups, depth: patches.depth,
		left: patches.block, right: c.groupColumns(n.Inputs[1], patches.groups), sideBySide: true,
	}, c.buffer(n))
}

// convWeightGradient multiplies the transposed patches by the output's gradient.
func (c *compiler) convWeightGradient(n *graph.Node) {
	patches := c.patches(n.Inputs[0], n.Inputs[1].Shape, n.Shape[2], n.Window)
	c.multiply(product{
		batches: patches.groups, rows: patches.depth, columns: patches.filters / patches.groups, depth: patches.pixels(),
		left: func(scratch []float32, group int, rows, pixels span) kernels.Matrix {
			return patches.block(scratch, group, pixels, rows).T()
		},
		right: c.groupColumns(n.Inputs[1], patches.groups), sideBySide: true, leftTransposed: true,
	}, c.buffer(n))
}

// groupColumns supplies each group's share of x's last axis.
func (c *compiler) groupColumns(x *graph.Node, groups int) operandBlock {
	data, width := c.buffer(x), x.Shape[3]
	return func(scratch []float32, group int, rows, columns span) kernels.Matrix {
		return c.packed(scratch, kernels.Rows(data.data, width), rows, columns.shifted(group*width/groups))
	}
}

// patches is the matrix that has a row for each output pixel, with one group's
// channels under each tap. Only the block in use ever exists.
type patches struct {
	*kernels.Set
	geometry
	images *buffer
	depth  int
}

func (c *compiler) patches(images *graph.Node, out graph.Shape, groupChannels int, w graph.Window) *patches {
	return &patches{c.Set, newGeometry(images.Shape, out, groupChannels, w), c.buffer(images), w.Taps() * groupChannels}
}

func (p *patches) block(scratch []float32, group int, pixels, columns span) kernels.Matrix {
	block := kernels.Rows(scratch, padded(columns.len()))
	for line, part := range pixels.lines(p.out[1]) {
		for _, r := range p.runs[1] {
			if r.outputs = r.outputs.within(part); r.outputs.len() > 0 {
				p.copyRun(block.From(line*p.out[1]+r.outputs.from-pixels.from, 0), group, line, r, columns)
			}
		}
	}
	return block
}

func (p *patches) copyRun(dst kernels.Matrix, group, line int, r run, columns span) {
	channels, rows := p.channels/p.groups, p.rowTaps(line)
	if rows.len()*r.taps.len() < p.Taps() {
		kernels.Fill(r.outputs.len(), columns.len(), dst, 0)
	}
	together := 1 // taps whose channels are neighbours in the image
	if p.groups == 1 && p.Dilation[1] == 1 {
		together = r.taps.len()
	}
	for y := rows.from; y < rows.to; y++ {
		for taps := range r.taps.pieces(together) {
			first := (y*p.Kernel[1] + taps.from) * channels
			if part := columns.within(span{first, first + taps.len()*channels}); part.len() > 0 {
				src := p.under(p.images.data, line, r.outputs.from, y, taps.from).From(0, group*channels+part.from-first)
				p.Map(kernels.Copy, r.outputs.len(), part.len(), dst.From(0, part.from-columns.from), src)
			}
		}
	}
}
