package cpu

import "github.com/onnx-gwp/onnx-gwp/runtime/cpu/kernels"

// paired is a factor rounded to bfloat16, in half the depth.
type paired struct {
	factor
	set    *kernels.Set
	across bool // whether the depth runs along the rows
}

func pairedLeft(set *kernels.Set, left factor) factor {
	if t, ok := left.(transposed); ok {
		return transposed{paired{t.factor, set, false}}
	}
	return paired{left, set, true}
}

func (p paired) block(scratch []float32, batch int, rows, columns span) kernels.Matrix {
	if m, ok := p.factor.(*matrices); ok && m.step == 1 {
		return p.pair(scratch, m.from(batch, rows, columns), rows, columns) // which is copy enough
	}
	return p.pair(scratch, p.factor.block(scratch, batch, rows, columns), rows, columns)
}

func (p paired) pair(scratch []float32, src kernels.Matrix, rows, columns span) kernels.Matrix {
	dst := kernels.Rows(scratch, padded(columns.len()))
	if p.across {
		p.set.PairRows(columns.len(), rows.len(), dst.T(), src.T())
	} else {
		p.set.PairRows(rows.len(), columns.len(), dst, src)
	}
	return dst
}

// suitsPairs reports whether each element is used often enough to repay its rounding.
func (p product) suitsPairs() bool { return min(p.rows, p.columns, p.depth) >= 48 }

// steps is the depth that the kernel takes a block in.
func (b *blocking) steps(depth span) int {
	if b.paired {
		return kernels.Pairs(depth.len())
	}
	return depth.len()
}
