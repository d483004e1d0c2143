package cpu

import (
	"github.com/onnx-gwp/onnx-gwp/runtime/cpu/kernels"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

func (c *compiler) gather(n *graph.Node) {
	outer, count, inner := n.Shape.Split(n.Axes)
	length := n.Inputs[0].Shape[n.Axes[0]]
	x, indices, result := c.buffer(n.Inputs[0]), c.buffer(n.Inputs[1]), c.buffer(n)
	tasks := evenCut(outer*count, taskFloats/inner, 1)
	c.parallel(tasks.count, func(_ *worker, task int) {
		for line, part := range tasks.block(task).lines(count) {
			for i := part.from; i < part.to; i++ {
				dst := result.data[(line*count+i)*inner:][:inner]
				if position, ok := graph.Position(float64(indices.data[i]), length); ok {
					copy(dst, x.data[(line*length+position)*inner:])
				} else {
					clear(dst)
				}
			}
		}
	})
}

// scatter gives a task all the indices, since they may repeat.
func (c *compiler) scatter(n *graph.Node) {
	outer, length, inner := n.Shape.Split(n.Axes)
	x, indices, result := c.buffer(n.Inputs[0]), c.buffer(n.Inputs[1]), c.buffer(n)
	count := n.Inputs[1].Size()
	lines := evenCut(outer, taskFloats/(count*inner), 1)
	columns := evenCut(inner, inner, lineFloats).finer(ceilDiv(c.enoughTasks(), lines.count), 4*lineFloats, lineFloats)
	c.parallel(lines.count*columns.count, func(_ *worker, task int) {
		lines, columns := lines.block(task/columns.count), columns.block(task%columns.count)
		kernels.Fill(lines.len()*length, columns.len(), kernels.Rows(result.data, inner).From(lines.from*length, columns.from), 0)
		for i, index := range indices.data {
			if position, ok := graph.Position(float64(index), length); ok {
				dst := kernels.Rows(result.data, length*inner).From(lines.from, position*inner+columns.from)
				c.Map(kernels.Add, lines.len(), columns.len(), dst, dst, kernels.Rows(x.data, count*inner).From(lines.from, i*inner+columns.from))
			}
		}
	})
}
