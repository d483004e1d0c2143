package main

import "fmt"

var (
	avx2   = isa{"AVX2", "amd64", "Y", 8, 2}
	avx512 = isa{"AVX512", "amd64", "Z", 16, 4}
)

// Vector registers that the primitives use. AVX-512 has masks instead.
const (
	condition = 14
	tailMask  = 15
)

// x86 is the primitives in AVX2 or AVX-512.
type x86 struct{ *listing }

func (a x86) hasMasks() bool { return a.isa == avx512 }

func (a x86) leave() {
	a.op("VZEROUPPER")
	a.op("RET")
}

func (a x86) sqrt(x string) { a.op("VSQRTPS", x, x) }

func (a x86) apply(op, dst, x, y string) { a.op("V"+op+"PS", y, x, dst) }

func (a x86) addProduct(sum, x, y string) { a.op("VFMADD231PS", y, x, sum) }

func (a x86) mulAdd(x, y, z string) { a.op("VFMADD213PS", z, y, x) }

func (a x86) zero(dst string) { a.apply("XOR", dst, dst, dst) }

func (a x86) move(dst, src string) { a.op("VMOVUPS", src, dst) }

func (a x86) broadcast(dst, src string) { a.op("VBROADCASTSS", src, dst) }

func (a x86) setTail(length string) {
	a.fetch(length, remaining)
	a.op("ANDQ", number(a.lanes-1), remaining)
	if a.hasMasks() {
		a.op("MOVQ", "$1", scratch)
		a.op("SHLQ", remaining, scratch)
		a.op("DECQ", scratch)
		a.op("KMOVW", scratch, "K1")
		return
	}
	a.op("VMOVQ", remaining, fmt.Sprint("X", tailMask))
	a.op("VPBROADCASTD", fmt.Sprint("X", tailMask), a.v(tailMask))
	a.op("VPCMPGTD", a.ramp(), a.v(tailMask), a.v(tailMask))
}

func (a x86) load(dst, src string, partial bool) {
	switch {
	case !partial:
		a.move(dst, src)
	case a.hasMasks():
		a.op("VMOVUPS.Z", src, "K1", dst)
	default:
		a.op("VMASKMOVPS", src, a.v(tailMask), dst)
	}
}

func (a x86) fillBeyondTail(dst, src string) {
	if a.hasMasks() {
		a.op("VBLENDMPS", dst, src, "K1", dst)
	} else {
		a.op("VBLENDVPS", a.v(tailMask), dst, src, dst)
	}
}

func (a x86) store(dst string, src int, partial bool) {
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

func (a x86) compare(p predicate, x, y string) {
	predicate := [...]string{equal: "$0", less: "$1", notEqual: "$4"}[p]
	if a.hasMasks() {
		a.op("VCMPPS", predicate, y, x, "K2")
	} else {
		a.op("VCMPPS", predicate, y, x, a.v(condition))
	}
}

func (a x86) choose(dst, yes, no string) {
	if a.hasMasks() {
		a.op("VBLENDMPS", yes, no, "K2", dst)
	} else {
		a.op("VBLENDVPS", a.v(condition), yes, no, dst)
	}
}

func (a x86) keep(dst, yes string) {
	if a.hasMasks() {
		a.op("VMOVUPS.Z", yes, "K2", dst)
	} else {
		a.apply("AND", dst, a.v(condition), yes)
	}
}

func (a x86) acrossLanes(op, dst string) {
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

func (a x86) splitPower(x, power string) {
	a.op("VCVTPS2DQ", x, power)
	a.op("VCVTDQ2PS", power, x)
	a.op("VPADDD", a.lanesOf("127"), power, power)
	a.op("VPSLLD", "$23", power, power)
}

func (a x86) transposeBlock() {
	y, x := avx2.v, func(i int) string { return fmt.Sprint("X", i) }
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
}
