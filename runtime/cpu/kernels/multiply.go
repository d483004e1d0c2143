package kernels

import "unsafe"

// TileRows is the number of rows of a product that are held in registers.
const TileRows = 6

const lineBytes = 64

// A Product is C = A B, or C += A B. C is not read unless it accumulates. B and
// C have a Step of one, and B's rows must be readable up to a whole vector.
type Product struct {
	C, A, B              Matrix
	Rows, Columns, Depth int
	Accumulate           bool
	// Ahead is memory that will be needed next. It is prefetched during the
	// arithmetic, as far as that lasts.
	Ahead []float32
}

// Multiply computes a product whose B fits in the second-level cache.
func (s *Set) Multiply(p *Product) {
	if s.plain {
		p.multiply()
		return
	}
	p.C.first(p.Rows, p.Columns)
	p.A.first(p.Rows, p.Depth)
	p.B.first(p.Depth, (p.Columns+s.Lanes-1)&-s.Lanes)
	accumulate := 0
	if p.Accumulate {
		accumulate = 1
	}
	whole := p.Columns & -s.TileColumns
	// A tile prefetches once in every four steps of depth.
	ahead, aheadStep, perStrip := uintptr(unsafe.Pointer(&p.B.Data[0])), 0, whole/s.TileColumns*(p.Depth/4)
	if len(p.Ahead) > 0 && perStrip > 0 {
		ahead = uintptr(unsafe.Pointer(&p.Ahead[0]))
		aheadStep = min(lineBytes, len(p.Ahead)*floatBytes/(perStrip*((p.Rows+TileRows-1)/TileRows))+1)
	}
	for i := 0; i < p.Rows; i += TileRows {
		tiles := &s.tiles[min(TileRows, p.Rows-i)-1]
		for j, width := 0, whole; j < p.Columns; j, width = j+width, p.Columns-whole {
			if width > 0 {
				tiles[(min(width, s.TileColumns)-1)/s.Lanes](p.C.at(i, j), p.C.Row*floatBytes,
					p.A.at(i, 0), p.A.Row*floatBytes, p.A.Step*floatBytes,
					p.B.at(0, j), p.B.Row*floatBytes, p.Depth, width, accumulate, ahead, aheadStep)
			}
		}
		ahead += uintptr(aheadStep * perStrip)
	}
}

func (p *Product) multiply() {
	for i := range p.Rows {
		c := p.C.From(i, 0).Data[:p.Columns]
		if !p.Accumulate {
			clear(c)
		}
		for k := range p.Depth {
			a := *p.A.at(i, k)
			for j, b := range p.B.From(k, 0).Data[:len(c)] {
				c[j] += a * b
			}
		}
	}
}
