package onnxio

import (
	"slices"
	"strings"

	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// A term is an operand of Einsum, with a label for each of its axes.
type term struct {
	*graph.Node
	labels string
}

// ellipsisLabels stand for the axes that "..." covers, counted from the end.
const ellipsisLabels = "0123456789!#$%&*"

func einsum(c *call) *graph.Node {
	left, result, explicit := strings.Cut(strings.ReplaceAll(c.text("equation", ""), " ", ""), "->")
	subscripts := strings.Split(left, ",")
	require(len(subscripts) == len(c.arguments), "its equation does not suit %d inputs", len(c.arguments))
	terms, all, widest := make([]term, len(subscripts)), "", ""
	for i, labels := range subscripts {
		if covered := c.in(i).Rank() - len(labels) + len("..."); strings.Contains(labels, "...") && covered >= 0 {
			ellipsis := ellipsisLabels[len(ellipsisLabels)-covered:]
			if labels = strings.Replace(labels, "...", ellipsis, 1); covered > len(widest) {
				widest = ellipsis
			}
		}
		require(len(labels) == c.in(i).Rank(), "the subscripts %q do not suit the shape %v", subscripts[i], c.in(i).Shape)
		require(unique(labels) == labels, "the repeated subscripts of %q are not supported", subscripts[i])
		terms[i], all = term{c.in(i), labels}, all+labels
	}
	if !explicit {
		once := []byte(keep(unique(all), func(label string) bool { return strings.Count(all, label) == 1 }))
		slices.Sort(once)
		result = "..." + without(string(once), widest)
	}
	result = strings.Replace(result, "...", widest, 1)
	require(without(result, all) == "" && unique(result) == result, "its equation has the invalid result %q", result)

	product := terms[0]
	for i, next := range terms[1:] {
		needed := result
		for _, later := range terms[2+i:] {
			needed += later.labels
		}
		product = contract(product, next, needed)
	}
	return product.arranged(result)
}

// contract multiplies two terms, and sums over the labels that are not needed.
func contract(a, b term, needed string) term {
	shared := within(a.labels, b.labels)
	batch, summed := within(shared, needed), without(shared, needed)
	rows, columns := within(without(a.labels, shared), needed), within(without(b.labels, shared), needed)
	matrices := func(t term, first, second string) *graph.Node {
		shape := slices.Concat(t.lengths(batch), []int{t.lengths(first).Size(), t.lengths(second).Size()})
		return graph.Reshape(t.arranged(batch+first+second), shape...)
	}
	y := graph.MatMul(matrices(a, rows, summed), matrices(b, summed, columns))
	shape := slices.Concat(y.Shape[:len(batch)], a.lengths(rows), b.lengths(columns))
	checkShape(shape)
	return term{graph.Reshape(y, shape...), batch + rows + columns}
}

func (t term) axes(labels string) []int {
	axes := make([]int, len(labels))
	for i := range axes {
		axes[i] = strings.IndexByte(t.labels, labels[i])
	}
	return axes
}

func (t term) lengths(labels string) graph.Shape { return graph.Permuted(t.Shape, t.axes(labels)) }

// arranged has the given axes in their order, and is summed over the others.
func (t term) arranged(labels string) *graph.Node {
	others := without(t.labels, labels)
	sum := graph.Sum(t.Node, t.axes(others)...)
	return graph.Reshape(graph.Transpose(sum, t.axes(labels+others)...), t.lengths(labels)...)
}

func keep(labels string, wanted func(label string) bool) (kept string) {
	for i := range len(labels) {
		if wanted(labels[i : i+1]) {
			kept += labels[i : i+1]
		}
	}
	return kept
}

func within(labels, set string) string {
	return keep(labels, func(label string) bool { return strings.Contains(set, label) })
}

func without(labels, set string) string {
	return keep(labels, func(label string) bool { return !strings.Contains(set, label) })
}

func unique(labels string) (once string) {
	for i := range len(labels) {
		once += without(labels[i:i+1], once)
	}
	return once
}
