package main

import "fmt"

const sparseVectors = 14

// sparseProducts emits the product of a sparse matrix and a panel, for each width.
// A row is two half-words: where its sums are, and how many terms it has. A term
// is two as well: where its part of the panel is, and its weight.
func (a *assembler) sparseProducts() {
	const signature = "sums, panel *float32, rows *sparseRow, count int, terms *Term, accumulate int"
	for vectors := 1; vectors <= sparseVectors; vectors++ {
		a.function(fmt.Sprint("sparse", vectors), fmt.Sprintf("sparse[%d]", vectors-1), signature, 0, func() {
			weight := a.v(sparseVectors)
			eachSum := func(pointer string, visit func(sum, address string)) {
				for i := range vectors {
					visit(a.v(i), at(pointer, i*a.bytes()))
				}
			}
			a.fetch("sums", "R8", "panel", "R9", "rows", "R10", "count", "R11", "terms", "BX", "accumulate", "R12")
			a.while("R11", 1, func() {
				a.op("MOVLQZX", at("R10", 0), "DI")
				a.op("MOVLQZX", at("R10", 4), remaining)
				a.op("ADDQ", "$8", "R10")
				a.op("ADDQ", "R8", "DI")
				a.op("TESTQ", "R12", "R12")
				a.either("JEQ", func() { eachSum("DI", func(sum, _ string) { a.zero(sum) }) }, func() { eachSum("DI", a.move) })
				a.while(remaining, 1, func() {
					a.op("MOVLQZX", at("BX", 0), "SI")
					a.broadcast(weight, at("BX", 4))
					a.op("ADDQ", "$8", "BX")
					a.op("ADDQ", "R9", "SI")
					eachSum("SI", func(sum, x string) { a.addProduct(sum, weight, x) })
				})
				eachSum("DI", func(sum, address string) { a.move(address, sum) })
			})
		})
	}
}
