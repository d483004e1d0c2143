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
	{"Sqrt", 1, func(a *assembler, x, _, _ string) { a.op("VSQRTPS", x, x) }},
	{"Exp", 1, func(a *assembler, x, _, _ string) { a.exp(x) }},
	{"Sigmoid", 1, func(a *assembler, x, y, _ string) { a.logistic(x, y, 1, -1) }},
	{"Tanh", 1, func(a *assembler, x, y, _ string) { a.logistic(x, y, 2, -2); a.apply("SUB", x, x, a.constant(1)) }},
	{"Erf", 1, (*assembler).erf},
}

func binary(op string) func(a *assembler, x, y, z string) {
	return func(a *assembler, x, y, _ string) { a.apply(op, x, x, y) }
}

// maps emits the elementwise kernels. An operand whose step is zero has one
// value per row, which is spread over a few vectors in the frame and read there.
func (a *assembler) maps() {
	const signature = "dst *float32, dstRow int, x *float32, xRow, xStep int, y *float32, yRow, yStep int, z *float32, zRow, zStep, rows, columns int"
	all := []struct{ name, pointer, step string }{{"x", "SI", "R8"}, {"y", "BX", "R9"}, {"z", "DX", "R10"}}
	for _, f := range formulas {
		operands := all[:f.arity]
		a.function("map"+f.name, "maps["+f.name+"]", signature, f.arity*mapUnroll, func() {
			a.setTail("columns")
			a.alignFrame("R11")
			a.fetch("rows", "R12")
			for _, o := range operands {
				a.fetch(o.name+"Step", o.step)
				a.op("IMULQ", number(a.lanes), o.step)
			}
			a.while("R12", 1, func() {
				a.fetch("dst", "DI")
				a.advance("dst", "dstRow")
				for i, o := range operands {
					a.fetch(o.name, o.pointer)
					a.advance(o.name, o.name+"Row")
					a.op("TESTQ", o.step, o.step)
					a.unless("JNE", func() {
						a.broadcast(a.v(0), at(o.pointer, 0))
						a.op("LEAQ", at("R11", i*mapUnroll*a.bytes()), o.pointer)
						for vector := range mapUnroll {
							a.move(at(o.pointer, vector*a.bytes()), a.v(0))
						}
					})
				}
				a.sweep("columns", mapUnroll, func(vectors int, partial bool) {
					for vector := range vectors {
						for i, o := range operands {
							a.load(a.v(i), at(o.pointer, vector*a.bytes()), partial)
						}
						f.emit(a, a.v(0), a.v(1), a.v(2))
						a.store(at("DI", vector*a.bytes()), 0, partial)
					}
					for _, o := range operands {
						a.op("LEAQ", indexed(o.pointer, o.step, vectors, 0), o.pointer)
					}
					a.skip(vectors, "DI")
				})
			})
		})
	}
}

// exp splits x into n ln 2 + r, and multiplies 2^n by the Taylor series of r.
// The limits make n reach the exponents of zero and infinity.
func (a *assembler) exp(x string) {
	const ln2High = 0.693359375 // has few enough bits that n times it is exact
	n, power := a.v(3), a.v(4)
	a.move(n, a.constant(-88))
	a.apply("MAX", x, n, x)
	a.move(n, a.constant(89))
	a.apply("MIN", x, n, x)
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

// erf is formula 7.1.26 of Abramowitz and Stegun, good to 1.5e-7.
func (a *assembler) erf(x, sign, t string) {
	series := a.v(5)
	a.apply("AND", sign, x, a.lanesOf("0x80000000"))
	a.apply("XOR", x, x, sign)
	a.polynomial(t, x, 0.3275911, 1)
	a.move(series, a.constant(1))
	a.apply("DIV", t, series, t)
	a.polynomial(series, t, -1.061405429, 1.453152027, -1.421413741, 0.284496736, -0.254829592, 0)
	a.apply("MUL", x, x, x)
	a.apply("XOR", x, x, a.lanesOf("0x80000000"))
	a.exp(x)
	a.mulAdd(x, series, a.constant(1))
	a.apply("XOR", x, x, sign)
}

// polynomial evaluates coefficients at x, the highest power first.
func (a *assembler) polynomial(dst, x string, coefficients ...float64) {
	a.move(dst, a.constant(coefficients[0]))
	for _, c := range coefficients[1:] {
		a.mulAdd(dst, x, a.constant(c))
	}
}
