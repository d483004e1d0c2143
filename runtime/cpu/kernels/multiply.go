package kernels

// TileRows is the number of rows of a product that are held in registers.
const TileRows = 6

// A Product is C = A B, or C += A B. C is not read unless it accumulates. B and
// C have a Step of one, and B's rows must be readable up to a whole vector.
type Product struct {
	C, A, B              Matrix
	Rows, Columns, Depth int
	Accumulate           bool
	Paired               bool // whether the depth of A and B went through [Set.PairRows]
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
	// A strip is some whole tiles and a narrower one. Each prefetches once in every four steps of depth.
	whole, turns := p.Columns&-s.TileColumns, p.Depth/4
	widths := [2]int{whole, p.Columns - whole}
	vectors := [2]int{s.TileColumns / s.Lanes, (widths[1] + s.Lanes - 1) / s.Lanes}
	turnsOf := [2]int{whole / s.TileColumns * turns, min(1, widths[1]) * turns}
	ahead, aheadStep := p.Ahead.spread((turnsOf[0] + turnsOf[1]) * ((p.Rows + TileRows - 1) / TileRows))
	aheadAt, bias, tiles := 0, p.bias(p.Columns), &s.tiles
	if p.Paired {
		tiles = &s.pairTiles
	}
	for i, rows := 0, 0; i < p.Rows; i += rows {
		// A tile of one or two rows would take as long as one of four.
		if rows = min(TileRows, p.Rows-i); p.Rows-i == TileRows+1 || p.Rows-i == TileRows+2 {
			rows = 4
		}
		for part, width := range widths {
			if j := part * whole; width > 0 {
				tiles[rows-1][vectors[part]-1](&p.C.Data[i*p.C.Row+j], p.C.Row*floatBytes,
					&p.A.Data[i*p.A.Row], p.A.Row*floatBytes, p.A.Step*floatBytes, &p.B.Data[j], p.B.Row*floatBytes,
					p.Depth, width, asInt(p.Accumulate), ahead, aheadAt, aheadStep, bias, j*floatBytes, p.Clamp)
				aheadAt += turnsOf[part] * aheadStep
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
			a, row := *p.A.at(i, k), p.B.From(k, 0).Data[:len(c)]
			if p.Paired {
				for j, b := range row {
					c[j] += pairProduct(a, b)
				}
				continue
			}
			for j, b := range row {
				c[j] += a * b
			}
		}
		p.apply(c)
	}
}
