package main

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
