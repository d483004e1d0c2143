package kernels

import "slices"

// SparseVectors is the most vectors of a row that a sparse product holds in registers.
const SparseVectors = 14

// A Term is a weight, and the place in a panel of the floats that it multiplies.
type Term struct {
	offset uint32 // in bytes
	weight float32
}

// NewTerm takes the offset in floats.
func NewTerm(offset int, weight float32) Term { return Term{uint32(offset * floatBytes), weight} }

type sparseRow struct{ offset, terms uint32 }

// A Sparse is a matrix without its zeros.
type Sparse struct {
	rows  []sparseRow
	terms []Term
	// The greatest offsets, in floats.
	lastSum, lastTerm int
}

// NewSparse keeps the terms of some rows, whose sums will lie pitch floats apart.
// Rows of one length become neighbours, so that the processor foresees where each ends.
func NewSparse(rows [][]Term, pitch int) *Sparse {
	m, count := &Sparse{lastSum: (len(rows) - 1) * pitch}, 0
	for i, terms := range rows {
		m.rows, count = append(m.rows, sparseRow{uint32(i * pitch * floatBytes), uint32(len(terms))}), count+len(terms)
	}
	slices.SortStableFunc(m.rows, func(a, b sparseRow) int { return int(b.terms) - int(a.terms) })
	m.terms = make([]Term, 0, count)
	for _, row := range m.rows {
		m.terms = append(m.terms, rows[int(row.offset)/floatBytes/pitch]...)
	}
	for _, term := range m.terms {
		m.lastTerm = max(m.lastTerm, int(term.offset)/floatBytes)
	}
	return m
}

// MultiplySparse sets each row of sums to its terms' weights times their parts of
// the panel, or adds that to it. The width of both is a number of whole vectors.
func (s *Set) MultiplySparse(sums []float32, m *Sparse, panel []float32, width int, accumulate bool) {
	_, _ = sums[m.lastSum+width-1], panel[m.lastTerm+width-1]
	if !s.plain && len(m.terms) > 0 {
		s.sparse[width/s.Lanes-1](&sums[0], &panel[0], &m.rows[0], len(m.rows), &m.terms[0], asInt(accumulate))
		return
	}
	terms := m.terms
	for _, row := range m.rows {
		sum := sums[row.offset/floatBytes:][:width]
		if !accumulate {
			clear(sum)
		}
		for _, term := range terms[:row.terms] {
			for j, x := range panel[term.offset/floatBytes:][:len(sum)] {
				sum[j] += term.weight * x
			}
		}
		terms = terms[row.terms:]
	}
}

func asInt(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
