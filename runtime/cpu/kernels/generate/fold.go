package main

// A fold combines many elements into one.
type fold struct {
	*assembler
	name, combine string
	start         string // the bits of the neutral element
	product       bool   // whether the elements are products of two operands
}

const foldSignature = "dst, x *float32, xRow int, y *float32, yRow, rows, columns int"

// folds emits the reductions, down columns and along rows.
func (a *assembler) folds() {
	for _, f := range []fold{{a, "Sum", "ADD", "0", false}, {a, "Dot", "ADD", "0", true}, {a, "Greatest", "MAX", "0xff800000", false}} {
		a.function("columns"+f.name, "foldColumns["+f.name+"]", foldSignature, 0, f.columns)
		a.function("rows"+f.name, "foldRows["+f.name+"]", foldSignature, 0, f.rows)
	}
}

// take folds the next vectors of x and y into the first registers.
func (f fold) take(vectors int, partial bool) {
	for vector := range vectors {
		x := f.v(8)
		f.load(x, at("SI", vector*f.bytes()), partial)
		if f.product {
			f.addProduct(f.v(vector), x, f.operand(f.v(9), at("BX", vector*f.bytes()), partial))
			continue
		}
		if partial {
			f.move(f.v(9), f.lanesOf(f.start))
			f.fillBeyondTail(x, f.v(9))
		}
		f.apply(f.combine, f.v(vector), f.v(vector), x)
	}
}

func (f fold) clear(vectors int) {
	for vector := range vectors {
		f.move(f.v(vector), f.lanesOf(f.start))
	}
}

// columns folds each column into the matching element of dst.
func (f fold) columns() {
	f.setTail("columns")
	f.fetch("dst", "DI", "xRow", "R8", "yRow", "R9")
	f.sweep("columns", 4, func(vectors int, partial bool) {
		f.clear(vectors)
		f.fetch("x", "SI", "y", "BX", "rows", "DX")
		f.while("DX", 1, func() {
			f.take(vectors, partial)
			f.op("ADDQ", "R8", "SI")
			f.op("ADDQ", "R9", "BX")
		})
		for vector := range vectors {
			dst := at("DI", vector*f.bytes())
			f.apply(f.combine, f.v(vector), f.v(vector), f.operand(f.v(8), dst, partial))
			f.store(dst, vector, partial)
		}
		f.skip(vectors, "DI", f.arg("x"), f.arg("y"))
	})
}

// rows writes the fold of each row to dst.
func (f fold) rows() {
	f.setTail("columns")
	f.fetch("dst", "DI", "rows", "DX")
	f.while("DX", 1, func() {
		f.clear(4)
		f.fetch("x", "SI", "y", "BX")
		f.advance("x", "xRow")
		f.advance("y", "yRow")
		f.sweep("columns", 4, func(vectors int, partial bool) {
			f.take(vectors, partial)
			f.skip(vectors, "SI", "BX")
		})
		for _, pair := range [][2]int{{0, 1}, {2, 3}, {0, 2}} {
			f.apply(f.combine, f.v(pair[0]), f.v(pair[0]), f.v(pair[1]))
		}
		f.acrossLanes(f.combine, at("DI", 0))
		f.op("ADDQ", "$4", "DI")
	})
}
