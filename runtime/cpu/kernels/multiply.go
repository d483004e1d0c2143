package kernels

// TileRows is the number of rows of a product that are held in registers.
const TileRows = 6

// A Product is C = A B, or C += A B. C is not read unless it accumulates. B and
// C have a Step of one, and B's rows must be readable up to a whole vector.
type Product struct {
	C, A, B              Matrix
	Rows, Columns, Depth int
	Accumulate           bool
	Finish
	// Ahead, if not nil, is fetched during the arithmetic, and left empty.
	Ahead *Prefetch
}

// Multiply computes a product whose B fits in the second-level cache.
func (s *Set) Multiply(p *Product) {
	if s.plain {
		p.Ahead.spread(0)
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
	perStrip := (p.Columns + s.TileColumns - 1) / s.TileColumns * (p.Depth / 4)
	ahead, aheadStep := p.Ahead.spread(perStrip * ((p.Rows + TileRows - 1) / TileRows))
	aheadAt, bias := 0, p.bias(p.Columns)
	for i := 0; i < p.Rows; i += TileRows {
		tiles := &s.tiles[min(TileRows, p.Rows-i)-1]
		for j, width := 0, whole; j < p.Columns; j, width = j+width, p.Columns-whole {
			if width > 0 {
				tiles[(min(width, s.TileColumns)-1)/s.Lanes](p.C.at(i, j), p.C.Row*floatBytes,
					p.A.at(i, 0), p.A.Row*floatBytes, p.A.Step*floatBytes,
					p.B.at(0, j), p.B.Row*floatBytes, p.Depth, width, accumulate, ahead, aheadAt, aheadStep, bias, j*floatBytes, p.Clamp)
				aheadAt += (width + s.TileColumns - 1) / s.TileColumns * (p.Depth / 4) * aheadStep
			}
		}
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
		p.apply(c)
	}
}
