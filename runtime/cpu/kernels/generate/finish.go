package main

// finishSums adds a bias to sums in the first registers and clamps them, where the
// arguments bias and after are not nil. The sums are rows of so many vectors, and
// the bias starts at a byte offset that the argument column holds.
func (a *assembler) finishSums(rows, vectors int, partial bool, spare string) {
	eachSum := func(op string, only int) {
		for sum := range rows * vectors {
			if only < 0 || sum%vectors == only {
				a.apply(op, a.v(sum), spare, a.v(sum))
			}
		}
	}
	ifGiven := func(name string, body func()) {
		a.fetch(name, scratch)
		a.op("TESTQ", scratch, scratch)
		a.unless("JEQ", body)
	}
	ifGiven("bias", func() {
		a.op("ADDQ", a.arg("column"), scratch)
		for vector := range vectors {
			a.load(spare, at(scratch, vector*a.bytes()), partial && vector == vectors-1)
			eachSum("ADD", vector)
		}
	})
	ifGiven("after", func() {
		for i, op := range []string{"MAX", "MIN"} {
			a.broadcast(spare, at(scratch, 8+4*i))
			eachSum(op, -1)
		}
	})
	a.skip(vectors, a.arg("column"))
}
