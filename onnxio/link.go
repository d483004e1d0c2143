package onnxio

import (
	"cmp"
	"maps"

	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxpb"
)

// A linker turns the file's names into wires and its nodes into steps. It
// inlines local functions, and sorts nodes that are out of order.
type linker struct {
	*Model
	functions map[[3]string]*onnxpb.Function
	stored    map[*onnxpb.Tensor]*wire
	linked    int
}

// A scope holds the names of one graph, or of one call of a function.
type scope struct {
	*linker
	outer     *scope
	block     *block
	depth     int
	opset     int
	call      *step // that of the function which the scope lies in, if any
	wires     map[string]*wire
	producers map[string]*onnxpb.Node
	finished  map[*onnxpb.Node]bool // false while a node's inputs are being linked
}

func (m *Model) link() {
	l := &linker{Model: m, functions: map[[3]string]*onnxpb.Function{}, stored: map[*onnxpb.Tensor]*wire{}}
	for _, f := range m.file.Functions {
		l.functions[[3]string{f.GetDomain(), f.GetName(), f.GetOverload()}] = f
	}
	m.names = map[string]bool{}
	m.main = (&scope{linker: l, opset: m.Opset()}).linkGraph(m.file.Graph, nil)
	require(len(m.main.outputs) > 0, "the model has no outputs")
}

func (s *scope) nested() *scope {
	require(s.depth <= maxNesting, "subgraphs and functions nest over the limit of %d deep", maxNesting)
	inner := *s
	inner.outer, inner.depth = s, s.depth+1
	inner.wires, inner.producers, inner.finished = map[string]*wire{}, map[string]*onnxpb.Node{}, map[*onnxpb.Node]bool{}
	return &inner
}

func (s *scope) linkGraph(g *onnxpb.Graph, owner *step) *block {
	s = s.nested()
	s.block = &block{owner: owner}
	for _, t := range g.Initializers {
		s.define(t.GetName(), s.storedWire(t.GetName(), t))
	}
	for _, v := range suppliedInputs(g) {
		s.block.inputs = append(s.block.inputs, s.define(v.GetName(), &wire{name: v.GetName(), block: s.block}))
	}
	s.linkNodes(g.Nodes)
	for _, v := range g.Outputs {
		w := s.find(v.GetName())
		require(w != nil, "an output has no value")
		w.exported = true
		s.block.outputs = append(s.block.outputs, w)
	}
	return s.block
}

func (s *scope) linkNodes(nodes []*onnxpb.Node) {
	for _, node := range nodes {
		for _, name := range node.Outputs {
			s.producers[name] = node
		}
	}
	for _, node := range nodes {
		s.linkNode(node)
	}
}

func (s *scope) define(name string, w *wire) *wire {
	if name == "" {
		return nil
	}
	_, taken := s.wires[name]
	require(!taken, "the value %q is defined twice", name)
	s.wires[name], s.names[name] = w, true
	return w
}

// find returns nil for an optional value that is left out.
func (s *scope) find(name string) *wire {
	if name == "" {
		return nil
	}
	for ; s != nil; s = s.outer {
		if _, ok := s.wires[name]; !ok && s.producers[name] != nil {
			s.linkNode(s.producers[name])
		}
		if w, ok := s.wires[name]; ok {
			return w
		}
	}
	require(false, "the value %q is read, but no node, input or initializer provides it", name)
	return nil
}

func (s *scope) linkNode(node *onnxpb.Node) {
	if finished, started := s.finished[node]; started {
		require(finished, "the graph has a cycle through %v", s.newStep(node))
		return
	}
	s.linked++
	require(s.linked <= maxNodes, "the model is over the limit of %d nodes", maxNodes)
	s.finished[node] = false
	st := s.newStep(node)
	for _, name := range node.Inputs {
		st.inputs = append(st.inputs, s.find(name))
	}
	results := s.linkStep(st)
	require(len(results) >= len(node.Outputs), "%v has too many outputs", st)
	for i, name := range node.Outputs {
		s.define(name, results[i])
	}
	s.finished[node] = true
}

func (s *scope) newStep(node *onnxpb.Node) *step {
	st := &step{node: node, op: node.GetOp(), name: node.GetName(), opset: s.opset, inFunction: s.call != nil}
	if !isStandard(node.GetDomain()) {
		st.op = node.GetDomain() + "." + st.op
	}
	if len(node.Outputs) > 0 {
		st.name = cmp.Or(st.name, node.Outputs[0])
	}
	if st.inFunction {
		st.name = s.call.name + "/" + st.name
	}
	st.attributes = map[string]*onnxpb.Attribute{}
	for _, a := range node.Attributes {
		if a.GetReference() == "" || !st.inFunction {
			st.attributes[a.GetName()] = a
		} else if passed := s.call.attributes[a.GetReference()]; passed != nil {
			st.attributes[a.GetName()] = passed
		}
	}
	return st
}

// linkStep returns the wires that carry the step's results.
func (s *scope) linkStep(st *step) []*wire {
	node := st.node
	if f := s.functions[[3]string{node.GetDomain(), node.GetOp(), node.GetOverload()}]; f != nil {
		return s.inline(f, st)
	}
	if t, inFile := constantOf(st); t != nil {
		w := s.storedWire(node.Outputs[0], t)
		w.stored.literal = !inFile
		return []*wire{w}
	}
	st.bodies = map[string]*block{}
	for _, a := range node.Attributes {
		if g := st.attributes[a.GetName()].GetGraph(); g != nil {
			st.bodies[a.GetName()] = s.linkGraph(g, st)
		}
	}
	for i, w := range st.inputs {
		if w != nil {
			w.readers = append(w.readers, port{st, i})
		}
	}
	for _, name := range node.Outputs {
		st.outputs = append(st.outputs, &wire{name: name, block: s.block, source: st})
	}
	s.steps = append(s.steps, st)
	return st.outputs
}

func (s *scope) inline(f *onnxpb.Function, call *step) (results []*wire) {
	passed := call.attributes
	call.attributes = map[string]*onnxpb.Attribute{}
	for _, a := range f.Defaults {
		call.attributes[a.GetName()] = a
	}
	maps.Copy(call.attributes, passed)

	s = s.nested()
	s.outer, s.call, s.opset = nil, call, standardOpset(f.Opsets, s.opset)
	for i, name := range f.Inputs {
		s.define(name, call.input(i))
	}
	s.linkNodes(f.Nodes)
	for _, name := range f.Outputs {
		results = append(results, s.find(name))
	}
	return results
}

// storedWire gives every call of a function the same wire for a tensor in it.
func (l *linker) storedWire(name string, t *onnxpb.Tensor) *wire {
	if l.stored[t] == nil {
		l.stored[t] = &wire{name: name, stored: &tensor{Tensor: t, name: name}}
	}
	return l.stored[t]
}

// constantOf returns the value of a Constant node, and whether the file holds it as a tensor.
func constantOf(st *step) (t *onnxpb.Tensor, inFile bool) {
	if st.op != "Constant" || len(st.node.Outputs) != 1 || len(st.attributes) != 1 {
		return nil, false
	}
	for name, a := range st.attributes {
		switch name {
		case "value":
			return a.Tensor, true
		case "value_float":
			t = onnxpb.NewTensor("", onnxpb.Float32, []float32{a.GetFloat()})
		case "value_floats":
			t = onnxpb.NewTensor("", onnxpb.Float32, a.Floats, len(a.Floats))
		case "value_int":
			t = &onnxpb.Tensor{Element: new(int32(onnxpb.Int64)), Int64S: []int64{a.GetInt()}}
		case "value_ints":
			t = &onnxpb.Tensor{Element: new(int32(onnxpb.Int64)), Int64S: a.Ints, Dims: []int64{int64(len(a.Ints))}}
		}
	}
	return t, false
}
