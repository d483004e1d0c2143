package main

import (
	"math"
	"slices"

	"github.com/onnx-gwp/onnx-gwp/runtime/cpu/kernels/winograd"
)

// transforms emits dst = T src Tᵀ for each of Winograd's matrices, on vectors of channels.
func (a *assembler) transforms() {
	const signature = "dst *float32, dstOffset, dstRow, dstColumn int, dstValid uint64, src *float32, srcOffset, srcRow, srcColumn int, srcValid uint64, channels int"
	for _, transform := range winograd.Transforms {
		matrix := transform.Matrix()
		out, in := len(matrix), len(matrix[0])
		a.function("transform"+transform.String(), "transforms["+number(int(transform))[1:]+"]", signature, out*in, func() {
			halfway := func(row, column int) string { return at("R14", (row*in+column)*a.bytes()) }
			a.setTail("channels")
			a.alignFrame("R14")
			a.fetch("dst", "DI", "dstRow", "R8", "dstColumn", "R9", "dstValid", "R12")
			a.fetch("src", "SI", "srcRow", "R10", "srcColumn", "R11", "srcValid", "R13")
			a.op("ADDQ", a.arg("dstOffset"), "DI")
			a.op("ADDQ", a.arg("srcOffset"), "SI")
			a.sweep("channels", 1, func(_ int, partial bool) {
				a.walk("SI", "R11", "R10", in, in, func(column, row int, src string) {
					a.ifValid(transform.ReadsImage(), "R13", row, column,
						func() { a.zero(a.v(row)) }, func() { a.load(a.v(row), src, partial) })
					if row == in-1 {
						for i, result := range a.multiply(matrix) {
							a.move(halfway(i, column), a.v(result))
						}
					}
				})
				var results []int
				a.walk("DI", "R8", "R9", out, out, func(row, column int, dst string) {
					if column == 0 {
						for i := range in {
							a.move(a.v(i), halfway(row, i))
						}
						results = a.multiply(matrix)
					}
					a.ifValid(transform == winograd.Output, "R12", row, column,
						func() {}, func() { a.store(dst, results[column], partial) })
				})
				a.skip(1, "SI", "DI")
			})
		})
	}
}

// walk visits a grid of addresses from base, in the outer and inner strides.
func (a *assembler) walk(base, outerStride, innerStride string, outer, inner int, visit func(i, j int, address string)) {
	a.op("MOVQ", base, "BX")
	for i := range outer {
		for j := range inner {
			if j == 3 {
				a.op("LEAQ", indexed("BX", innerStride, 2, 0), "DX")
				a.op("ADDQ", innerStride, "DX")
			}
			visit(i, j, indexed([]string{"BX", "DX"}[j/3], innerStride, j%3, 0))
		}
		a.op("ADDQ", outerStride, "BX")
	}
}

// ifValid guards an access by one bit of a mask, if the patch may hang off its image.
func (a *assembler) ifValid(guarded bool, mask string, row, column int, before, access func()) {
	if !guarded {
		access()
		return
	}
	before()
	a.op("BTQ", number(8*row+column), mask)
	a.unless("JCC", access)
}

// multiply applies a matrix to the first registers, and returns those of the
// result. The points come in pairs ±p, so that either rows or columns pair up
// as the sum and difference of two terms, which are computed once.
func (a *assembler) multiply(matrix [][]float64) (results []int) {
	const first, odd = 6, 12
	matrix = a.pairColumns(matrix, odd)
	for i := 0; i < len(matrix); i++ {
		results = append(results, first+i)
		if i+1 == len(matrix) || !mirrored(matrix[i], matrix[i+1]) {
			a.combine(a.v(first+i), matrix[i])
			continue
		}
		a.combine(a.v(first+i), blend(matrix[i], matrix[i+1], 1))
		a.combine(a.v(odd), blend(matrix[i], matrix[i+1], -1))
		a.apply("SUB", a.v(first+i+1), a.v(first+i), a.v(odd))
		a.apply("ADD", a.v(first+i), a.v(first+i), a.v(odd))
		i++
		results = append(results, first+i)
	}
	return results
}

// pairColumns replaces the inputs of mirrored columns by their sum and
// difference, and returns the matrix that applies to those.
func (a *assembler) pairColumns(matrix [][]float64, spare int) [][]float64 {
	columns := winograd.Transposed(matrix)
	for j := 0; j+1 < len(columns); j++ {
		if mirrored(columns[j], columns[j+1]) {
			a.apply("ADD", a.v(spare), a.v(j), a.v(j+1))
			a.apply("SUB", a.v(j+1), a.v(j), a.v(j+1))
			a.move(a.v(j), a.v(spare))
			columns[j], columns[j+1] = blend(columns[j], columns[j+1], 1), blend(columns[j], columns[j+1], -1)
			j++
		}
	}
	return winograd.Transposed(columns)
}

// mirrored reports whether two vectors differ only in signs.
func mirrored(u, v []float64) bool {
	return slices.EqualFunc(u, v, func(x, y float64) bool { return math.Abs(x) == math.Abs(y) })
}

// blend is (u + sign*v) / 2.
func blend(u, v []float64, sign float64) []float64 {
	mean := make([]float64, len(u))
	for i := range u {
		mean[i] = (u[i] + sign*v[i]) / 2
	}
	return mean
}

// combine sets dst to a weighted sum of the first registers.
func (a *assembler) combine(dst string, weights []float64) {
	start := slices.Index(weights, 1)
	if start >= 0 {
		a.move(dst, a.v(start))
	} else {
		start = slices.IndexFunc(weights, func(w float64) bool { return w != 0 })
		a.apply("MUL", dst, a.v(start), a.constant(weights[start]))
	}
	for i, w := range weights {
		switch {
		case i == start || w == 0:
		case w == 1:
			a.apply("ADD", dst, dst, a.v(i))
		default:
			a.addProduct(dst, a.v(i), a.constant(w))
		}
	}
}
