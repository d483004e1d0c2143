package main

import (
	"fmt"
	"slices"
	"strings"
)

// primitives are all that kernels know of a vector unit. Operands are registers,
// but for sources called src, y or z, which may be in memory.
type primitives interface {
	// apply emits dst = x op y.
	apply(op, dst, x, y string)
	// addProduct emits sum += x * y.
	addProduct(sum, x, y string)
	// mulAdd emits x = x * factor + z.
	mulAdd(x, factor, z string)
	sqrt(x string)
	zero(dst string)
	// move may have either side in memory.
	move(dst, src string)
	broadcast(dst, src string)

	// setTail prepares partial loads and stores for what an argument leaves over
	// after whole vectors. It overwrites scratch and remaining.
	setTail(length string)
	// load reads a vector, or just its tail lanes with zeros in the others.
	load(dst, src string, partial bool)
	// store writes vector register number src, or just its tail lanes. A partial store
	// needs the tail's length in remaining, and overwrites that register and scratch.
	store(dst string, src int, partial bool)
	// fillBeyondTail copies the lanes of filler beyond the tail into dst.
	fillBeyondTail(dst, filler string)

	// compare sets the condition that one choose or keep follows.
	compare(p predicate, x, y string)
	// choose emits dst = condition ? yes : no.
	choose(dst, yes, no string)
	// keep emits dst = condition ? y : 0.
	keep(dst, y string)

	// acrossLanes combines the lanes of vector register 0 and stores the one result.
	acrossLanes(op, dst string)
	// splitPower rounds x to a whole number, and sets power to 2 to that number.
	splitPower(x, power string)
	// transposeBlock moves 8x8 floats from SI, in rows R9 apart, to DI, in rows
	// R8 apart. It leaves DI after the last of those.
	transposeBlock()
	leave()
}

type predicate int

const (
	equal predicate = iota
	less
	notEqual
)

// An assembler collects the kernels of one instruction set.
type assembler struct {
	*listing
	primitives
	declarations, table strings.Builder
}

func newAssembler(set isa) *assembler {
	l := &listing{isa: set}
	if set == neon {
		l.op = arm64{l}.translate
		return &assembler{listing: l, primitives: arm64{l}}
	}
	l.op = l.emit
	return &assembler{listing: l, primitives: x86{l}}
}

// function emits a kernel and stores it in a field of the Set. Every argument
// is one word, and strides are in bytes. The frame holds that many vectors.
func (a *assembler) function(name, field, signature string, frame int, body func()) {
	name += a.name
	a.arguments, a.labels = nil, 0
	for argument := range strings.SplitSeq(signature, ", ") {
		a.arguments = append(a.arguments, strings.Fields(argument)[0])
	}
	fmt.Fprintf(&a.table, "s.%s = %s\n", field, name)
	fmt.Fprintf(&a.declarations, "//go:noescape\nfunc %s(%s)\n\n", name, signature)
	if frame > 0 {
		frame++ // room to align it
	}
	fmt.Fprintf(&a.text, "\nTEXT ·%s(SB), 0, $%d-%d\n", name, frame*a.bytes(), 8*len(a.arguments))
	body()
	a.leave()
}

// sweep covers as many floats as the argument says: unroll vectors at a time,
// then single ones, then a partial one. setTail must have been called.
func (a *assembler) sweep(length string, unroll int, body func(vectors int, partial bool)) {
	a.fetch(length, remaining)
	for _, vectors := range slices.Compact([]int{unroll, 1}) {
		a.while(remaining, vectors*a.lanes, func() { body(vectors, false) })
	}
	a.op("TESTQ", remaining, remaining)
	a.unless("JEQ", func() { body(1, true) })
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
