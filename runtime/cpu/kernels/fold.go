package kernels

import "math"

// A Fold combines many elements into one.
type Fold uint8

// The folds. Only Dot reads a second operand; the others are given the first twice.
const (
	Sum Fold = iota
	Dot
	Greatest
	folds
)

// Neutral is the value that the fold starts from.
func (f Fold) Neutral() float32 { return choose(f == Greatest, float32(math.Inf(-1)), 0) }

func (f Fold) twin(total, x, y float32) float32 {
	return [folds]float32{Sum: total + x, Dot: total + x*y, Greatest: max(total, x)}[f]
}

// FoldColumns folds each column of a block into the matching element of dst.
// The operands have a Step of one.
func (s *Set) FoldColumns(f Fold, rows, columns int, dst []float32, x, y Matrix) {
	if !s.plain {
		s.foldColumns[f](&dst[:columns][0], x.first(rows, columns), x.Row*floatBytes, y.first(rows, columns), y.Row*floatBytes, rows, columns)
		return
	}
	for j := range columns {
		total := f.Neutral()
		for i := range rows {
			total = f.twin(total, *x.at(i, j), *y.at(i, j))
		}
		dst[j] = f.twin(dst[j], total, 1)
	}
}

// FoldRows sets dst to the fold of each row of a block. The operands have a Step of one.
func (s *Set) FoldRows(f Fold, rows, columns int, dst []float32, x, y Matrix) {
	if !s.plain {
		s.foldRows[f](&dst[:rows][0], x.first(rows, columns), x.Row*floatBytes, y.first(rows, columns), y.Row*floatBytes, rows, columns)
		return
	}
	for i := range rows {
		dst[i] = f.Neutral()
	}
	s.FoldColumns(f, columns, rows, dst, x.T(), y.T())
}
