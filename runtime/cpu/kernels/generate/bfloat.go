package main

import (
	"fmt"
	"strconv"
)

// Go's assembler lacks AVX-512's instructions for bfloat16. Each of these has
// the prefix that selects it in the map 0F38, and its opcode there.
var bfloatOpcodes = map[string]struct{ prefix, opcode byte }{"VDPBF16PS": {2, 0x52}, "VCVTNE2PS2BF16": {3, 0x72}}

// evex encodes one of those on three whole registers.
func evex(mnemonic string, dst, x, y byte) []byte {
	o := bfloatOpcodes[mnemonic]
	// The prefix holds all bits of the registers' numbers that the last byte has no room for, inverted.
	bit := func(register byte, from, to int) byte { return ^register >> from & 1 << to }
	return []byte{
		0x62,
		bit(dst, 3, 7) | bit(y, 4, 6) | bit(y, 3, 5) | bit(dst, 4, 4) | 0x02,
		^x&15<<3 | 0x04 | o.prefix,
		0x40 | bit(x, 4, 3),
		o.opcode,
		0xc0 | dst&7<<3 | y&7,
	}
}

func (a *assembler) encoded(mnemonic, dst, x, y string) {
	numberOf := func(register string) byte {
		n, _ := strconv.Atoi(register[1:])
		return byte(n)
	}
	b := evex(mnemonic, numberOf(dst), numberOf(x), numberOf(y))
	a.emit(fmt.Sprintf("LONG $0x%02x%02x%02x%02x; WORD $0x%02x%02x // %s %s, %s, %s", b[3], b[2], b[1], b[0], b[5], b[4], mnemonic, y, x, dst))
}

// bfloats emits the kernels that round floats in pairs, and multiply those.
func (a *assembler) bfloats() {
	var zip []string // the halves of a vector, element by element
	for i := range a.lanes {
		zip = append(zip, fmt.Sprint(i|(a.lanes+i)<<16))
	}
	a.define("zip", zip)
	a.mapOf(formula{"Pair", 2, func(a *assembler, x, y, z string) {
		a.encoded("VCVTNE2PS2BF16", x, y, x)
		a.move(z, "zip<>(SB)")
		a.op("VPERMW", x, z, x)
	}})
	a.tiles("pairTile", func(sum, x, y string) { a.encoded("VDPBF16PS", sum, x, y) })
}
