package main

import (
	"cmp"
	"fmt"
	"math/bits"
	"regexp"
	"strconv"
	"strings"
)

// arm64 translates scalar instructions here, and has its vector primitives in neon.go.
type arm64 struct{ *listing }

// Scalar registers that only the translation uses.
const (
	tailLength  = "R15"
	sourceValue = "R16"
	targetValue = "R17"
	addressTemp = "R19"
)

var (
	armRegisters = map[string]string{"AX": "R0", "BX": "R1", "CX": "R2", "DX": "R3", "SI": "R4", "DI": "R5"}
	// JCC follows only BTQ, which becomes a test of that bit.
	armBranches   = map[string]string{"JMP": "B", "JEQ": "BEQ", "JNE": "BNE", "JLT": "BLT", "JGE": "BGE", "JGT": "BGT", "JCC": "BEQ"}
	armArithmetic = map[string]string{"ADDQ": "ADD", "SUBQ": "SUBS", "ANDQ": "AND", "XORQ": "EOR", "SHRQ": "LSR"}
	armPrefetches = map[string]string{"PREFETCHT0": "PLDL1KEEP", "PREFETCHT1": "PLDL2KEEP"}

	addressPattern = regexp.MustCompile(`^(\d+)\((\w+)\)(?:\((\w+)\*(\d)\))?$`)
)

func inMemory(operand string) bool { return strings.HasSuffix(operand, ")") }

func armRegister(name string) string { return cmp.Or(armRegisters[name], name) }

// translate emits what an x86 instruction does, with its loads and stores spelt out.
func (a arm64) translate(mnemonic string, operands ...string) {
	first, last := operands[0], operands[len(operands)-1]
	switch mnemonic {
	case "MOVQ":
		if inMemory(last) {
			a.emit("MOVD", a.inRegister(first, sourceValue), a.address(last))
		} else {
			a.emit("MOVD", a.address(first), armRegister(last))
		}
	case "MOVLQZX":
		a.emit("MOVWU", a.address(first), armRegister(last))
	case "LEAQ":
		base, offset := a.locate(first, armRegister(last))
		if offset != 0 || base != armRegister(last) {
			a.emit("ADD", number(offset), base, armRegister(last))
		}
	case "DECQ":
		a.translate("SUBQ", "$1", first)
	case "IMULQ":
		a.emit("MUL", a.inRegister(first, sourceValue), armRegister(last))
	case "CMPQ":
		a.emit("CMP", a.value(last, sourceValue), a.value(first, targetValue))
	case "TESTQ":
		a.emit("TST", armRegister(first), armRegister(last))
	case "BTQ":
		a.emit("TST", "$(1<<"+first[1:]+")", armRegister(last))
	case "PREFETCHT0", "PREFETCHT1":
		a.emit("PRFM", a.address(first), armPrefetches[mnemonic])
	case "ADDQ", "SUBQ", "ANDQ", "XORQ", "SHRQ":
		a.emit(armArithmetic[mnemonic], a.value(first, sourceValue), a.value(last, targetValue))
		if inMemory(last) {
			a.emit("MOVD", targetValue, a.address(last))
		}
	default:
		if armBranches[mnemonic] == "" {
			panic("no translation of " + mnemonic)
		}
		a.emit(armBranches[mnemonic], first)
	}
}

// value is an operand as a register or a number.
func (a arm64) value(operand, spare string) string {
	if inMemory(operand) {
		return a.inRegister(operand, spare)
	}
	return armRegister(operand)
}

func (a arm64) inRegister(operand, spare string) string {
	if !inMemory(operand) && operand[0] != '$' {
		return armRegister(operand)
	}
	a.emit("MOVD", a.address(operand), spare)
	return spare
}

// address is an operand in a form that a load or a store takes.
func (a arm64) address(operand string) string {
	if !inMemory(operand) || strings.HasSuffix(operand, "(FP)") {
		return armRegister(operand)
	}
	return at(a.locate(operand, addressTemp))
}

// pointer is an address without an offset, for the instructions that take none.
func (a arm64) pointer(operand string) string {
	base, offset := a.locate(operand, addressTemp)
	if offset != 0 {
		a.emit("ADD", number(offset), base, addressTemp)
		base = addressTemp
	}
	return "(" + base + ")"
}

// locate reduces an address to a register, which may be spare, and an offset.
func (a arm64) locate(operand, spare string) (base string, offset int) {
	parts := addressPattern.FindStringSubmatch(operand)
	if parts == nil { // a constant
		a.emit("MOVD", "$"+operand, spare)
		return spare, 0
	}
	offset, _ = strconv.Atoi(parts[1])
	switch base = armRegister(parts[2]); {
	case base == "SP":
		return "RSP", offset + 8 // past the return address
	case parts[3] == "":
		return base, offset
	}
	index := armRegister(parts[3])
	scale, _ := strconv.Atoi(parts[4])
	a.emit("ADD", fmt.Sprintf("%s<<%d", index, bits.Len(uint(scale))-1), base, spare)
	if scale == 3 {
		a.emit("ADD", index, spare)
	}
	return spare, offset
}
