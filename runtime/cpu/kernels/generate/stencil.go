package main

import "fmt"

// stencils emits the convolution for runs of four pixels and of one, in groups of one channel and of
// one vector. A tap is two words: its offsets, in floats, into the source and the weights.
func (a *assembler) stencils() {
	for i, width := range []int{1, a.lanes} {
		a.stencilsOf(i, width)
	}
	a.groupDot()
}

func (a *assembler) stencilsOf(kind, width int) {
	const signature = "dst *float32, dstStep int, src *float32, srcStep int, weights *float32, taps *Tap, count, pixels, channels int, bias *float32, column int, after *After, ahead *uintptr, aheadStep int"
	for i, shape := range []struct{ pixels, unroll int }{{4, 2}, {1, 4}} {
		a.function(fmt.Sprintf("stencil%dx%d", shape.pixels, width), fmt.Sprintf("stencils[%d][%d]", kind, i), signature, 0, func() {
			a.setTail("channels")
			a.fetch("dstStep", "R8", "srcStep", "R9")
			a.op("XORQ", "R14", "R14")
			a.while(a.arg("pixels"), shape.pixels, func() {
				a.fetch("dst", "DI", "src", "SI", "weights", "BX")
				a.op("MOVQ", "$0", a.arg("column"))
				a.sweep("channels", shape.unroll, func(vectors int, partial bool) {
					if width == 1 || !partial {
						a.stencil(shape.pixels, vectors, width, partial)
					}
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

func (a *assembler) stencil(pixels, vectors, width int, partial bool) {
	const weights, spare = 8, 12
	// pixel addresses one of four pixels from R12, with R13 at the third.
	pixel := func(step string, p, vector, lane int) string {
		if p == 2 && vector+lane == 0 {
			a.op("LEAQ", indexed("R12", step, 2, 0), "R13")
		}
		return indexed([]string{"R12", "R13"}[p/2], step, p%2, vector*a.bytes()+4*lane)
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
		for lane := range width {
			if lane > 0 {
				a.op("ADDQ", a.arg("channels"), "R11")
			}
			for vector := range vectors {
				a.load(a.v(weights+vector), indexed("BX", "R11", 4, vector*a.bytes()), partial)
			}
			for sum := range pixels * vectors {
				src := pixel("R9", sum/vectors, sum%vectors, lane)
				if width > 1 {
					a.broadcast(a.v(spare), src)
					src = a.v(spare)
				}
				a.addProduct(a.v(sum), a.v(weights+sum%vectors), a.operand(a.v(spare), src, partial))
			}
		}
	})
	a.finishSums(pixels, vectors, partial, a.v(spare))
	a.op("MOVQ", "DI", "R12")
	for sum := range pixels * vectors {
		a.store(pixel("R8", sum/vectors, sum%vectors, 0), sum, partial)
	}
}

// groupDot emits the gradient of one tap's weights. It keeps a vector of sums for each channel of a group.
func (a *assembler) groupDot() {
	const signature = "dst *float32, dstRow int, x *float32, xRow int, y *float32, yRow, rows, columns int"
	a.function("groupDot", "groupDot", signature, 0, func() {
		eachSum := func(move func(sum, address string)) {
			a.fetch("dst", "DI")
			for lane := range a.lanes {
				move(a.v(lane), at("DI", 0))
				a.op("ADDQ", "R8", "DI")
			}
		}
		vector, element := a.v(a.lanes), a.v(a.lanes+1)
		a.fetch("dstRow", "R8", "xRow", "R9", "yRow", "R10")
		a.while(a.arg("columns"), a.lanes, func() {
			eachSum(a.move)
			a.fetch("x", "SI", "y", "BX", "rows", remaining)
			a.while(remaining, 1, func() {
				a.move(vector, at("BX", 0))
				for lane := range a.lanes {
					a.broadcast(element, at("SI", 4*lane))
					a.addProduct(a.v(lane), element, vector)
				}
				a.op("ADDQ", "R9", "SI")
				a.op("ADDQ", "R10", "BX")
			})
			eachSum(func(sum, address string) { a.move(address, sum) })
			a.skip(1, a.arg("dst"), a.arg("x"), a.arg("y"))
		})
	})
}
