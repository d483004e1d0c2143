package cpu

import (
	"slices"

	"github.com/onnx-gwp/onnx-gwp/runtime/cpu/kernels"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// A layout places the elements of some shape in a buffer.
type layout struct {
	*buffer
	start   int
	strides []int
}

func (c *compiler) layout(n *graph.Node) layout {
	if n.Op == opStrided {
		return layout{c.buffer(n), 0, graph.Permuted(n.Inputs[0].Shape.Strides(), n.Axes)}
	}
	return layout{c.buffer(n), 0, n.Shape.Strides()}
}

// onGrid narrows a layout to the grid of a Slice or Embed.
func (l layout) onGrid(n *graph.Node) layout {
	for axis, stride := range l.strides {
		l.start += n.Start[axis] * stride
		l.strides[axis] *= n.Step[axis]
	}
	return l
}

// rearrange emits a Transpose or a Slice.
func (c *compiler) rearrange(n *graph.Node) {
	src := c.layout(n.Inputs[0])
	if n.Op == graph.OpSlice {
		src = src.onGrid(n)
	} else {
		src.strides = graph.Permuted(src.strides, n.Axes)
	}
	c.copy(n.Shape, c.layout(n), src)
}

func (c *compiler) assemble(n *graph.Node) {
	covered := 0
	for _, part := range n.Inputs {
		covered += part.Inputs[0].Size()
	}
	if result, tasks := c.buffer(n), evenCut(n.Size(), taskFloats, lineFloats); covered < n.Size() {
		c.parallel(tasks.count, func(_ *worker, task int) { clear(result.data[tasks.block(task).from:tasks.block(task).to]) })
	}
	for _, part := range n.Inputs {
		c.copy(part.Inputs[0].Shape, c.layout(n).onGrid(part), c.layout(part.Inputs[0]))
	}
}

// A copyAxis is a length and the strides on either side of a copy.
type copyAxis struct{ length, dst, src int }

// copy moves blocks of the two axes along which memory is densest.
func (c *compiler) copy(shape graph.Shape, dst, src layout) {
	var axes []copyAxis
	for axis, length := range shape {
		next, last := copyAxis{length, dst.strides[axis], src.strides[axis]}, len(axes)-1
		if last >= 0 && axes[last].dst == next.dst*length && axes[last].src == next.src*length {
			next.length, axes = length*axes[last].length, axes[:last]
		}
		if next.length > 1 {
			axes = append(axes, next)
		}
	}
	across, axes := takeDensest(axes, func(a copyAxis) int { return a.dst })
	down, axes := takeDensest(axes, func(a copyAxis) int { return a.src })

	// A transposition works on squares, and anything else on whole rows.
	width := taskFloats
	if across.src > 1 {
		width = max(4*lineFloats, taskFloats/8/down.length)
	}
	columns := evenCut(across.length, width, lineFloats)
	rows := evenCut(down.length, taskFloats/min(columns.size, across.length), 8)
	blocks := shape.Size() / across.length / down.length * rows.count * columns.count
	tasks := evenCut(blocks, taskFloats*blocks/shape.Size(), 1)
	c.reserve(kernels.CopyScratch)
	c.parallel(tasks.count, func(w *worker, task int) {
		for block, end := tasks.block(task).from, tasks.block(task).to; block < end; block++ {
			j, rest := columns.block(block%columns.count), block/columns.count
			i, rest := rows.block(rest%rows.count), rest/rows.count
			to, from := dst.start, src.start
			for _, axis := range slices.Backward(axes) {
				to, from, rest = to+rest%axis.length*axis.dst, from+rest%axis.length*axis.src, rest/axis.length
			}
			c.CopyThrough(w.scratch, i.len(), j.len(),
				kernels.Matrix{Data: dst.data[to:], Row: down.dst, Step: across.dst}.From(i.from, j.from),
				kernels.Matrix{Data: src.data[from:], Row: down.src, Step: across.src}.From(i.from, j.from))
		}
	})
}

// takeDensest removes the axis with the least stride among those that run forwards.
func takeDensest(axes []copyAxis, stride func(copyAxis) int) (copyAxis, []copyAxis) {
	best := -1
	for i, axis := range axes {
		if axis.dst > 0 && axis.src > 0 && (best < 0 || stride(axis) < stride(axes[best])) {
			best = i
		}
	}
	if best < 0 {
		return copyAxis{length: 1}, axes
	}
	densest := axes[best]
	return densest, slices.Delete(axes, best, best+1)
}
