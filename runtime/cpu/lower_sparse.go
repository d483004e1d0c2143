package cpu

import (
	"github.com/onnx-gwp/onnx-gwp/runtime/cpu/kernels"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

var pointwise = graph.Window{Kernel: [2]int{1, 1}, Stride: [2]int{1, 1}, Dilation: [2]int{1, 1}}

// lowerMatMul makes a sparse convolution of a product that is faster as one.
func (t target) lowerMatMul(n *graph.Node) *graph.Node {
	x, b := n.Inputs[0], n.Inputs[1]
	if n.Rank() != 2 {
		return n
	}
	rows, depth, filters := n.Shape[0], b.Shape[0], n.Shape[1]
	conv := &graph.Node{Op: opSparse, Inputs: []*graph.Node{graph.Reshape(x, 1, rows, 1, depth), nil}, Shape: graph.Shape{1, rows, 1, filters}, Window: pointwise}
	stored := b
	if b.Op == graph.OpTranspose {
		stored = b.Inputs[0]
	}
	if !t.suitsSparse(conv, stored) {
		return n
	}
	weights := stored.Source().Data
	if stored == b {
		weights = make([]float32, b.Size())
		t.Copy(filters, depth, kernels.Rows(weights, depth), kernels.Rows(stored.Source().Data, filters).T())
	}
	conv.Inputs[1] = graph.Constant(weights, filters, depth, 1, 1)
	return graph.Reshape(conv, n.Shape...)
}

// suitsSparse reports whether a convolution with these weights, in any order, is
// faster without their zeros.
func (t target) suitsSparse(conv, weights *graph.Node) bool {
	x, source := conv.Inputs[0].Shape, weights.Source()
	if source.Op != graph.OpConstant || weights.Size() != x[3]*conv.Shape[3]*conv.Window.Taps() {
		return false
	}
	g := newGeometry(x, conv.Shape, x[3], conv.Window)
	dense := g.directCost()
	if g.suitsWinograd() {
		dense = g.winogradCost()
	}
	terms := 0
	for _, w := range source.Data {
		if w != 0 {
			terms++
		}
	}
	// The costs are rough, so a close call stays dense, and so does a layer that keeps about half its weights.
	return terms < weights.Size()*45/100 && newTiling(t.Set, g).cost(terms) < dense*g.channels*g.filters*8/10
}

// cost is in the multiply-adds of a dense product. The figures were fitted on Zen 3.
func (t tiling) cost(terms int) int {
	const (
		termCost   = 12 // of finding a weight's part of the panel, for one tile
		packCost   = 16 // of an element of a panel
		unpackCost = 14 // of a sum, into the result
		carryCost  = 3  // of a sum, from one panel to the next
		callCost   = 16 // in channels, of transposing a line however few it has
	)
	tiles := t.count()
	pixels := t.batch * t.columns.count * t.out[0] * t.lanes
	// Fewer vectors than this wait for each other.
	multiplied := max(pixels, tiles*8*t.lanes)
	multiplying := terms * (multiplied*5/4 + tiles*termCost + 2*weightCost)
	packing := tiles * (t.channels + t.panels.count*callCost) * t.channelFloats() * packCost
	return multiplying + packing + pixels*(t.filters+callCost)*(unpackCost+t.panels.count*carryCost)
}
