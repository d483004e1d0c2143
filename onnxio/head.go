package onnxio

import (
	"slices"

	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxpb"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// ReplaceHead gives a final Gemm, MatMul or Conv layer one filter for each class,
// with weights and a bias of zeros. It updates head in place: its Weight and Bias
// are new variables, so networks lowered earlier are out of date. After an error
// the model is unchanged.
func (m *Model) ReplaceHead(head *Layer, classes int) (err error) {
	defer m.blame(&err)
	defer graph.Catch(&err)
	require(slices.Contains(m.layers, head) && head.Final, "the head must be one of the model's final layers")
	s := head.weight.step
	require(classes > 0, "a head cannot have %d classes", classes)
	require(head.Kind != "ConvTranspose" && head.Groups == 1, "%v cannot be a head, as it is transposed or has groups", s)
	shape := head.shape.With(head.filterAxis(), classes)
	checkShape(shape)
	after := m.downstreamOf(s.outputs)
	counts := m.classCounts(head, after)

	for _, p := range counts {
		t := p.wire().stored
		lengths := onnxpb.Decode[float32](t.Tensor)
		lengths[lastIndex(lengths, float32(head.Filters))] = float32(classes)
		m.replaceInput(p, t.Type(), lengths, t.Shape())
	}
	for i, output := range m.file.Graph.Outputs {
		if axis := classAxis(describe([]*onnxpb.Value{output})[0].Dims, head); axis >= 0 && after[m.main.outputs[i]] {
			output.Shape().Dims[axis].Length = new(int64(classes))
		}
	}
	for w := range after {
		m.file.Graph.ValueInfo = withoutValue(m.file.Graph.ValueInfo, w.name)
	}

	zeros := func(p port, shape graph.Shape) *graph.Node {
		return m.vary(m.replaceInput(p, head.element, make([]float32, shape.Size()), shape), graph.Parameter)
	}
	head.Weight = zeros(head.weight, shape)
	m.measure(head)
	if head.Bias == nil {
		head.bias = m.makeRoomForBias(head)
	}
	head.Bias = zeros(head.bias, head.biasShape(head.bias))
	return nil
}

// classCounts finds the stored shapes after the head that spell out its number of
// filters. It fails on anything else there that depends on that number.
func (m *Model) classCounts(head *Layer, after map[*wire]bool) (counts []port) {
	for _, s := range m.steps {
		if len(s.outputs) == 0 || !after[s.outputs[0]] {
			continue
		}
		require(!s.inFunction && s.outputs[0].block == m.main, "the head cannot be replaced, as %v lies in a function or subgraph", s)
		for _, w := range s.inputs {
			t := storedBehind(w, views)
			require(s.layer == head || t == nil || t.Size() == 1, "the head cannot be replaced, as %v has weights for its classes", s)
		}
		if s.op != "Reshape" || s.input(1) == nil {
			continue
		}
		parts := []port{{s, 1}}
		if join := s.input(1).source; join != nil && join.op == "Concat" && isSole(s.input(1)) {
			parts = nil
			for i := range join.inputs {
				parts = append(parts, port{join, i})
			}
		}
		adapts := false
		for _, p := range parts {
			w := p.wire()
			if w == nil || w.stored == nil || w.stored.Type() != onnxpb.Int64 {
				adapts = true
				continue
			}
			lengths := onnxpb.Decode[int](w.stored.Tensor)
			if slices.Contains(lengths, head.Filters) {
				counts = append(counts, p)
			}
			adapts = adapts || slices.ContainsFunc(lengths, func(n int) bool { return n == head.Filters || n <= 0 })
		}
		require(adapts, "the head cannot be replaced, as %v splits its classes", s)
	}
	return counts
}

func isSole(w *wire) bool {
	_, sole := w.soleReader()
	return sole
}

// classAxis is the axis of an output that has the head's filters, or -1.
func classAxis(dims []int, head *Layer) int {
	if head.isConvolution() && len(dims) > 1 && dims[1] == head.Filters {
		return 1
	}
	return lastIndex(dims, head.Filters)
}

func lastIndex[T comparable](list []T, wanted T) int {
	for i, x := range slices.Backward(list) {
		if x == wanted {
			return i
		}
	}
	return -1
}

// makeRoomForBias returns a port whose value is added plainly to the head's product.
func (m *Model) makeRoomForBias(head *Layer) port {
	s := head.weight.step
	if s.op != "MatMul" {
		delete(s.attributes, "beta")
		s.node.Attributes = slices.DeleteFunc(s.node.Attributes, func(a *onnxpb.Attribute) bool { return a.GetName() == "beta" })
		return port{s, 2}
	}
	sum, product := s.outputs[0], &wire{name: m.freshName(s.name + ".product"), block: m.main, source: s}
	node := &onnxpb.Node{Op: new("Add"), Name: new(m.freshName(s.name + ".add")), Inputs: []string{product.name}, Outputs: s.node.Outputs}
	addition := &step{node: node, op: "Add", name: node.GetName(), opset: s.opset, outputs: s.outputs, layer: head}
	port{addition, 0}.connect(product)
	sum.source, s.outputs, s.node.Outputs = addition, []*wire{product}, []string{product.name}
	m.steps = slices.Insert(m.steps, slices.Index(m.steps, s)+1, addition)
	m.file.Graph.Nodes = slices.Insert(m.file.Graph.Nodes, slices.Index(m.file.Graph.Nodes, s.node)+1, node)
	return port{addition, 1}
}

// replaceInput makes a port read a new initializer, in the file too. That takes
// the old one's name, unless something else still reads it.
func (m *Model) replaceInput(p port, element onnxpb.Element, data []float32, shape graph.Shape) *tensor {
	name := p.name + ".bias"
	if w := p.wire(); w != nil {
		name = w.name
		if w.stored != nil && w.stored.home == p { // The file never had it.
			m.variables = slices.DeleteFunc(m.variables, func(t *tensor) bool { return t == w.stored })
			delete(m.names, name)
		}
	}
	if p.index < len(p.node.Inputs) {
		old := p.node.Inputs[p.index]
		p.node.Inputs[p.index] = ""
		m.dropIfUnread(old)
	}
	t := m.attach(p, name, element, data, shape...)
	m.addToFile(t, new(edits))
	t.home = port{}
	return t
}

// dropIfUnread removes a value from the file, with whatever only it needed.
func (m *Model) dropIfUnread(name string) {
	g, read := m.file.Graph, name == ""
	isIt := func(v *onnxpb.Value) bool { return v.GetName() == name }
	visitNodes(g.Nodes, func(node *onnxpb.Node) {
		read = read || slices.Contains(node.Inputs, name) ||
			slices.ContainsFunc(node.Attributes, func(a *onnxpb.Attribute) bool { return slices.ContainsFunc(a.GetGraph().GetOutputs(), isIt) })
	})
	if read || slices.ContainsFunc(g.Outputs, isIt) {
		return
	}
	if i := slices.IndexFunc(g.Initializers, func(t *onnxpb.Tensor) bool { return t.GetName() == name }); i >= 0 {
		g.Initializers, g.Inputs = slices.Delete(g.Initializers, i, i+1), withoutValue(g.Inputs, name)
	} else if i := slices.IndexFunc(g.Nodes, func(n *onnxpb.Node) bool { return slices.Equal(n.Outputs, []string{name}) }); i >= 0 {
		node := g.Nodes[i]
		g.Nodes = slices.Delete(g.Nodes, i, i+1)
		for _, input := range node.Inputs {
			m.dropIfUnread(input)
		}
	} else {
		return
	}
	g.ValueInfo = withoutValue(g.ValueInfo, name)
	delete(m.names, name)
}

func withoutValue(values []*onnxpb.Value, name string) []*onnxpb.Value {
	return slices.DeleteFunc(values, func(v *onnxpb.Value) bool { return v.GetName() == name })
}
