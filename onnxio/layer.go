package onnxio

import (
	"slices"

	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxpb"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// A Layer is a node that multiplies its input by stored weights.
type Layer struct {
	Name string // the node's, or else its output's
	Kind string // Conv, ConvTranspose, Gemm or MatMul

	// Weight is a variable in the file's layout. Tied layers have the same one.
	Weight *graph.Node
	// Bias is a variable of Filters elements that no other layer has, added
	// straight to the product. It is nil where the file cannot hold one.
	Bias *graph.Node

	Filters, Groups int
	Channels, Taps  int // of each filter

	ReadsInput bool // no other layer comes before it
	Final      bool // no other layer comes after it

	weight, bias port
	element      onnxpb.Element
	shape        graph.Shape // of the weights as the node reads them
	canonical    *graph.Node // Weight, transposed into canonical order
}

// Layers lists the layers in the order of the graph. It needs no lowering, so
// it also serves models that fail [Model.Check].
func (m *Model) Layers() []*Layer { return slices.Clone(m.layers) }

// Canonical copies values laid out like Weight into [filter][channel][tap] order.
func (l *Layer) Canonical(stored []float32) []float32 {
	data := stored
	for _, n := range graph.Sorted(l.canonical) {
		if n.Op == graph.OpTranspose {
			data = transposed(data, n.Inputs[0].Shape, n.Axes)
		}
	}
	return distinctFrom(stored, data)
}

// Stored is the inverse of [Layer.Canonical].
func (l *Layer) Stored(canonical []float32) []float32 {
	data := canonical
	for _, n := range slices.Backward(graph.Sorted(l.canonical)) {
		if n.Op == graph.OpTranspose {
			data = transposed(data, n.Shape, graph.Inverse(n.Axes))
		}
	}
	return distinctFrom(canonical, data)
}

func distinctFrom(original, data []float32) []float32 {
	if &data[0] == &original[0] {
		return slices.Clone(data)
	}
	return data
}

func transposed(data []float32, shape graph.Shape, axes []int) []float32 {
	lengths, strides := graph.Permuted(shape, axes), graph.Permuted(shape.Strides(), axes)
	result := make([]float32, 0, len(data))
	var walk func(axis, offset int)
	walk = func(axis, offset int) {
		for i := range lengths[axis] {
			if at := offset + i*strides[axis]; axis == len(axes)-1 {
				result = append(result, data[at])
			} else {
				walk(axis+1, at)
			}
		}
	}
	walk(0, 0)
	return result
}

func (p port) isLayerWeight() bool { return p.layer != nil && p.layer.weight == p }

func (m *Model) findLayers() {
	live := m.upstreamOf(m.main.outputs)
	var products, operands []*wire
	for _, s := range m.steps {
		if len(s.outputs) != 1 || !live[s.outputs[0]] {
			continue
		}
		if s.layer = m.layerAt(s); s.layer != nil {
			m.layers = append(m.layers, s.layer)
			products, operands = append(products, s.outputs[0]), append(operands, s.operands()...)
		}
	}
	afterLayer, beforeLayer := m.downstreamOf(products), m.upstreamOf(operands)
	for _, l := range m.layers {
		l.ReadsInput = !slices.ContainsFunc(l.weight.operands(), func(w *wire) bool { return afterLayer[w] })
		l.Final = !beforeLayer[l.weight.outputs[0]]
		m.findBias(l)
	}
}

// layerAt returns nil if the step is not a layer.
func (m *Model) layerAt(s *step) *Layer {
	l := &Layer{Name: s.name, Kind: s.op, weight: port{s, 1}}
	switch s.op {
	case "Conv", "ConvTranspose":
	case "Gemm", "MatMul":
		if storedBehind(s.input(1), views) == nil {
			l.weight.index = 0
		}
	default:
		return nil
	}
	t := storedBehind(l.weight.wire(), views)
	if t == nil || s.input(1-l.weight.index) == nil {
		return nil
	}
	l.Weight = m.vary(t, graph.Parameter)
	if !m.measure(l) {
		return nil
	}
	return l
}

// measure fills in the layer's sizes, and reports whether its weights have a layer's shape.
func (m *Model) measure(l *Layer) bool {
	w, ok := m.peek(l.weight.wire())
	if !ok || w.Rank() < 2 || l.isConvolution() != (w.Rank() > 2) || !w.element.IsFloat() {
		return false
	}
	attributes := l.weight.attributes
	l.element, l.shape, l.canonical = w.element, w.Shape, w.Node
	l.Filters, l.Channels, l.Taps = w.Shape[0], w.Shape[1], w.Shape[2:].Size()
	l.Groups = int(max(1, attributes["group"].GetInt()))
	require(l.Filters%l.Groups == 0, "%v: weights %v do not make %d groups", l.weight.step, w.Shape, l.Groups)
	if l.filterAxis() == 1 {
		l.Filters, l.Channels = w.Shape[1]*l.Groups, w.Shape[0]/l.Groups
		l.canonical = graph.Transpose(graph.Reshape(w.Node, l.Groups, l.Channels, w.Shape[1], l.Taps), 0, 2, 1, 3)
	}
	return true
}

func (l *Layer) isConvolution() bool { return l.Kind == "Conv" || l.Kind == "ConvTranspose" }

// filterAxis is the axis of the weights, as the node reads them, that has the filters.
func (l *Layer) filterAxis() int {
	switch {
	case l.Kind == "Conv":
		return 0
	case l.weight.attributes[[]string{"transA", "transB"}[l.weight.index]].GetInt() != 0:
		return 1 - l.weight.index
	}
	return l.weight.index
}

// biasShape is the shortest that adds one element to each filter's output when
// the given port reads it.
func (l *Layer) biasShape(p port) graph.Shape {
	trailing := 1 - l.weight.index
	if l.isConvolution() && p.op == "Add" {
		trailing = len(l.shape) - 2
	}
	return append(graph.Shape{l.Filters}, slices.Repeat([]int{1}, trailing)...)
}

func (m *Model) findBias(l *Layer) {
	s := l.weight.step
	own := port{s, 2}
	beta := s.attributes["beta"]
	addsPlainly := s.op != "MatMul" && (beta == nil || beta.GetFloat() == 1)
	if !isBlank(own.wire()) {
		if addsPlainly {
			m.adoptBias(l, own)
		}
		return
	}
	if next, ok := s.outputs[0].soleReader(); ok && next.op == "Add" && len(next.inputs) == 2 && next.layer == nil {
		m.adoptBias(l, port{next.step, 1 - next.index})
	}
	if l.Bias == nil && addsPlainly && !s.inFunction {
		zeros := m.attach(own, l.Name+".bias", l.element, make([]float32, l.Filters), l.biasShape(own)...)
		l.Bias, l.bias = m.vary(zeros, graph.AbsentBias), own
	}
}

// adoptBias makes what a port reads the layer's bias, if it can be that.
func (m *Model) adoptBias(l *Layer, p port) {
	if t := storedBehind(p.wire(), views); t == nil || t.Size() != l.Filters {
		return
	}
	seen, ok := m.peek(p.wire())
	if !ok {
		return
	}
	want := l.biasShape(p)
	if l.Filters > 1 && (seen.Rank() < len(want) || !seen.Shape[seen.Rank()-len(want):].Equal(want)) {
		return
	}
	if t := m.own(p); t != nil {
		l.Bias, l.bias, p.layer = m.vary(t, graph.Parameter), p, l
	}
}
