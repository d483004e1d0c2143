package cpu

import "github.com/onnx-gwp/onnx-gwp/runtime/cpu/kernels"

// A factor supplies blocks of a batch of matrices.
type factor interface {
	// block returns one in place, or copied to scratch. That has room for it
	// either way round, with padded rows.
	block(scratch []float32, batch int, rows, columns span) kernels.Matrix
	prefetch(ahead *kernels.Prefetch, batch int, rows, columns span)
}

// transposed is a factor with its rows and columns swapped.
type transposed struct{ factor }

func (t transposed) block(scratch []float32, batch int, rows, columns span) kernels.Matrix {
	return t.factor.block(scratch, batch, columns, rows).T()
}

func (t transposed) prefetch(ahead *kernels.Prefetch, batch int, rows, columns span) {
	t.factor.prefetch(ahead, batch, columns, rows)
}

// A product is a batch of matrix products. The results tile one matrix: stacked
// as in a MatMul, or side by side as the groups of a convolution.
type product struct {
	batches, rows, columns, depth int
	left, right                   factor
	sideBySide                    bool
}

func (c *compiler) multiply(p product, result *buffer) {
	b := c.block(p)
	if l := c.step.prologue; l != nil {
		if b.columnBlocks.count == 1 || b.rowBlocks.count >= c.enoughTasks() {
			b.prologue, b.columnTasks = c.routine(l, 0, b.depthBlock), evenCut(b.columnBlocks.count, b.columnBlocks.count, 1)
		} else {
			c.loop(l)
		}
		c.time++
	}
	if m, ok := p.right.(*matrices); ok && m.constant && p.batches == 1 && p.rows <= productRows {
		b.right = c.prepack(m, p.depth, b.columnBlocks)
	}
	if b.paired {
		b.left, b.right = pairedLeft(c.Set, b.left), paired{b.right, c.Set, false}
	}
	c.reserve(b.rightSize() + padded(b.strip)*padded(b.depthBlock))
	tasks := b.parts.count * p.batches * b.columnTasks.count * b.rowBlocks.count
	if b.dst = result; b.parts.count == 1 {
		b.finish = c.takeFinish()
		c.withEpilogue(tasks, b.size/b.pitch/p.rows*b.rowBlocks.count, b.columnBlocks.size, b.runTask)
		return
	}
	b.dst = c.temporary(b.parts.count * b.size)
	none := &routine{}
	c.parallel(tasks, func(w *worker, task int) { b.runTask(w, task, none) })
	c.addParts(result, b.dst, b.pitch)
}

func (b *blocking) rightSize() int { return b.depthBlock * padded(b.columnBlocks.size) }

func (b *blocking) runTask(w *worker, task int, epilogue *routine) {
	columnBlocks, task := b.columnTasks.block(task%b.columnTasks.count), task/b.columnTasks.count
	rowBlock, matrix := task%b.rowBlocks.count, task/b.rowBlocks.count
	batch, part := matrix%b.batches, matrix/b.batches
	rows, depth := b.rowBlocks.block(rowBlock), b.parts.block(part)
	top, left, slot := batch*b.rows, 0, batch*b.rowBlocks.count+rowBlock
	if b.sideBySide {
		top, left, slot = 0, batch*b.columns, rowBlock
	}
	for block := columnBlocks.from; block < columnBlocks.to; block++ {
		columns, id := b.columnBlocks.block(block), matrix*b.columnBlocks.count+block
		out := kernels.Rows(b.dst.data[part*b.size:], b.pitch).From(top, left+columns.from)
		prepares := block == 0 && len(b.prologue.instructions) > 0
		epilogue.begin(slot, columns.shifted(left))
		for k := range depth.pieces(b.depthBlock) {
			if w.holds != id || k != depth {
				w.right, w.holds = b.right.block(w.scratch[:b.rightSize()], batch, k, columns), id
			}
			nextK := k.shifted(b.depthBlock).within(depth)
			for strip := range rows.pieces(b.strip) {
				if prepares {
					b.prologue.run(w, 0, strip, k)
				}
				if strip.to < rows.to {
					b.prefetchLeft(w, prepares, batch, strip.shifted(b.strip).within(rows), k)
				} else if k.to < depth.to {
					b.prefetchLeft(w, prepares, batch, rows.head(b.strip), nextK)
				}
				var finish kernels.Finish
				if k.to < depth.to {
					b.right.prefetch(&w.ahead, batch, nextK.share(strip, rows), columns)
				} else {
					finish = b.finish.from(left + columns.from)
					epilogue.prefetch(&w.ahead, strip.shifted(top), columns.shifted(left))
					if block+1 < columnBlocks.to {
						b.right.prefetch(&w.ahead, batch, depth.head(b.depthBlock).share(strip, rows), b.columnBlocks.block(block+1))
					}
				}
				if b.depth <= shallow && strip.to < rows.to && !b.dst.isNear() {
					w.ahead.Add(out.From(strip.to, 0), min(b.strip, rows.to-strip.to), columns.len())
				}
				b.Multiply(&kernels.Product{
					C: out.From(strip.from, 0), A: b.left.block(w.scratch[b.rightSize():], batch, strip, k), B: w.right,
					Rows: strip.len(), Columns: columns.len(), Depth: b.steps(k), Paired: b.paired,
					Accumulate: k.from > depth.from, Finish: finish, Ahead: &w.ahead,
				})
				if k.to == depth.to {
					epilogue.run(w, slot, strip.shifted(top), columns.shifted(left))
				}
			}
		}
	}
}

func (b *blocking) prefetchLeft(w *worker, prepares bool, batch int, rows, depth span) {
	if prepares {
		b.prologue.prefetch(&w.ahead, rows, depth)
	} else {
		b.left.prefetch(&w.ahead, batch, rows, depth)
	}
}

// addParts adds up consecutive matrices with the given number of columns.
func (c *compiler) addParts(result, parts *buffer, columns int) {
	count := parts.size / result.size
	rows := evenCut(result.size/columns, taskFloats/count/columns, 1)
	c.withEpilogue(rows.count, rows.count, columns, func(w *worker, task int, epilogue *routine) {
		rows := rows.block(task)
		total, terms := result.data[rows.from*columns:rows.to*columns], kernels.Rows(parts.data[rows.from*columns:], result.size)
		clear(total)
		c.FoldColumns(kernels.Sum, count, len(total), total, terms, terms)
		epilogue.begin(task, span{0, columns})
		epilogue.run(w, task, rows, span{0, columns})
	})
}
