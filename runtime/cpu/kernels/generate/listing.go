package main

import (
	"fmt"
	"slices"
	"strings"
)

// An isa is a vector instruction set.
type isa struct {
	name        string
	arch        string
	register    string
	lanes       int
	tileVectors int // the width of the register tile
}

func (s isa) bytes() int { return 4 * s.lanes }

func (s isa) v(i int) string { return fmt.Sprint(s.register, i) }

// Scalar registers that helpers overwrite.
const (
	scratch   = "AX"
	remaining = "CX" // floats left in a sweep
)

// A listing is the assembly of one instruction set, with its loops and constants.
type listing struct {
	isa
	text, data strings.Builder
	// op emits a scalar instruction. Those are spelt as on x86, and translated for other processors.
	op func(mnemonic string, operands ...string)

	arguments []string // of the current function
	labels    int
	constants []string
}

// arg addresses an argument, which a kernel may also use as a variable.
func (a *listing) arg(name string) string {
	return fmt.Sprintf("%s+%d(FP)", name, 8*slices.Index(a.arguments, name))
}

// fetch loads arguments into registers, given as name, register, name, register…
func (a *listing) fetch(pairs ...string) {
	for pair := range slices.Chunk(pairs, 2) {
		a.op("MOVQ", a.arg(pair[0]), pair[1])
	}
}

// advance adds one argument to another.
func (a *listing) advance(pointer, stride string) {
	a.fetch(stride, scratch)
	a.op("ADDQ", scratch, a.arg(pointer))
}

// alignFrame points a register at the frame's first aligned vector.
func (a *listing) alignFrame(register string) {
	a.op("LEAQ", at("SP", a.bytes()-1), register)
	a.op("ANDQ", number(-a.bytes()), register)
}

func (a *listing) emit(mnemonic string, operands ...string) {
	fmt.Fprintf(&a.text, "\t%s\n", strings.TrimSpace(mnemonic+" "+strings.Join(operands, ", ")))
}

func (a *listing) newLabel() string {
	a.labels++
	return fmt.Sprintf("l%d", a.labels)
}

func (a *listing) place(label string) { fmt.Fprintf(&a.text, "%s:\n", label) }

// unless emits body, to be skipped if the conditional jump is taken.
func (a *listing) unless(jump string, body func()) {
	end := a.newLabel()
	a.op(jump, end)
	body()
	a.place(end)
}

// either runs taken if the conditional jump would be taken, and otherwise other.
func (a *listing) either(jump string, taken, other func()) {
	end := a.newLabel()
	a.unless(jump, func() {
		other()
		a.op("JMP", end)
	})
	taken()
	a.place(end)
}

// while repeats body as long as step can be taken from the counter.
func (a *listing) while(counter string, step int, body func()) {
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

// constant addresses a vector that holds one value in every lane.
func (a *listing) constant(value float64) string {
	return a.lanesOf(fmt.Sprintf("(%.9e)", value))
}

func (a *listing) lanesOf(literal string) string {
	index := slices.Index(a.constants, literal)
	if index < 0 {
		index, a.constants = len(a.constants), append(a.constants, literal)
		a.define(fmt.Sprint("constant", index), slices.Repeat([]string{literal}, a.lanes))
	}
	return fmt.Sprintf("constant%d<>(SB)", index)
}

// ramp addresses a vector of whole numbers that count its lanes.
func (a *listing) ramp() string {
	if !slices.Contains(a.constants, "ramp") {
		a.constants = append(a.constants, "ramp")
		a.define("ramp", strings.Fields("0 1 2 3 4 5 6 7")[:a.lanes])
	}
	return "ramp<>(SB)"
}

func (a *listing) define(symbol string, words []string) {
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
func (a *listing) skip(vectors int, pointers ...string) {
	for _, pointer := range pointers {
		a.op("ADDQ", number(vectors*a.bytes()), pointer)
	}
}
