package kernels

import (
	"math/bits"

	"github.com/onnx-gwp/onnx-gwp/runtime/cpu/kernels/winograd"
)

// A Patch is a small square grid of vectors of channels. The one at (i, j)
// starts at Data[Offset + i*Row + j*Column], and exists if bit 8i+j of Valid is set.
type Patch struct {
	Data                []float32
	Offset, Row, Column int
	Valid               uint64
}

// Rectangle is the Valid mask of rows [top, bottom) and columns [left, right).
func Rectangle(top, bottom, left, right int) uint64 {
	if top >= bottom || left >= right {
		return 0
	}
	return (1<<right - 1<<left) * 0x0101010101010101 & (1<<(8*bottom) - 1<<(8*top))
}

func (p *Patch) vector(bit, channels int) []float32 {
	if p.Valid>>bit&1 == 0 {
		return nil
	}
	return p.Data[p.Offset+bit/8*p.Row+bit%8*p.Column:][:channels]
}

func (p *Patch) check(channels int) {
	if p.Valid != 0 {
		p.vector(bits.TrailingZeros64(p.Valid), channels)
		p.vector(bits.Len64(p.Valid)-1, channels)
	}
}

// Transform applies one of Winograd's transforms to each channel. Only a patch
// that is part of an image may lack vectors, which then count as zeros.
func (s *Set) Transform(t winograd.Transform, channels int, dst, src *Patch) {
	if s.plain {
		transform(t.Matrix(), channels, dst, src)
		return
	}
	dst.check(channels)
	src.check(channels)
	s.transforms[t](&dst.Data[0], dst.Offset*floatBytes, dst.Row*floatBytes, dst.Column*floatBytes, dst.Valid,
		&src.Data[0], src.Offset*floatBytes, src.Row*floatBytes, src.Column*floatBytes, src.Valid, channels)
}

func transform(matrix [][]float64, channels int, dst, src *Patch) {
	for i, left := range matrix {
		for j, right := range matrix {
			sums := dst.vector(8*i+j, channels)
			clear(sums)
			for k := range left {
				for l := range right {
					weight := float32(left[k] * right[l])
					if weight == 0 {
						continue
					}
					for c, x := range src.vector(8*k+l, len(sums)) {
						sums[c] += weight * x
					}
				}
			}
		}
	}
}
