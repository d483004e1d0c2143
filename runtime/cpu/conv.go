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
		left: patches, right: c.groupColumns(n.Inputs[1], patches.groups), sideBySide: true,
	}, c.buffer(n))
}

// convWeightGradient multiplies the transposed patches by the output's gradient.
func (c *compiler) convWeightGradient(n *graph.Node) {
	patches := c.patches(n.Inputs[0], n.Inputs[1].Shape, n.Shape[2], n.Window)
	c.multiply(product{
		batches: patches.groups, rows: patches.depth, columns: patches.filters / patches.groups, depth: patches.pixels(),
		left: transposed{patches}, right: c.groupColumns(n.Inputs[1], patches.groups), sideBySide: true,
	}, c.buffer(n))
}

// groupColumns is each group's share of x's last axis.
func (c *compiler) groupColumns(x *graph.Node, groups int) factor {
	m := &matrices{Set: c.Set, buffer: c.buffer(x), constant: storage(x).Op == graph.OpConstant, row: x.Shape[3], step: 1}
	for group := range groups {
		m.offsets = append(m.offsets, group*m.row/groups)
	}
	return m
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
	for line, r := range p.runsOf(pixels) {
		dst := block.From(line*p.out[1]+r.outputs.from-pixels.from, 0)
		done := 0
		padUpTo := func(column int) {
			if column > done {
				kernels.Fill(r.outputs.len(), column-done, dst.From(0, done), 0)
			}
		}
		for part, src := range p.sources(group, line, r, columns) {
			part = part.shifted(-columns.from)
			padUpTo(part.from)
			p.Copy(r.outputs.len(), part.len(), dst.From(0, part.from), src)
			done = part.to
		}
		padUpTo(columns.len())
	}
	return block
}

func (p *patches) prefetch(ahead *kernels.Prefetch, group int, pixels, columns span) {
	// With few channels, neighbouring patches share their lines.
	if p.channels < lineFloats || p.images.isNear() {
		return
	}
	for line, r := range p.runsOf(pixels) {
		for part, src := range p.sources(group, line, r, columns) {
			ahead.Add(src, r.outputs.len(), part.len())
		}
	}
}

// runsOf yields the runs that make up some pixels, with their lines.
func (p *patches) runsOf(pixels span) func(yield func(int, run) bool) {
	return func(yield func(int, run) bool) {
		for line, part := range pixels.lines(p.out[1]) {
			for _, r := range p.runs[1] {
				if r.outputs = r.outputs.within(part); r.outputs.len() > 0 && !yield(line, r) {
					return
				}
			}
		}
	}
}

// sources yields the parts of some columns that are not padding for a run, and where the image has them.
func (p *patches) sources(group, line int, r run, columns span) func(yield func(span, kernels.Matrix) bool) {
	return func(yield func(span, kernels.Matrix) bool) {
		channels, rows := p.groupChannels(), p.rowTaps(line)
		together := 1 // taps whose channels are neighbours in the image
		if p.groups == 1 && p.Dilation[1] == 1 {
			together = r.taps.len()
		}
		for y := rows.from; y < rows.to; y++ {
			for taps := range r.taps.pieces(together) {
				first := (y*p.Kernel[1] + taps.from) * channels
				part := columns.within(span{first, first + taps.len()*channels})
				if part.len() > 0 && !yield(part, p.under(p.images.data, line, r.outputs.from, y, taps.from).From(0, group*channels+part.from-first)) {
					return
				}
			}
		}
	}
}
