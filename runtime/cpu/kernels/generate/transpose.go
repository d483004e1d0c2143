package main

// copyRows emits the kernel that copies whole vectors. It goes down the rows with up to
// four at a time, so that short rows cost little more than their loads and stores.
func (a *assembler) copyRows() {
	a.function("copyRows", "copyRows", "dst *float32, dstRow int, src *float32, srcRow, rows, columns int", 0, func() {
		a.fetch("dstRow", "R8", "srcRow", "R9")
		for _, vectors := range []int{4, 3, 2, 1} {
			a.while(a.arg("columns"), vectors*a.lanes, func() {
				a.fetch("dst", "DI", "src", "SI", "rows", remaining)
				a.while(remaining, 1, func() {
					for vector := range vectors {
						a.move(a.v(vector), at("SI", vector*a.bytes()))
						a.move(at("DI", vector*a.bytes()), a.v(vector))
					}
					a.op("ADDQ", "R8", "DI")
					a.op("ADDQ", "R9", "SI")
				})
				a.skip(vectors, a.arg("dst"), a.arg("src"))
			})
		}
	})
}

// transpose emits the kernel that transposes a row of 8x8 blocks.
func (a *assembler) transpose() {
	a.function("transpose", "transpose", "dst *float32, dstRow int, src *float32, srcRow, blocks int", 0, func() {
		a.fetch("dst", "DI", "dstRow", "R8", "src", "SI", "srcRow", "R9", "blocks", remaining)
		a.while(remaining, 1, func() {
			a.transposeBlock()
			a.op("ADDQ", "$32", "SI")
		})
	})
}
