package cpu

import "github.com/onnx-gwp/onnx-gwp/runtime/cpu/kernels"

// A task multiplies a block of the right operand, which it keeps in the
// second-level cache, by strips of the left one.
const (
	rightFloats  = 48 << 10 // of such a block
	productRows  = 384      // of a task
	productDepth = 384      // of a block, or a third of that if the left operand is transposed
	stripRows    = 8 * kernels.TileRows
	// A long product is split in parts of at least this depth, which are added up after.
	partDepth   = 2048
	wantedTasks = 256
)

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
	depthLimit := productDepth
	if _, ok := p.left.(transposed); ok {
		depthLimit /= 3
	}
	depthBlock := evenCut(p.depth, depthLimit, 4).size
	rows := evenCut(p.rows, productRows, kernels.TileRows)
	columns := evenCut(p.columns, min(512, rightFloats/depthBlock), c.TileColumns)
	count := min(p.depth/partDepth, wantedTasks/(p.batches*rows.count*columns.count))
	parts := evenCut(p.depth, ceilDiv(p.depth, max(1, count)), depthBlock)
	// Unlike the cuts above, this one changes no sum, and so may follow the threads.
	columns = columns.finer(ceilDiv(c.enoughTasks(), parts.count*p.batches*rows.count), 64, c.TileColumns)

	rightSize := depthBlock * padded(columns.size)
	c.reserve(rightSize + padded(stripRows)*padded(depthBlock))
	pitch, size, dst := p.columns, result.size, result
	if p.sideBySide {
		pitch *= p.batches
	}
	multiply := func(w *worker, task int, epilogue *routine) {
		block, slot := task/rows.count, task%rows.count
		i, j := rows.block(slot), columns.block(block%columns.count)
		batch, part := block/columns.count%p.batches, block/columns.count/p.batches
		top, left := batch*p.rows, 0
		if p.sideBySide {
			top, left = 0, batch*p.columns
		} else {
			slot += batch * rows.count
		}
		epilogue.begin(slot, j.shifted(left))
		out, depth := kernels.Rows(dst.data[part*size:], pitch).From(top, left+j.from), parts.block(part)
		for k := range depth.pieces(depthBlock) {
			if w.holds != block || k != depth {
				w.right, w.holds = p.right.block(w.scratch[:rightSize], batch, k, j), block
			}
			next := k.shifted(depthBlock).within(depth)
			for strip := range i.pieces(stripRows) {
				if k.to == depth.to {
					epilogue.prefetch(&w.ahead, strip.shifted(top), j.shifted(left))
				} else {
					share := span{(strip.from - i.from) * next.len() / i.len(), (strip.to - i.from) * next.len() / i.len()}
					p.right.prefetch(&w.ahead, batch, share.shifted(next.from), j)
				}
				if strip.to < i.to {
					p.left.prefetch(&w.ahead, batch, strip.shifted(stripRows).within(i), k)
				} else if k.to < depth.to {
					p.left.prefetch(&w.ahead, batch, span{i.from, i.from + stripRows}.within(i), next)
				}
				c.Multiply(&kernels.Product{
					C: out.From(strip.from, 0), A: p.left.block(w.scratch[rightSize:], batch, strip, k), B: w.right,
					Rows: strip.len(), Columns: j.len(), Depth: k.len(), Accumulate: k.from > depth.from, Ahead: &w.ahead,
				})
				if k.to == depth.to {
					epilogue.run(w, slot, strip.shifted(top), j.shifted(left))
				}
			}
		}
	}

	tasks := parts.count * p.batches * columns.count * rows.count
	if parts.count > 1 {
		dst = c.temporary(parts.count * size)
		c.parallel(tasks, func(w *worker, task int) { multiply(w, task, &routine{}) })
		c.addParts(result, dst, pitch)
		return
	}
	c.withEpilogue(tasks, size/pitch/p.rows*rows.count, columns.size, multiply)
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
