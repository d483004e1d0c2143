package cpu

import (
	"slices"

	"github.com/onnx-gwp/onnx-gwp/runtime/cpu/kernels"
)

// A few tiles of this many floats fit in the first-level cache.
const tileFloats = 1 << 11

// With fewer vectors than this in a tile, calling its kernels takes too much of the time.
const tileVectors = 256

// A routine is a loop that is ready to run on any block of its domain. The rows
// are divided among slots, and each slot reduces its columns into a row of its own.
type routine struct {
	*kernels.Set
	domain
	instructions []*instruction
	reductions   []columnReduction
	streams      []*buffer // the whole values that it reads or writes, but for its head
	tileColumns  int
	tileRows     int
	time         int
}

// A columnReduction has its instruction's dst as the slots' rows, and ends in result.
type columnReduction struct {
	*instruction
	result *buffer
}

func (c *compiler) routine(l *loop, slots, blockColumns int) *routine {
	r := &routine{Set: c.Set, time: c.time, domain: l.domain, instructions: l.list, tileColumns: min(blockColumns, tileFloats)}
	if l.wholeRows {
		r.tileColumns = l.columns()
	}
	r.tileRows = max(1, max(tileFloats, tileVectors*c.Lanes)/r.tileColumns)
	c.tileMemory = max(c.tileMemory, c.bind(l, r.instructions)*padded(r.tileRows*r.tileColumns))
	for _, in := range r.instructions {
		for _, o := range append(in.operands, in.dst) {
			if o.buffer != nil && o.buffer.size == l.size && o.buffer != c.buffers[l.head] && !slices.Contains(r.streams, o.buffer) {
				r.streams = append(r.streams, o.buffer)
			}
		}
		if reducesColumns(in.node) {
			r.reductions = append(r.reductions, columnReduction{in, in.dst.buffer})
			in.dst.buffer = c.temporary(slots * l.columns())
		}
	}
	return r
}

// loop emits a loop that stands alone.
func (c *compiler) loop(l *loop) {
	reach := l.rows()
	if l.reach > 0 {
		reach = l.reach
	}
	columns := evenCut(l.columns(), max(tileFloats/2, taskFloats/reach), lineFloats)
	if l.wholeRows {
		columns = evenCut(l.columns(), l.columns(), 1)
	}
	rows := evenCut(reach, taskFloats/min(columns.size, l.columns()), 1)
	slots := l.rows() / reach * rows.count
	r := c.routine(l, slots, min(columns.size, l.columns()))
	c.parallel(slots*columns.count, func(w *worker, task int) {
		slot, columns := task/columns.count, columns.block(task%columns.count)
		r.begin(slot, columns)
		r.run(w, slot, rows.block(slot%rows.count).shifted(slot/rows.count*reach), columns)
	})
	c.finish(r)
}

// withEpilogue emits the head of the current step as a pass. Each task must
// begin its slot, and then run the routine on all that it writes.
func (c *compiler) withEpilogue(tasks, slots, blockColumns int, run func(w *worker, task int, epilogue *routine)) {
	r := &routine{}
	if l := c.step.loop; l != nil {
		if l.reach > 0 {
			// Blocks may follow the threads, but the tiles must not: they order the sums down columns.
			blockColumns = productColumns
		}
		r = c.routine(l, slots, min(blockColumns, l.columns()))
	}
	c.parallel(tasks, func(w *worker, task int) { run(w, task, r) })
	c.finish(r)
}

// finish reduces the slots' rows.
func (c *compiler) finish(r *routine) {
	if len(r.reductions) == 0 {
		return
	}
	results, width := r.rows()/r.reach, r.columns()
	slots := r.reductions[0].dst.buffer.size / width / results
	columns := evenCut(width, taskFloats/slots, 4*lineFloats)
	c.parallel(results*columns.count, func(_ *worker, task int) {
		result, columns := task/columns.count, columns.block(task%columns.count)
		for _, reduction := range r.reductions {
			fold := reduction.fold
			if fold == kernels.Dot {
				fold = kernels.Sum
			}
			total := reduction.result.data[result*width:][columns.from:columns.to]
			parts := kernels.Rows(reduction.dst.buffer.data, width).From(result*slots, columns.from)
			kernels.Fill(1, len(total), kernels.Rows(total, 0), fold.Neutral())
			r.FoldColumns(fold, slots, len(total), total, parts, parts)
		}
	})
}

// begin clears part of a slot.
func (r *routine) begin(slot int, columns span) {
	for _, reduction := range r.reductions {
		kernels.Fill(1, columns.len(), kernels.Rows(reduction.dst.buffer.data, r.columns()).From(slot, columns.from), reduction.fold.Neutral())
	}
}

// prefetch lists the memory that a block will need.
func (r *routine) prefetch(ahead *kernels.Prefetch, rows, columns span) {
	for _, b := range r.streams {
		if liesOnAnother := b.host != nil && b.born >= r.time; !liesOnAnother && !b.isNear() {
			ahead.Add(kernels.Rows(b.data, r.columns()).From(rows.from, columns.from), rows.len(), columns.len())
		}
	}
}

// run computes a block of the domain.
func (r *routine) run(w *worker, slot int, rows, columns span) {
	if len(r.instructions) == 0 {
		return
	}
	// Within one line of the second axis, every operand has a constant stride.
	length := r.period(1) / r.columns()
	for line, part := range rows.lines(length) {
		for rows := range part.shifted(line * length).pieces(r.tileRows) {
			for columns := range columns.pieces(r.tileColumns) {
				r.runTile(w, slot, rows, columns)
			}
		}
	}
}

func (r *routine) runTile(w *worker, slot int, rows, columns span) {
	var room [3]kernels.Matrix
	for _, in := range r.instructions {
		operands := room[:len(in.operands)]
		for i := range operands {
			r.locate(&operands[i], w, &in.operands[i], rows.from, columns)
		}
		var dst kernels.Matrix
		height, width := rows.len(), columns.len()
		reduces := in.node.Op.IsReduction()
		if reduces && !in.dst.perRow {
			r.FoldColumns(in.fold, height, width, in.dst.buffer.data[slot*r.columns()+columns.from:], operands[0], operands[len(operands)-1])
			continue
		}
		if r.locate(&dst, w, &in.dst, rows.from, columns); reduces {
			r.FoldRows(in.fold, height, width, dst.Data, operands[0], operands[len(operands)-1])
			continue
		}
		if in.dst.perRow {
			height, width, dst = 1, height, dst.T()
			for i := range operands {
				operands[i] = operands[i].T()
			}
		}
		if in.function != nil {
			kernels.MapFunc(in.function, height, width, dst, operands...)
		} else {
			r.MapThen(in.formula, in.after, height, width, dst, operands...)
		}
	}
}

// locate points m at an operand's part of a tile.
func (r *routine) locate(m *kernels.Matrix, w *worker, o *operand, row int, columns span) {
	switch {
	case o.buffer == nil:
		m.Data, m.Row, m.Step = w.tiles[o.tile*padded(r.tileRows*r.tileColumns):], columns.len(), 1
	case o.perRow:
		m.Data = o.buffer.data[row:]
	case o.strides == nil:
		m.Data, m.Row, m.Step = o.buffer.data[row*r.columns()+columns.from:], r.columns(), 1
	default:
		m.Data, m.Row, m.Step = o.buffer.data[r.offset(o.strides, row)+columns.from*o.strides[0]:], o.strides[1], min(1, o.strides[0])
	}
	if o.perRow {
		m.Row, m.Step = 1, 0
	}
}
