package main

import (
	"fmt"
	"slices"
	"strings"
)

// An assembler collects the kernels of one instruction set.
type assembler struct {
	isa
	text, data, declarations, table strings.Builder

	arguments []string // of the current function
	labels    int
	constants []string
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
	a.op("VZEROUPPER")
	a.op("RET")
}

// arg addresses an argument, which a kernel may also use as a variable.
func (a *assembler) arg(name string) string {
	return fmt.Sprintf("%s+%d(FP)", name, 8*slices.Index(a.arguments, name))
}

// fetch loads arguments into registers, given as name, register, name, register…
func (a *assembler) fetch(pairs ...string) {
	for pair := range slices.Chunk(pairs, 2) {
		a.op("MOVQ", a.arg(pair[0]), pair[1])
	}
}

// advance adds one argument to another.
func (a *assembler) advance(pointer, stride string) {
	a.fetch(stride, scratch)
	a.op("ADDQ", scratch, a.arg(pointer))
}

// alignFrame points a register at the frame's first aligned vector.
func (a *assembler) alignFrame(register string) {
	a.op("LEAQ", at("SP", a.bytes()-1), register)
	a.op("ANDQ", number(-a.bytes()), register)
}

func (a *assembler) op(mnemonic string, operands ...string) {
	fmt.Fprintf(&a.text, "\t%s\n", strings.TrimSpace(mnemonic+" "+strings.Join(operands, ", ")))
}

func (a *assembler) newLabel() string {
	a.labels++
	return fmt.Sprintf("l%d", a.labels)
}

func (a *assembler) place(label string) { fmt.Fprintf(&a.text, "%s:\n", label) }

// unless emits body, to be skipped if the conditional jump is taken.
func (a *assembler) unless(jump string, body func()) {
	end := a.newLabel()
	a.op(jump, end)
	body()
	a.place(end)
}

// either runs taken if the conditional jump would be taken, and otherwise other.
func (a *assembler) either(jump string, taken, other func()) {
	end := a.newLabel()
	a.unless(jump, func() {
		other()
		a.op("JMP", end)
	})
	taken()
	a.place(end)
}

// while repeats body as long as step can be taken from the counter.
func (a *assembler) while(counter string, step int, body func()) {
	a.op("CMPQ", counter, number(step))
	a.unless("JLT", func() {
		top := a.newLabel()
		a.place(top)
		body()
		a.op("SUBQ", number(step), counter)
		a.op("CMPQ", counter, number(step))
		a.op("JGE", top)
	})
}

// sweep covers as many floats as the argument says: unroll vectors at a time,
// then single ones, then a partial one. [assembler.setTail] must have been called.
func (a *assembler) sweep(length string, unroll int, body func(vectors int, partial bool)) {
	a.fetch(length, remaining)
	for _, vectors := range slices.Compact([]int{unroll, 1}) {
		a.while(remaining, vectors*a.lanes, func() { body(vectors, false) })
	}
	a.op("TESTQ", remaining, remaining)
	a.unless("JEQ", func() { body(1, true) })
}

// constant addresses a vector that holds one value in every lane.
func (a *assembler) constant(value float64) string {
	return a.lanesOf(fmt.Sprintf("(%.9e)", value))
}

func (a *assembler) lanesOf(literal string) string {
	index := slices.Index(a.constants, literal)
	if index < 0 {
		index, a.constants = len(a.constants), append(a.constants, literal)
		a.define(fmt.Sprint("constant", index), slices.Repeat([]string{literal}, a.lanes))
	}
	return fmt.Sprintf("constant%d<>(SB)", index)
}

func (a *assembler) define(symbol string, words []string) {
	fmt.Fprintln(&a.data)
	for i, word := range words {
		fmt.Fprintf(&a.data, "DATA %s<>+%d(SB)/4, $%s\n", symbol, 4*i, word)
	}
	fmt.Fprintf(&a.data, "GLOBL %s<>(SB), RODATA|NOPTR, $%d\n", symbol, 4*len(words))
}

func number(n int) string { return fmt.Sprintf("$%d", n) }

func at(register string, offset int) string { return fmt.Sprintf("%d(%s)", offset, register) }

func indexed(register, index string, scale, offset int) string {
	if scale == 0 {
		return at(register, offset)
	}
	return fmt.Sprintf("%d(%s)(%s*%d)", offset, register, index, scale)
}

// skip moves pointers past some vectors.
func (a *assembler) skip(vectors int, pointers ...string) {
	for _, pointer := range pointers {
		a.op("ADDQ", number(vectors*a.bytes()), pointer)
	}
}
