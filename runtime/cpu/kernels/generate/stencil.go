package main

import "fmt"

// stencils emits the depthwise convolution for runs of four pixels and of one.
// A tap is two words: its offsets, in floats, into the source and the weights.
func (a *assembler) stencils() {
	const signature = "dst *float32, dstStep int, src *float32, srcStep int, weights *float32, taps *Tap, count, pixels, channels int, bias *float32, column int, after *After, ahead *uintptr, aheadStep int"
	for i, shape := range []struct{ pixels, unroll int }{{4, 2}, {1, 4}} {
		a.function(fmt.Sprint("stencil", shape.pixels), fmt.Sprintf("stencils[%d]", i), signature, 0, func() {
			a.setTail("channels")
			a.fetch("dstStep", "R8", "srcStep", "R9")
			a.op("XORQ", "R14", "R14")
			a.while(a.arg("pixels"), shape.pixels, func() {
				a.fetch("dst", "DI", "src", "SI", "weights", "BX")
				a.op("MOVQ", "$0", a.arg("column"))
				a.sweep("channels", shape.unroll, func(vectors int, partial bool) {
					a.stencil(shape.pixels, vectors, partial)
					a.skip(vectors, "DI", "SI", "BX")
				})
				for range shape.pixels {
					a.advance("dst", "dstStep")
					a.advance("src", "srcStep")
				}
			})
		})
	}
}

func (a *assembler) stencil(pixels, vectors int, partial bool) {
	const weights, spare = 8, 12
	// pixel addresses one of four pixels from R12, with R13 at the third.
	pixel := func(step string, p, vector int) string {
		if p == 2 && vector == 0 {
			a.op("LEAQ", indexed("R12", step, 2, 0), "R13")
		}
		return indexed([]string{"R12", "R13"}[p/2], step, p%2, vector*a.bytes())
	}
	for sum := range pixels * vectors {
		a.zero(a.v(sum))
	}
	a.fetch("taps", "R10", "count", "DX")
	a.while("DX", 1, func() {
		a.fetch("ahead", "R12")
		a.prefetch("R12", "R14")
		a.op("MOVQ", at("R10", 0), "R12")
		a.op("MOVQ", at("R10", 8), "R11")
		a.op("ADDQ", "$16", "R10")
		a.op("LEAQ", indexed("SI", "R12", 4, 0), "R12")
		for vector := range vectors {
			a.load(a.v(weights+vector), indexed("BX", "R11", 4, vector*a.bytes()), partial)
		}
		for sum := range pixels * vectors {
			src := a.operand(a.v(spare), pixel("R9", sum/vectors, sum%vectors), partial)
			a.addProduct(a.v(sum), a.v(weights+sum%vectors), src)
		}
	})
	a.finishSums(pixels, vectors, partial, a.v(spare))
	a.op("MOVQ", "DI", "R12")
	for sum := range pixels * vectors {
		a.store(pixel("R8", sum/vectors, sum%vectors), sum, partial)
	}
}
