package cpu

import (
	"github.com/onnx-gwp/onnx-gwp/runtime/cpu/kernels"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

func (c *compiler) matMul(n *graph.Node) {
	last := n.Rank() - 1
	batches := n.Shape[:last-1]
	a, b := c.matrices(n.Inputs[0], batches), c.matrices(n.Inputs[1], batches)
	p := product{batches: batches.Size(), rows: n.Shape[last-1], columns: n.Shape[last], depth: n.Inputs[0].Shape[last], left: a, right: b}
	if a.inPlace = a.step == 1; !a.inPlace {
		a.row, a.step, p.left = a.step, a.row, transposed{a}
	}
	b.inPlace = p.rows <= kernels.TileRows && b.step == 1 && p.columns%c.Lanes == 0 // it is read just once
	c.multiply(p, c.buffer(n))
}

// matrices is a factor that lies in memory, at some offset for each product in the batch.
type matrices struct {
	*kernels.Set
	*buffer
	offsets   []int
	row, step int
	constant  bool
	inPlace   bool // or else it is copied, to rows that do not crowd the cache
}

func (c *compiler) matrices(x *graph.Node, batches graph.Shape) *matrices {
	l := c.layout(x)
	m := &matrices{Set: c.Set, buffer: l.buffer, constant: storage(x).Op == graph.OpConstant, offsets: make([]int, batches.Size()), row: l.strides[len(batches)], step: l.strides[len(batches)+1]}
	for axis, period := range batches.Strides() {
		for batch := range m.offsets {
			m.offsets[batch] += batch / period % x.Shape[axis] * l.strides[axis]
		}
	}
	return m
}

func (m *matrices) from(batch int, rows, columns span) kernels.Matrix {
	return kernels.Matrix{Data: m.data[m.offsets[batch]:], Row: m.row, Step: m.step}.From(rows.from, columns.from)
}

func (m *matrices) block(scratch []float32, batch int, rows, columns span) kernels.Matrix {
	if m.inPlace {
		return m.from(batch, rows, columns)
	}
	block := kernels.Rows(scratch, padded(columns.len()))
	m.Copy(rows.len(), columns.len(), block, m.from(batch, rows, columns))
	return block
}

func (m *matrices) prefetch(ahead *kernels.Prefetch, batch int, rows, columns span) {
	if !m.isNear() {
		ahead.Add(m.from(batch, rows, columns), rows.len(), columns.len())
	}
}

// prepacked is a constant factor that was copied once, a block of columns after
// another. With few rows to multiply, copying it in every run would be much of the work.
type prepacked struct {
	*buffer
	blocks       cut
	depth, pitch int
}

func (c *compiler) prepack(m *matrices, depth int, blocks cut) factor {
	p := &prepacked{blocks: blocks, depth: depth, pitch: blocks.size}
	p.buffer = c.temporary(blocks.count * depth * p.pitch)
	p.first, p.last = 0, forever
	c.setup = append(c.setup, func() {
		for i := range blocks.count {
			rows, columns := span{0, depth}, blocks.block(i)
			c.Copy(depth, columns.len(), p.block(nil, 0, rows, columns), m.from(0, rows, columns))
		}
	})
	return p
}

func (p *prepacked) block(_ []float32, _ int, rows, columns span) kernels.Matrix {
	return kernels.Rows(p.data, p.pitch).From(columns.from/p.blocks.size*p.depth+rows.from, 0)
}

func (p *prepacked) prefetch(ahead *kernels.Prefetch, _ int, rows, columns span) {
	ahead.Add(p.block(nil, 0, rows, columns), rows.len(), p.pitch)
}
