package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

var neon = isa{"NEON", "arm64", "V", 4, 4}

// Vector registers that the primitives use. Tiles reach the first, but compare nothing.
const (
	neonCondition = "V29"
	neonResult    = "V30"
	neonOperand   = "V31"
)

// Go's assembler lacks most of NEON's arithmetic, so it is written as words. These
// are the forms for four floats, or sixteen bytes, with every register V0.
var neonWords = map[string]uint32{
	"FADD": 0x4e20d400, "FSUB": 0x4ea0d400, "FMUL": 0x6e20dc00, "FDIV": 0x6e20fc00, "FMAX": 0x4e20f400, "FMIN": 0x4ea0f400,
	"FADDP": 0x6e20d400, "FMAXP": 0x6e20f400, "FSQRT": 0x6ea1f800, "FCVTNS": 0x4e21a800, "SCVTF": 0x4e21d800,
	"FCMEQ": 0x4e20e400, "FCMGT": 0x6ea0e400, "CMGT": 0x4ea03400, "NOT": 0x6e205800,
}

// word emits an instruction of neonWords, with its destination first.
func (a arm64) word(mnemonic string, registers ...string) {
	word := neonWords[mnemonic]
	for i, register := range registers {
		n, _ := strconv.Atoi(register[1:])
		word |= uint32(n) << []int{0, 5, 16}[i]
	}
	a.emit("WORD", fmt.Sprintf("$%#08x // %s %s", word, mnemonic, strings.Join(registers, ", ")))
}

// vector emits an instruction that the assembler knows, with its destination first.
func (a arm64) vector(mnemonic, lanes string, registers ...string) {
	var operands []string
	for _, register := range slices.Backward(registers) {
		operands = append(operands, register+"."+lanes)
	}
	a.emit(mnemonic, operands...)
}

// whole is the name that loads and stores have for a vector register.
func whole(register string) string { return "F" + register[1:] }

// loaded is a register that holds the operand.
func (a arm64) loaded(operand string) string {
	if !inMemory(operand) {
		return operand
	}
	a.move(neonOperand, operand)
	return neonOperand
}

func (a arm64) apply(op, dst, x, y string) {
	if bitwise, ok := map[string]string{"AND": "VAND", "XOR": "VEOR"}[op]; ok {
		a.vector(bitwise, "B16", dst, x, a.loaded(y))
	} else {
		a.word("F"+op, dst, x, a.loaded(y))
	}
}

func (a arm64) addProduct(sum, x, y string) { a.vector("VFMLA", "S4", sum, x, a.loaded(y)) }

func (a arm64) mulAdd(x, factor, z string) {
	a.move(neonResult, z)
	a.addProduct(neonResult, x, factor)
	a.move(x, neonResult)
}

func (a arm64) sqrt(x string) { a.word("FSQRT", x, x) }

func (a arm64) zero(dst string) { a.emit("VMOVI", "$0", dst+".B16") }

func (a arm64) move(dst, src string) {
	switch {
	case inMemory(src):
		a.emit("FMOVQ", a.address(src), whole(dst))
	case inMemory(dst):
		a.emit("FMOVQ", whole(src), a.address(dst))
	default:
		a.vector("VMOV", "B16", dst, src)
	}
}

func (a arm64) broadcast(dst, src string) { a.emit("VLD1R", a.pointer(src), "["+dst+".S4]") }

func (a arm64) setTail(length string) {
	a.fetch(length, tailLength)
	a.op("ANDQ", number(a.lanes-1), tailLength)
}

// eachTailLane walks a pointer over the tail, as NEON has no masked loads or stores.
func (a arm64) eachTailLane(address, register string, access func(pointer, lane string)) {
	a.op("LEAQ", address, addressTemp)
	end := a.newLabel()
	for lane := range a.lanes - 1 {
		a.op("CMPQ", tailLength, number(lane))
		a.op("JEQ", end)
		access(at(addressTemp, 4), fmt.Sprintf("%s.S[%d]", register, lane))
	}
	a.place(end)
}

func (a arm64) load(dst, src string, partial bool) {
	if !partial {
		a.move(dst, src)
		return
	}
	a.zero(dst)
	a.eachTailLane(src, dst, func(pointer, lane string) { a.emit("VLD1.P", pointer, lane) })
}

func (a arm64) store(dst string, src int, partial bool) {
	if !partial {
		a.move(dst, a.v(src))
		return
	}
	a.eachTailLane(dst, a.v(src), func(pointer, lane string) { a.emit("VST1.P", lane, pointer) })
}

func (a arm64) fillBeyondTail(dst, filler string) {
	a.emit("VDUP", tailLength, neonResult+".S4")
	a.word("CMGT", neonResult, neonResult, a.loaded(a.ramp()))
	a.vector("VBIF", "B16", dst, filler, neonResult)
}

func (a arm64) compare(p predicate, x, y string) {
	mnemonic := "FCMEQ"
	if p == less {
		mnemonic = "FCMGT"
	}
	a.word(mnemonic, neonCondition, a.loaded(y), x)
	if p == notEqual {
		a.word("NOT", neonCondition, neonCondition)
	}
}

func (a arm64) choose(dst, yes, no string) {
	a.vector("VBSL", "B16", neonCondition, yes, no)
	a.move(dst, neonCondition)
}

func (a arm64) keep(dst, y string) { a.apply("AND", dst, neonCondition, y) }

func (a arm64) acrossLanes(op, dst string) {
	for range 2 {
		a.word("F"+op+"P", "V0", "V0", "V0")
	}
	a.emit("FMOVS", "F0", a.address(dst))
}

func (a arm64) splitPower(x, power string) {
	a.word("FCVTNS", power, x)
	a.word("SCVTF", x, power)
	a.vector("VADD", "S4", power, power, a.loaded(a.lanesOf("127")))
	a.emit("VSHL", "$23", power+".S4", power+".S4")
}

func (a arm64) transposeBlock() {
	const pairs, result = 16, 20
	// Registers i and 8+i get the left and right halves of row i.
	a.op("MOVQ", "SI", scratch)
	for i := range 8 {
		a.move(a.v(i), at(scratch, 0))
		a.move(a.v(8+i), at(scratch, 16))
		a.op("ADDQ", "R9", scratch)
	}
	for _, half := range []int{0, 8} {
		for _, zip := range []string{"VZIP1", "VZIP2"} {
			for i := range 4 {
				a.vector(zip, "S4", a.v(pairs+i), a.v(half+2*i), a.v(half+2*i+1))
			}
			for _, zip := range []string{"VZIP1", "VZIP2"} {
				for i := range 2 {
					a.vector(zip, "D2", a.v(result+i), a.v(pairs+2*i), a.v(pairs+2*i+1))
					a.move(at("DI", 16*i), a.v(result+i))
				}
				a.op("ADDQ", "R8", "DI")
			}
		}
	}
}

func (a arm64) leave() { a.emit("RET") }
