package cpu

import (
	"github.com/onnx-gwp/onnx-gwp/runtime/cpu/kernels"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

func (c *compiler) matMul(n *graph.Node) {
	last := n.Rank() - 1
	batches := n.Shape[:last-1]
	a, b := c.matrices(n.Inputs[0], batches), c.matrices(n.Inputs[1], batches)
	p := product{batches: batches.Size(), rows: n.Shape[last-1], columns: n.Shape[last], depth: n.Inputs[0].Shape[last], leftTransposed: a.step != 1}
	p.left = func(scratch []float32, batch int, rows, depth span) kernels.Matrix {
		if p.leftTransposed {
			return c.packed(scratch, a.at(batch).T(), depth, rows).T()
		}
		return a.at(batch).From(rows.from, depth.from)
	}
	readOnce := p.rows <= kernels.TileRows && b.step == 1 && p.columns%c.Lanes == 0
	p.right = func(scratch []float32, batch int, depth, columns span) kernels.Matrix {
		if readOnce {
			return b.at(batch).From(depth.from, columns.from)
		}
		return c.packed(scratch, b.at(batch), depth, columns)
	}
	c.multiply(p, c.buffer(n))
}

// matrices is an operand of a MatMul: a strided matrix for each product in the batch.
type matrices struct {
	*buffer
	offsets   []int
	row, step int
}

func (c *compiler) matrices(x *graph.Node, batches graph.Shape) matrices {
	strides := x.Shape.Strides()
	if x.Op == opStrided {
		strides = graph.Permuted(x.Inputs[0].Shape.Strides(), x.Axes)
	}
	m := matrices{c.buffer(x), make([]int, batches.Size()), strides[len(batches)], strides[len(batches)+1]}
	for axis, period := range batches.Strides() {
		for batch := range m.offsets {
			m.offsets[batch] += batch / period % x.Shape[axis] * strides[axis]
		}
	}
	return m
}

func (m matrices) at(batch int) kernels.Matrix {
	return kernels.Matrix{Data: m.data[m.offsets[batch]:], Row: m.row, Step: m.step}
}
