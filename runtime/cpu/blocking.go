package cpu

import "github.com/onnx-gwp/onnx-gwp/runtime/cpu/kernels"

// A task multiplies a block of the right operand, which it keeps in the
// second-level cache, by strips of the left one.
const (
	rightFloats    = 64 << 10 // of such a block
	productRows    = 384      // of a task
	productColumns = 256
	productDepth   = 512
	stripRows      = 8 * kernels.TileRows
	// A long product is split in parts of at least this depth, which are added up after.
	partDepth   = 2048
	wantedTasks = 256
	// A tile of no more than this depth is over before its place in the result has arrived.
	shallow = 64
)

// A blocking is a product cut into tasks.
type blocking struct {
	product
	*kernels.Set
	rowBlocks, columnBlocks, parts cut
	depthBlock, strip              int
	// columnTasks cuts the column blocks among tasks. A task that has several can
	// fetch each during the one before, and one with a prologue must have them all.
	columnTasks cut
	prologue    *routine
	finish      finish
	paired      bool // whether the factors are rounded to bfloat16

	dst         *buffer // the result, once for each part
	size, pitch int     // of the result
}

func (c *compiler) block(p product) *blocking {
	depth, strip, paired := productDepth, stripRows, c.rounds && p.suitsPairs()
	t, copiesLeft := p.left.(transposed)
	if copiesLeft {
		// A strip of it is copied, and should stay in the first-level cache.
		if depth /= 4; paired {
			depth *= 2
		}
		if _, ok := t.factor.(*patches); ok {
			strip = productRows // Those come in pieces that are small already.
		}
	}
	b := &blocking{product: p, Set: c.Set, depthBlock: evenCut(p.depth, depth, 4).size, prologue: &routine{}, paired: paired, pitch: p.columns}
	if b.size = p.batches * p.rows * p.columns; p.sideBySide {
		b.pitch *= p.batches
	}
	b.rowBlocks = evenCut(p.rows, productRows, kernels.TileRows).inPairs(kernels.TileRows)
	b.columnBlocks = evenCut(p.columns, min(productColumns, rightFloats/b.depthBlock), c.TileColumns)
	parts := min(p.depth/partDepth, wantedTasks/(p.batches*b.rowBlocks.count*b.columnBlocks.count))
	b.parts = evenCut(p.depth, ceilDiv(p.depth, max(1, parts)), 4).inPairs(4)
	b.depthBlock = evenCut(b.parts.size, b.depthBlock, 4).size
	// Unlike the cuts above, these change no sum, and so may follow the threads.
	enough := ceilDiv(c.enoughTasks(), b.parts.count*p.batches)
	l := c.step.loop
	finerRows := func(tasks, least int) {
		if l == nil || l.reach == 0 {
			b.rowBlocks = b.rowBlocks.finer(ceilDiv(tasks, b.columnBlocks.count), least, kernels.TileRows)
		}
	}
	if copiesLeft {
		finerRows(enough, 2*stripRows) // Narrower columns would copy it more often.
	}
	b.columnBlocks = b.columnBlocks.finer(ceilDiv(enough, b.rowBlocks.count), 64, c.TileColumns)
	finerRows(enough/2, stripRows)
	if b.rowBlocks.count*b.parts.count*p.batches%2 == 1 {
		b.columnBlocks = b.columnBlocks.inPairs(c.TileColumns)
	}
	// Strips may run a little over, so that none is left with a few rows.
	b.strip = evenCut(b.rowBlocks.size, strip+2*kernels.TileRows, kernels.TileRows).size
	b.columnTasks = evenCut(b.columnBlocks.count, 1, 1)
	if b.rowBlocks.count == 1 {
		b.columnTasks = evenCut(b.columnBlocks.count, b.columnBlocks.count/max(1, enough/2), 1)
	}
	return b
}
