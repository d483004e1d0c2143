package main

import "fmt"

const tileRows = 6

// tiles emits the matrix product for every tile up to the full one.
func (a *assembler) tiles(name string, multiply func(sum, x, y string)) {
	const signature = "c *float32, cRow int, a *float32, aRow, aStep int, b *float32, bStep, depth, columns, accumulate int, ahead *uintptr, aheadAt, aheadStep int, bias *float32, column int, after *After"
	for rows := 1; rows <= tileRows; rows++ {
		for vectors := 1; vectors <= a.tileVectors; vectors++ {
			t := tile{a, rows, vectors, multiply}
			a.function(fmt.Sprintf("%s%dx%d", name, rows, vectors), fmt.Sprintf("%ss[%d][%d]", name, rows-1, vectors-1), signature, 0, t.emit)
		}
	}
}

// A tile keeps rows x vectors of the result in registers.
type tile struct {
	*assembler
	rows, vectors int
	multiply      func(sum, x, y string)
}

func (t tile) sum(row, vector int) int { return row*t.vectors + vector }

// emit walks the tile along a strip of the result. Only the last vector of the
// strip may be partial.
func (t tile) emit() {
	t.fetch("aRow", "R8", "aStep", "R9", "bStep", "R10", "cRow", "R11", "ahead", "R12", "aheadAt", "R13")
	top := t.newLabel()
	t.place(top)
	t.fetch("a", "SI", "b", "BX", "c", "DI", "depth", remaining)
	t.op("LEAQ", indexed("SI", "R8", 2, 0), "DX")
	t.op("ADDQ", "R8", "DX")
	t.eachVector(func(row, vector int, c string) {
		t.zero(t.v(t.sum(row, vector)))
		if vector*t.bytes()%64 == 0 {
			t.op("PREFETCHT0", c)
		}
	})
	t.while(remaining, 4, func() {
		t.prefetch("R12", "R13")
		for range 4 {
			t.rankOne()
		}
	})
	t.while(remaining, 1, t.rankOne)

	t.op("CMPQ", t.arg("columns"), number(t.vectors*t.lanes))
	t.either("JLT", func() { t.setTail("columns"); t.finish(true) }, func() { t.finish(false) })
	t.skip(t.vectors, t.arg("b"), t.arg("c"))
	t.op("SUBQ", number(t.vectors*t.lanes), t.arg("columns"))
	t.op("JGT", top)
}

// rankOne adds the product of one column of a and one row of b.
func (t tile) rankOne() {
	spare := tileRows * t.tileVectors
	for vector := range t.vectors {
		t.move(t.v(spare+vector), at("BX", vector*t.bytes()))
	}
	for row := range t.rows {
		element := t.v(spare + t.tileVectors + row%2)
		t.broadcast(element, indexed([]string{"SI", "DX"}[row/3], "R8", row%3, 0))
		for vector := range t.vectors {
			t.multiply(t.v(t.sum(row, vector)), element, t.v(spare+vector))
		}
	}
	t.op("ADDQ", "R9", "SI")
	if t.rows > 3 {
		t.op("ADDQ", "R9", "DX")
	}
	t.op("ADDQ", "R10", "BX")
}

func (t tile) finish(partial bool) {
	isPartial := func(vector int) bool { return partial && vector == t.vectors-1 }
	t.op("CMPQ", t.arg("accumulate"), "$0")
	t.unless("JEQ", func() {
		t.eachVector(func(row, vector int, c string) {
			sum := t.v(t.sum(row, vector))
			t.apply("ADD", sum, sum, t.operand(t.v(tileRows*t.tileVectors), c, isPartial(vector)))
		})
	})
	t.finishSums(t.rows, t.vectors, partial, t.v(tileRows*t.tileVectors))
	t.eachVector(func(row, vector int, c string) { t.store(c, t.sum(row, vector), isPartial(vector)) })
}

// eachVector visits the tile's place in the result.
func (t tile) eachVector(visit func(row, vector int, c string)) {
	t.op("MOVQ", "DI", "R14")
	for row := range t.rows {
		if row > 0 {
			t.op("ADDQ", "R11", "R14")
		}
		for vector := range t.vectors {
			visit(row, vector, at("R14", vector*t.bytes()))
		}
	}
}
