package main

import "math"

const mapUnroll = 4

// A formula computes x from the operands in registers x, y and z, and may use
// the spare registers too.
type formula struct {
	name  string
	arity int
	emit  func(a *assembler, x, y, z string)
}

var formulas = []formula{
	{"Copy", 1, func(*assembler, string, string, string) {}},
	{"Add", 2, binary("ADD")},
	{"Sub", 2, binary("SUB")},
	{"Mul", 2, binary("MUL")},
	{"Div", 2, binary("DIV")},
	// With the operands this way round, a NaN in x survives.
	{"Max", 2, func(a *assembler, x, y, _ string) { a.apply("MAX", x, y, x) }},
	{"Min", 2, func(a *assembler, x, y, _ string) { a.apply("MIN", x, y, x) }},
	{"Less", 2, func(a *assembler, x, y, _ string) { a.compare(less, x, y); a.keep(x, a.constant(1)) }},
	{"Equal", 2, func(a *assembler, x, y, _ string) { a.compare(equal, x, y); a.keep(x, a.constant(1)) }},
	{"Select", 3, func(a *assembler, x, y, z string) { a.compare(notEqual, x, a.constant(0)); a.choose(x, y, z) }},
	{"IfLess", 3, func(a *assembler, x, y, z string) { a.compare(less, x, y); a.keep(x, z) }},
	{"IfEqual", 3, func(a *assembler, x, y, z string) { a.compare(equal, x, y); a.keep(x, z) }},
	{"MulAdd", 3, (*assembler).mulAdd},
	{"Sqrt", 1, func(a *assembler, x, _, _ string) { a.sqrt(x) }},
	{"Exp", 1, func(a *assembler, x, _, _ string) { a.exp(x) }},
	{"Sigmoid", 1, func(a *assembler, x, y, _ string) { a.logistic(x, y, 1, -1) }},
	{"Tanh", 1, func(a *assembler, x, y, _ string) { a.logistic(x, y, 2, -2); a.apply("SUB", x, x, a.constant(1)) }},
	{"Erf", 1, (*assembler).erf},
}

func binary(op string) func(a *assembler, x, y, z string) {
	return func(a *assembler, x, y, _ string) { a.apply(op, x, x, y) }
}

type mapOperand struct{ name, pointer, step string }

// mapOf emits an elementwise kernel. A "Skip" is the distance from the end of
// a row's whole vectors to the start of the next row.
func (a *assembler) mapOf(f formula) {
	const (
		signature = "dst *float32, dstSkip int, x *float32, xSkip, xStep int, y *float32, ySkip, yStep int, z *float32, zSkip, zStep, rows, columns int, after *After"
		results   = 6  // the first of their registers
		after     = 10 // likewise
	)
	operands := []mapOperand{{"x", "SI", "R8"}, {"y", "BX", "R9"}, {"z", "DX", "R10"}}[:f.arity]
	a.function("map"+f.name, "maps["+f.name+"]", signature, f.arity*mapUnroll, func() {
		ifAfter := func(body func()) { a.op("TESTQ", "R13", "R13"); a.unless("JEQ", body) }
		a.setTail("columns")
		a.alignFrame("R11")
		a.fetch("dst", "DI", "rows", "R12", "after", "R13")
		ifAfter(func() {
			for i := range 4 {
				a.broadcast(a.v(after+i), at("R13", 4*i))
			}
		})
		for i, o := range operands {
			a.fetch(o.name, o.pointer, o.name+"Step", o.step)
			a.op("IMULQ", number(a.lanes), o.step)
			a.op("TESTQ", o.step, o.step)
			a.unless("JNE", func() { a.spread(o, i) })
		}
		top, end := a.newLabel(), a.newLabel()
		a.place(top)
		a.sweep("columns", mapUnroll, func(vectors int, partial bool) {
			for vector := range vectors {
				registers := []string{a.v(results + vector), a.v(1), a.v(2)}
				for i, o := range operands {
					a.load(registers[i], at(o.pointer, vector*a.bytes()), partial)
				}
				f.emit(a, registers[0], registers[1], registers[2])
			}
			ifAfter(func() {
				for vector := range vectors {
					x := a.v(results + vector)
					a.mulAdd(x, a.v(after), a.v(after+1))
					a.apply("MAX", x, a.v(after+2), x)
					a.apply("MIN", x, a.v(after+3), x)
				}
			})
			for vector := range vectors {
				a.store(at("DI", vector*a.bytes()), results+vector, partial)
			}
			if !partial {
				for _, o := range operands {
					a.op("LEAQ", indexed(o.pointer, o.step, vectors, 0), o.pointer)
				}
				a.skip(vectors, "DI")
			}
		})
		a.op("DECQ", "R12")
		a.op("JEQ", end)
		a.op("ADDQ", a.arg("dstSkip"), "DI")
		for i, o := range operands {
			a.op("TESTQ", o.step, o.step)
			a.either("JNE", func() { a.op("ADDQ", a.arg(o.name+"Skip"), o.pointer) }, func() {
				a.op("CMPQ", a.arg(o.name+"Skip"), "$0")
				a.unless("JEQ", func() { a.advance(o.name, o.name+"Skip"); a.spread(o, i) })
			})
		}
		a.op("JMP", top)
		a.place(end)
	})
}

// spread serves an operand whose step is zero. Its one value for the row is
// copied over a few vectors of the frame, and read from there.
func (a *assembler) spread(o mapOperand, slot int) {
	a.fetch(o.name, o.pointer)
	a.broadcast(a.v(0), at(o.pointer, 0))
	a.op("LEAQ", at("R11", slot*mapUnroll*a.bytes()), o.pointer)
	for vector := range mapUnroll {
		a.move(at(o.pointer, vector*a.bytes()), a.v(0))
	}
}

// exp splits x into n ln 2 + r, and multiplies 2^n by the Taylor series of r.
// The limits make n reach the exponents of zero and infinity.
func (a *assembler) exp(x string) {
	const ln2High = 0.693359375 // has few enough bits that n times it is exact
	n, power := a.v(3), a.v(4)
	a.clamp(x, n, -88, 89)
	a.apply("MUL", n, x, a.constant(math.Log2E))
	a.splitPower(n, power)
	a.addProduct(x, n, a.constant(-ln2High))
	a.addProduct(x, n, a.constant(ln2High-math.Ln2))
	a.polynomial(n, x, 1.0/720, 1.0/120, 1.0/24, 1.0/6, 1.0/2, 1, 1)
	a.apply("MUL", x, n, power)
}

// logistic emits x = height / (1 + exp(slope * x)).
func (a *assembler) logistic(x, spare string, height, slope float64) {
	a.apply("MUL", x, x, a.constant(slope))
	a.exp(x)
	a.apply("ADD", x, x, a.constant(1))
	a.move(spare, a.constant(height))
	a.apply("DIV", x, spare, x)
}

// erf is x P(x²) / Q(x²), a minimax fit up to 4. Beyond that, erf is 1 in float32.
func (a *assembler) erf(x, square, above string) {
	below := a.v(5)
	a.clamp(x, below, -4, 4)
	a.apply("MUL", square, x, x)
	a.polynomial(above, square, 1.98678026e-06, 0.00028456733, 0.00388338789, 0.0531018786, 0.193546027, 1.12837911)
	a.polynomial(below, square, 3.74202282e-05, 0.00118558272, 0.0152073372, 0.115350403, 0.504858255, 1)
	a.apply("MUL", x, x, above)
	a.apply("DIV", x, x, below)
	a.clamp(x, below, -1, 1)
}

// clamp lets a NaN through.
func (a *assembler) clamp(x, spare string, low, high float64) {
	a.move(spare, a.constant(low))
	a.apply("MAX", x, spare, x)
	a.move(spare, a.constant(high))
	a.apply("MIN", x, spare, x)
}

// polynomial evaluates coefficients at x, the highest power first.
func (a *assembler) polynomial(dst, x string, coefficients ...float64) {
	a.move(dst, a.constant(coefficients[0]))
	for _, c := range coefficients[1:] {
		a.mulAdd(dst, x, a.constant(c))
	}
}
