package kernels

import "math"

// A pair is two bfloat16 in the place of one float, the first in its low half.

var zero = Matrix{Data: []float32{0}}

// PairRows rounds a block to bfloat16, and joins each row of its upper half with
// one of the lower. A product does not mind which steps of its depth go together,
// and this way needs no shuffling in either layout. The blocks lie the same way
// round, and may be the same.
func (s *Set) PairRows(rows, columns int, dst, src Matrix) {
	pair := func(rows int, dst, x, y Matrix) {
		if dst.Step == 1 {
			s.Map(Pair, rows, columns, dst, x, y)
		} else {
			s.Map(Pair, columns, rows, dst.T(), x.T(), y.T())
		}
	}
	if rows > 1 {
		pair(rows/2, dst, src, src.From(Pairs(rows), 0))
	}
	if rows%2 == 1 {
		pair(1, dst.From(rows/2, 0), src.From(rows/2, 0), zero)
	}
}

// Pairs is the number of rows that [Set.PairRows] makes of so many.
func Pairs(rows int) int { return (rows + 1) / 2 }

func pairOf(x, y float32) float32 { return math.Float32frombits(bfloat(x) | bfloat(y)<<16) }

// bfloat rounds to the nearest, and ties to even.
func bfloat(x float32) uint32 {
	bits := math.Float32bits(x)
	if math.IsNaN(float64(x)) {
		return bits>>16 | 0x40
	}
	return (bits + 0x7fff + bits>>16&1) >> 16
}

func pairProduct(x, y float32) float32 {
	a, b := math.Float32bits(x), math.Float32bits(y)
	return math.Float32frombits(a<<16)*math.Float32frombits(b<<16) + math.Float32frombits(a&^0xffff)*math.Float32frombits(b&^0xffff)
}
