package main

import (
	"fmt"
	"slices"
)

// An isa is a vector instruction set.
type isa struct {
	name        string
	register    string
	lanes       int
	tileVectors int // the width of the register tile
}

var (
	avx2   = isa{"AVX2", "Y", 8, 2}
	avx512 = isa{"AVX512", "Z", 16, 4}
)

// Registers that the primitives use. AVX-512 has masks for the last two.
const (
	scratch   = "AX"
	remaining = "CX" // floats left in a sweep
	condition = 14
	tailMask  = 15
)

// Predicates of compare.
const (
	equal    = "$0"
	less     = "$1"
	notEqual = "$4"
)

func (s isa) bytes() int { return 4 * s.lanes }

func (s isa) v(i int) string { return fmt.Sprint(s.register, i) }

func (s isa) hasMasks() bool { return s == avx512 }

// apply emits dst = x op y. Only y may be in memory.
func (a *assembler) apply(op, dst, x, y string) { a.op("V"+op+"PS", y, x, dst) }

// addProduct emits sum += x * y.
func (a *assembler) addProduct(sum, x, y string) { a.op("VFMADD231PS", y, x, sum) }

// mulAdd emits x = x * y + z.
func (a *assembler) mulAdd(x, y, z string) { a.op("VFMADD213PS", z, y, x) }

func (a *assembler) zero(dst string) { a.apply("XOR", dst, dst, dst) }

func (a *assembler) move(dst, src string) { a.op("VMOVUPS", src, dst) }

func (a *assembler) broadcast(dst, src string) { a.op("VBROADCASTSS", src, dst) }

// setTail prepares partial loads and stores for what an argument leaves over
// after whole vectors. It overwrites scratch and remaining.
func (a *assembler) setTail(length string) {
	a.fetch(length, remaining)
	a.op("ANDQ", number(a.lanes-1), remaining)
	if a.hasMasks() {
		a.op("MOVQ", "$1", scratch)
		a.op("SHLQ", remaining, scratch)
		a.op("DECQ", scratch)
		a.op("KMOVW", scratch, "K1")
		return
	}
	if !slices.Contains(a.constants, "ramp") {
		a.constants = append(a.constants, "ramp")
		a.define("ramp", []string{"0", "1", "2", "3", "4", "5", "6", "7"})
	}
	a.op("VMOVQ", remaining, fmt.Sprint("X", tailMask))
	a.op("VPBROADCASTD", fmt.Sprint("X", tailMask), a.v(tailMask))
	a.op("VPCMPGTD", "ramp<>(SB)", a.v(tailMask), a.v(tailMask))
}

// load reads a vector, or just its tail lanes with zeros in the others.
func (a *assembler) load(dst, src string, partial bool) {
	switch {
	case !partial:
		a.move(dst, src)
	case a.hasMasks():
		a.op("VMOVUPS.Z", src, "K1", dst)
	default:
		a.op("VMASKMOVPS", src, a.v(tailMask), dst)
	}
}

// operand is src itself if an instruction can read it whole, and otherwise a
// register that its tail was loaded into.
func (a *assembler) operand(spare, src string, partial bool) string {
	if !partial {
		return src
	}
	a.load(spare, src, true)
	return spare
}

// fillBeyondTail copies the lanes of src beyond the tail into dst.
func (a *assembler) fillBeyondTail(dst, src string) {
	if a.hasMasks() {
		a.op("VBLENDMPS", dst, src, "K1", dst)
	} else {
		a.op("VBLENDVPS", a.v(tailMask), dst, src, dst)
	}
}

// store writes vector register src, or just its tail lanes. A partial store
// needs the tail's length in remaining, and overwrites src and scratch.
func (a *assembler) store(dst string, src int, partial bool) {
	switch {
	case !partial:
		a.move(dst, a.v(src))
	case a.hasMasks():
		a.op("VMOVUPS", a.v(src), "K1", dst)
	default:
		// AMD's masked stores are far slower than three plain ones.
		low := fmt.Sprint("X", src)
		piece := func(floats int, mnemonic string, next func()) {
			a.op("TESTQ", number(floats), remaining)
			a.unless("JEQ", func() {
				a.op(mnemonic, low, at(scratch, 0))
				a.op("ADDQ", number(4*floats), scratch)
				next()
			})
		}
		a.op("LEAQ", dst, scratch)
		piece(4, "VMOVUPS", func() { a.op("VEXTRACTF128", "$1", a.v(src), low) })
		piece(2, "VMOVSD", func() { a.op("VMOVHLPS", low, low, low) })
		piece(1, "VMOVSS", func() {})
	}
}

// compare sets the condition that choose and keep follow.
func (a *assembler) compare(predicate, x, y string) {
	if a.hasMasks() {
		a.op("VCMPPS", predicate, y, x, "K2")
	} else {
		a.op("VCMPPS", predicate, y, x, a.v(condition))
	}
}

// choose emits dst = condition ? yes : no.
func (a *assembler) choose(dst, yes, no string) {
	if a.hasMasks() {
		a.op("VBLENDMPS", yes, no, "K2", dst)
	} else {
		a.op("VBLENDVPS", a.v(condition), yes, no, dst)
	}
}

// keep emits dst = condition ? yes : 0.
func (a *assembler) keep(dst, yes string) {
	if a.hasMasks() {
		a.op("VMOVUPS.Z", yes, "K2", dst)
	} else {
		a.apply("AND", dst, a.v(condition), yes)
	}
}

// acrossLanes combines the lanes of vector register 0 and stores the one result.
func (a *assembler) acrossLanes(op, dst string) {
	if a.hasMasks() {
		a.op("VEXTRACTF64X4", "$1", "Z0", "Y1")
		a.apply(op, "Y0", "Y0", "Y1")
	}
	a.op("VEXTRACTF128", "$1", "Y0", "X1")
	a.apply(op, "X0", "X0", "X1")
	a.op("VMOVHLPS", "X0", "X0", "X1")
	a.apply(op, "X0", "X0", "X1")
	a.op("VMOVSHDUP", "X0", "X1")
	a.apply(op, "X0", "X0", "X1")
	a.op("VMOVSS", "X0", dst)
}

// splitPower rounds x to a whole number, and sets power to 2 to that number.
func (a *assembler) splitPower(x, power string) {
	a.op("VCVTPS2DQ", x, power)
	a.op("VCVTDQ2PS", power, x)
	a.op("VPADDD", a.lanesOf("127"), power, power)
	a.op("VPSLLD", "$23", power, power)
}

// transpose emits the kernel that transposes a row of 8x8 blocks.
func (a *assembler) transpose() {
	a.function("transpose", "transpose", "dst *float32, dstRow int, src *float32, srcRow, blocks int", 0, func() {
		y, x := avx2.v, func(i int) string { return fmt.Sprint("X", i) }
		a.fetch("dst", "DI", "dstRow", "R8", "src", "SI", "srcRow", "R9", "blocks", remaining)
		a.while(remaining, 1, func() {
			// Registers i and 4+i get the left and right halves of rows i and 4+i.
			a.op("MOVQ", "SI", scratch)
			for i := range 4 {
				for half := range 2 {
					a.move(x(4*half+i), at(scratch, 16*half))
					a.op("VINSERTF128", "$1", indexed(scratch, "R9", 4, 16*half), y(4*half+i), y(4*half+i))
				}
				a.op("ADDQ", "R9", scratch)
			}
			for _, first := range []int{0, 4} {
				for i, side := range []string{"UNPCKL", "UNPCKH"} {
					a.apply(side, y(8), y(first), y(first+1))
					a.apply(side, y(9), y(first+2), y(first+3))
					for _, pick := range []string{"$0x44", "$0xee"} {
						a.op("VSHUFPS", pick, y(9), y(8), y(10+i))
						a.move(at("DI", 0), y(10+i))
						a.op("ADDQ", "R8", "DI")
					}
				}
			}
			a.op("ADDQ", "$32", "SI")
		})
	})
}

// prefetch takes two lines from a table of addresses, and moves on by the
// argument aheadStep. The position has 16 bits of fraction.
func (a *assembler) prefetch(table, position string) {
	a.op("MOVQ", position, scratch)
	a.op("SHRQ", "$16", scratch)
	a.op("MOVQ", indexed(table, scratch, 8, 0), scratch)
	a.op("PREFETCHT1", at(scratch, 0))
	a.op("PREFETCHT1", at(scratch, 64))
	a.op("ADDQ", a.arg("aheadStep"), position)
}
