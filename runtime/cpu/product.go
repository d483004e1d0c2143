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

// An operandBlock supplies a block of a matrix, in place or copied to scratch.
// That has room for the block either way round, with padded rows.
type operandBlock func(scratch []float32, batch int, rows, columns span) kernels.Matrix

// A product is a batch of matrix products. The results tile one matrix: stacked
// as in a MatMul, or side by side as the groups of a convolution.
type product struct {
	batches, rows, columns, depth int
	left, right                   operandBlock
	leftTransposed, sideBySide    bool
}

func (c *compiler) multiply(p product, result *buffer) {
	depthLimit := productDepth
	if p.leftTransposed {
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
				w.right, w.holds = p.right(w.scratch[:rightSize], batch, k, j), block
			}
			for strip := range i.pieces(stripRows) {
				c.Multiply(&kernels.Product{
					C: out.From(strip.from, 0), A: p.left(w.scratch[rightSize:], batch, strip, k), B: w.right,
					Rows: strip.len(), Columns: j.len(), Depth: k.len(), Accumulate: k.from > depth.from,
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

// packed copies a block to scratch, in rows that do not crowd the cache.
func (t target) packed(scratch []float32, m kernels.Matrix, rows, columns span) kernels.Matrix {
	block := kernels.Rows(scratch, padded(columns.len()))
	t.Copy(rows.len(), columns.len(), block, m.From(rows.from, columns.from))
	return block
}
