package cpu

import (
	"github.com/onnx-gwp/onnx-gwp/runtime/cpu/kernels/winograd"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// filtersLast turns the graph's order of weight axes into the dialect's.
var filtersLast = []int{2, 3, 1, 0}

func (t target) lowerConv(n *graph.Node) *graph.Node {
	x, weight := n.Inputs[0], n.Inputs[1]
	if t.suitsSparse(n, weight) {
		return as(opSparse, n)
	}
	weight = t.merging(x.Shape[3], weight.Shape).merge(weight)
	return t.convolution(x, graph.Transpose(weight, filtersLast...), n.Window, n.Shape)
}

// convolution picks the algorithm for weights in the dialect's order.
func (t target) convolution(x, weight *graph.Node, w graph.Window, shape graph.Shape) *graph.Node {
	n := &graph.Node{Op: graph.OpConv, Inputs: []*graph.Node{x, weight}, Shape: shape, Window: w}
	switch g := newGeometry(x.Shape, shape, weight.Shape[2], w); {
	case g.isPointwise():
		return graph.Reshape(graph.MatMul(matrix(x), matrix(weight)), shape...)
	case t.suitsStencil(g):
		n.Op = opStencil
	case g.suitsWinograd():
		n.Op = opWinograd
		n.Inputs[1] = &graph.Node{Op: opWinogradWeights, Inputs: []*graph.Node{weight}, Shape: winogradWeightShape(g)}
	}
	return n
}

// matrix folds all axes but the last into one.
func matrix(n *graph.Node) *graph.Node {
	columns := n.Shape[n.Rank()-1]
	return graph.Reshape(n, n.Size()/columns, columns)
}

func (t target) lowerConvWeightGradient(n *graph.Node) *graph.Node {
	x, g := n.Inputs[0], n.Inputs[1]
	merging := t.merging(x.Shape[3], n.Shape)
	channels := n.Shape[1] * merging.factor
	gradient := &graph.Node{Op: n.Op, Inputs: n.Inputs, Shape: graph.Permuted(n.Shape.With(1, channels), filtersLast), Window: n.Window}
	switch geometry := newGeometry(x.Shape, g.Shape, channels, n.Window); {
	case geometry.isPointwise():
		return merging.separate(graph.MatMul(graph.T(matrix(g)), matrix(x)))
	case t.suitsStencil(geometry):
		gradient.Op = opStencilGradient
	case geometry.suitsWinograd():
		gradient.Op = opWinogradGradient
	}
	return merging.separate(graph.Transpose(gradient, graph.Inverse(filtersLast)...))
}

// lowerConvTranspose makes a plain convolution of each phase: the pixels whose
// positions leave the same remainders by the stride, and so meet the same taps.
func (t target) lowerConvTranspose(n *graph.Node) *graph.Node {
	g, weight, w := n.Inputs[0], n.Inputs[1], n.Window
	weight = t.merging(n.Shape[3], weight.Shape).merge(weight)
	groups := n.Shape[3] / weight.Shape[1]
	weight = graph.Reshape(weight, groups, weight.Shape[0]/groups, weight.Shape[1], w.Taps())
	weight = &graph.Node{Op: graph.OpReshape, Inputs: []*graph.Node{graph.Transpose(weight, 3, 1, 0, 2)},
		Shape: graph.Shape{w.Kernel[0], w.Kernel[1], weight.Shape[1], n.Shape[3]}}

	sum := graph.Broadcast(graph.Scalar(0), n.Shape...)
	for _, y := range phases(w, 0, n.Shape[1]) {
		for _, x := range phases(w, 1, n.Shape[2]) {
			taps := weight
			if w.Taps() > 1 {
				taps = &graph.Node{Op: graph.OpSlice, Inputs: []*graph.Node{weight}, Shape: graph.Shape{y.taps, x.taps, weight.Shape[2], weight.Shape[3]},
					Start: []int{y.lastTap, x.lastTap, 0, 0}, Step: []int{-y.tapStep, -x.tapStep, 1, 1}}
			}
			window := graph.Window{Kernel: [2]int{y.taps, x.taps}, Stride: [2]int{1, 1},
				Dilation: [2]int{y.dilation, x.dilation}, Before: [2]int{y.before, x.before}}
			part := t.convolution(g, taps, window, graph.Shape{n.Shape[0], y.pixels, x.pixels, n.Shape[3]})
			sum = graph.Add(sum, graph.Embed(part, []int{0, y.first, x.first, 0}, []int{1, w.Stride[0], w.Stride[1], 1}, n.Shape))
		}
	}
	return sum
}

// A phase is the pixels of one axis from first on, a stride apart, and the
// convolution that gives them. Its taps run backwards from lastTap.
type phase struct {
	first, pixels          int
	lastTap, taps, tapStep int
	dilation, before       int
}

func phases(w graph.Window, axis, length int) (all []phase) {
	stride, dilation := w.Stride[axis], w.Dilation[axis]
	for first := range min(stride, length) {
		p := phase{first: first, pixels: ceilDiv(length-first, stride), tapStep: 1, dilation: 1}
		for tap := range w.Kernel[axis] {
			if shift := tap*dilation - first - w.Before[axis]; shift%stride == 0 {
				if p.taps > 0 {
					p.tapStep, p.dilation = tap-p.lastTap, shift/stride-p.before
				}
				p.taps, p.lastTap, p.before = p.taps+1, tap, shift/stride
			}
		}
		if p.taps > 0 {
			all = append(all, p)
		}
	}
	return all
}

// A merging joins groups that are too narrow to fill a vector tile into fewer
// and wider ones, whose weights are block-diagonal.
type merging struct {
	factor int
	weight graph.Shape
	blocks *graph.Node // 1 where a merged weight is a real one
}

func (t target) merging(channels int, weight graph.Shape) merging {
	groups := channels / weight[1]
	filters := weight[0] / groups
	m := merging{factor: 1, weight: weight}
	if depthwise := weight[1] == 1 && filters == 1; depthwise {
		return m
	}
	width := 2 * t.Lanes
	if filters == weight[1] && t.Lanes%filters == 0 && channels%t.Lanes == 0 {
		width = t.Lanes // for a stencil
	}
	for m.factor < groups && (m.factor*filters < width || groups%m.factor != 0) {
		m.factor++
	}
	blocks := make([]float32, weight[0]*m.factor)
	for filter := range weight[0] {
		blocks[filter*m.factor+filter/filters%m.factor] = 1
	}
	m.blocks = graph.Constant(blocks, weight[0], m.factor, 1)
	return m
}

func (m merging) merge(weight *graph.Node) *graph.Node {
	if m.factor == 1 {
		return weight
	}
	merged := graph.Mul(graph.Reshape(weight, m.weight[0], 1, m.weight[1:].Size()), m.blocks)
	return graph.Reshape(merged, m.weight.With(1, m.weight[1]*m.factor)...)
}

// separate takes the gradient of the real weights from that of the merged ones.
func (m merging) separate(gradient *graph.Node) *graph.Node {
	if m.factor > 1 {
		gradient = graph.Sum(graph.Mul(graph.Reshape(gradient, m.weight[0], m.factor, m.weight[1:].Size()), m.blocks), 1)
	}
	return graph.Reshape(gradient, m.weight...)
}

func (g geometry) isPointwise() bool {
	return g.Taps() == 1 && g.groups == 1 && g.Stride == [2]int{1, 1} && g.Before == [2]int{} && g.in == g.out
}

// suitsStencil reports whether each group is one channel, or one of several vectors.
func (t target) suitsStencil(g geometry) bool {
	return g.channels == g.filters && (g.channels == g.groups || g.groups > 1 && g.channels == g.groups*t.Lanes)
}

// Costs are in multiply-adds per pair of channels.
const (
	transformCost = 12 // of one element, into Winograd's form or out of it
	weightCost    = 16 // of bringing one from memory
)

func (g geometry) suitsWinograd() bool {
	return g.Kernel == [2]int{winograd.Kernel, winograd.Kernel} && g.Stride == [2]int{1, 1} && g.Dilation == [2]int{1, 1} &&
		g.winogradCost() < g.directCost()
}

func (g geometry) directCost() int { return g.Taps() * (g.pixels()*9/8 + weightCost) }

func (g geometry) winogradCost() int {
	tiles := g.tiles()
	transforms := tiles*transformCost*g.groups/g.channels + tiles*transformCost*g.groups/g.filters
	return winograd.Planes * (tiles + transforms + weightCost)
}
