package onnxio

import (
	"slices"

	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxpb"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// A Network is a model as a graph, for inputs of fixed shapes.
type Network struct {
	Inputs, Outputs []*graph.Node // in the file's order and layout
	Sites           []Site        // in the order of the layers
}

// A Site is where a layer lies in a network. A layer in a loop has one for each
// turn, and one in a branch that is not taken has none.
type Site struct {
	Layer *Layer
	// Product is the OpConv, OpConvTranspose or OpMatMul. Its first input is the
	// layer's, and its last axis has the filters.
	Product *graph.Node
	// Output is Product plus the layer's bias, if it has one. Every reader sees
	// the layer through it.
	Output *graph.Node
}

// Lower builds the model's graph for one shape per input. The first axis is the
// batch, and may differ from the file's: the graph then equals separate runs.
func (m *Model) Lower(shapes ...graph.Shape) (_ *Network, err error) {
	if err := m.Check(); err != nil {
		return nil, err
	}
	defer m.blame(&err)
	defer graph.Catch(&err)
	inputs := m.Inputs()
	require(len(shapes) == len(inputs), "has %d inputs, but was given %d", len(inputs), len(shapes))
	for i, input := range inputs {
		checkShape(shapes[i])
		require(input.admits(shapes[i]), "the input %q has the shape %v, which %v does not fit",
			input.Name, graph.Shape(input.Dims), shapes[i])
	}
	return m.lowerBatch(shapes), nil
}

// admits ignores the batch size.
func (v Value) admits(shape graph.Shape) bool {
	if v.Dims == nil || len(v.Dims) != len(shape) {
		return v.Dims == nil
	}
	for axis, length := range v.Dims {
		if axis > 0 && length > 0 && length != shape[axis] {
			return false
		}
	}
	return true
}

// A value is a node and the type that the file gives it. The node is float32 all the same.
type value struct {
	*graph.Node
	element onnxpb.Element
}

// A lowering builds one network, on demand from the outputs.
type lowering struct {
	folder
	sites   []Site
	lowered int
}

// A frame holds the values of one run of a block.
type frame struct {
	*lowering
	outer  *frame
	block  *block
	values map[*wire]value
}

func (m *Model) newFrame() *frame {
	return &frame{lowering: &lowering{folder: newFolder()}, block: m.main, values: map[*wire]value{}}
}

// lowerExactly lowers the model as the file spells it.
func (m *Model) lowerExactly(shapes []graph.Shape) *Network { return m.lowerIn(m.newFrame(), shapes) }

func (m *Model) lowerIn(f *frame, shapes []graph.Shape) *Network {
	net := &Network{}
	for i, v := range suppliedInputs(m.file.Graph) {
		net.Inputs = append(net.Inputs, graph.Input(v.GetName(), shapes[i]...))
		f.values[m.main.inputs[i]] = f.fold(value{net.Inputs[i], v.Element()})
	}
	for _, w := range m.main.outputs {
		net.Outputs = append(net.Outputs, f.valueOf(w).Node)
	}

	// A layer may have been lowered for the sake of its shape alone.
	present := map[*graph.Node]bool{}
	for _, n := range graph.Sorted(net.Outputs...) {
		present[n] = true
	}
	sites := map[*Layer][]Site{}
	for _, site := range f.sites {
		if present[site.Output] {
			sites[site.Layer] = append(sites[site.Layer], site)
		}
	}
	for _, l := range m.layers {
		net.Sites = append(net.Sites, sites[l]...)
	}
	return net
}

// peek lowers a wire that does not depend on the model's inputs.
func (m *Model) peek(w *wire) (v value, ok bool) {
	err := try(func() { v = m.newFrame().valueOf(w) })
	return v, err == nil
}

func (f *frame) valueOf(w *wire) value {
	for f.outer != nil && f.block != w.block {
		f = f.outer
	}
	if _, ok := f.values[w]; !ok {
		require(w.stored != nil || w.source != nil, "the input %q has no value", w.name)
		if w.stored != nil {
			f.values[w] = f.load(w.stored)
		} else {
			f.lower(w.source)
		}
	}
	v, ok := f.values[w]
	require(ok, "%v: its output %q is not supported", w.source, w.name)
	return v
}

func (f *frame) load(t *tensor) value {
	if t.variable != nil {
		return value{t.variable, t.Type()}
	}
	return f.constantOf(t.Tensor)
}

// newCall lowers a step's inputs.
func (f *frame) newCall(s *step) *call {
	c := &call{frame: f, step: s, arguments: make([]value, len(s.inputs))}
	for i, w := range s.inputs {
		if w != nil {
			c.arguments[i] = f.valueOf(w)
		}
	}
	if len(c.arguments) > 0 {
		c.element = c.arguments[0].element
	}
	return c
}

func (f *frame) lower(s *step) {
	c := f.newCall(s)
	err := try(func() {
		f.spend()
		require(operators[s.op] != nil, "it is not supported")
		first := operators[s.op](c)
		results := slices.Insert(c.further, 0, value{first, c.element})
		for i, result := range results[:min(len(results), len(s.outputs))] {
			checkShape(result.Shape)
			f.values[s.outputs[i]] = f.fold(result)
		}
	})
	require(err == nil, "%v: %v", s, err)
}

// spend counts one more step towards the limit.
func (l *lowering) spend() {
	l.lowered++
	require(l.lowered <= maxNodes, "unrolled, the model is over the limit of %d nodes", maxNodes)
}

// run lowers a subgraph.
func (f *frame) run(body *block, arguments ...value) (results []value) {
	require(body != nil && len(body.inputs) == len(arguments), "its subgraph is missing, or has the wrong number of inputs")
	f.spend()
	inner := &frame{f.lowering, f, body, map[*wire]value{}}
	for i, w := range body.inputs {
		inner.values[w] = arguments[i]
	}
	for _, w := range body.outputs {
		results = append(results, inner.valueOf(w))
	}
	return results
}
