package onnxio

import (
	"slices"

	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxpb"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// WithBottleneck returns the model with a fully connected layer, perhaps a batch
// normalisation, and a ReLU before its head. The weights of both layers are zeros.
// m must not be used afterwards.
func (m *Model) WithBottleneck(head *Layer, width int, normalise bool) (_ *Model, err error) {
	if err := try(func() { m.insertBottleneck(head, width, normalise) }); err != nil {
		m.blame(&err)
		return nil, err
	}
	return m.reloaded()
}

func (m *Model) insertBottleneck(head *Layer, width int, normalise bool) {
	s, g := head.weight.step, m.file.Graph
	require(!head.isConvolution() && head.weight.index == 1 && s.attributes["transA"].GetInt() == 0 && slices.Contains(g.Nodes, s.node),
		"a bottleneck needs a head that is a plain Gemm or MatMul, and %v is not", s)
	stored := func(name string, value float32, shape ...int) string {
		t := &tensor{name: m.freshName("bottleneck." + name)}
		t.Tensor = onnxpb.NewTensor(t.name, head.element, slices.Repeat([]float32{value}, graph.Shape(shape).Size()), shape...)
		m.addInitializer(t, new(edits))
		return t.name
	}
	chain := func(op string, others ...string) {
		name := m.freshName("bottleneck." + op)
		node := &onnxpb.Node{Op: &op, Name: &name, Inputs: append([]string{s.node.Inputs[0]}, others...), Outputs: []string{name}}
		g.Nodes, s.node.Inputs[0] = slices.Insert(g.Nodes, slices.Index(g.Nodes, s.node), node), name
	}
	m.replaceInput(head.weight, head.element, make([]float32, width*head.Filters), head.shape.With(1-head.filterAxis(), width))
	chain("MatMul", stored("weight", 0, head.Channels, width))
	chain("Add", stored("bias", 0, width))
	if normalise {
		chain("BatchNormalization", stored("scale", 1, width), stored("shift", 0, width), stored("mean", 0, width), stored("variance", 1, width))
	}
	chain("Relu")
}
