// Package onnxgo runs programs written for github.com/owulveryck/onnx-go on an engine.
//
//	backend := onnxgo.New(cpu.New(4))
//	defer backend.Close()
//	model := onnx.NewModel(backend)
//	err := model.UnmarshalBinary(file)
//	err = model.SetInput(0, image)
//	err = backend.Run()
//	outputs, err := model.GetOutputTensors()
package onnxgo

import (
	"slices"

	"github.com/owulveryck/onnx-go"
	gonum "gonum.org/v1/gonum/graph"
	"gonum.org/v1/gonum/graph/simple"
	"gorgonia.org/tensor"

	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
)

// Backend is an onnx-go ComputationBackend for one model. It compiles on the
// first run, and again whenever shapes change.
type Backend struct {
	*simple.WeightedDirectedGraph

	// Opset decides what Softmax and LogSoftmax mean, since onnx-go does not pass
	// the file's on. It starts as 12, the last that onnx-go knows.
	Opset int

	engine     engine.Engine
	values     []*value
	operations []operation
	compiled   *compiled
}

type operation struct {
	onnx.Operation
	outputs []*value
}

// A value is a node of onnx-go's graph, whose edges lead to what it is computed from.
type value struct {
	backend  *Backend
	id       int64
	name     string
	tensor   tensor.Tensor
	inputs   []*value
	computed bool
	internal bool // read by an operation, and not asked for by the program
}

// New returns an empty backend, for onnx.NewModel to fill.
func New(e engine.Engine) *Backend {
	return &Backend{WeightedDirectedGraph: simple.NewWeightedDirectedGraph(0, 0), Opset: 12, engine: e}
}

// NewNode numbers nodes from zero, which onnx-go's SetInput relies on.
func (b *Backend) NewNode() gonum.Node {
	v := &value{backend: b, id: int64(len(b.values))}
	b.values = append(b.values, v)
	return v
}

// SetWeightedEdge records the next input of the value that the edge starts at. The
// graph alone would merge the edges of an operation that reads a value twice.
func (b *Backend) SetWeightedEdge(e gonum.WeightedEdge) {
	output, input := e.From().(*value), e.To().(*value)
	if output == input { // Both have the empty name of what is left out.
		return
	}
	b.WeightedDirectedGraph.SetWeightedEdge(e)
	output.inputs, input.internal = append(output.inputs, input), true
}

// ApplyOperation records the operation that computes the given nodes.
func (b *Backend) ApplyOperation(op onnx.Operation, nodes ...gonum.Node) error {
	outputs := make([]*value, len(nodes))
	for i, n := range nodes {
		outputs[i] = n.(*value)
		outputs[i].computed = outputs[i].name != ""
	}
	b.operations = append(b.operations, operation{op, outputs})
	b.Close()
	return nil
}

// Run computes the model's outputs. An operator that is not supported gives an
// [*onnx.ErrNotImplemented].
func (b *Backend) Run() (err error) {
	if b.compiled == nil || slices.ContainsFunc(b.compiled.leaves, leaf.isStale) {
		b.Close()
		if b.compiled, err = b.compile(); err != nil {
			return err
		}
	}
	return b.compiled.run()
}

// Close frees the compiled program. A later run compiles it again.
func (b *Backend) Close() {
	if b.compiled != nil {
		b.compiled.program.Close()
		b.compiled = nil
	}
}

func (v *value) ID() int64           { return v.id }
func (v *value) GetName() string     { return v.name }
func (v *value) SetName(name string) { v.name = name }

func (v *value) SetTensor(t tensor.Tensor) error {
	v.tensor = t
	return nil
}

// GetTensor returns nil for a value that cannot be computed.
func (v *value) GetTensor() tensor.Tensor {
	// onnx-go does not say which values are outputs. Those that nothing reads are
	// taken to be, and any other becomes one when it is first asked for.
	if b := v.backend; v.computed && v.internal && b.compiled != nil {
		v.internal = false
		b.Close()
		if b.Run() != nil {
			v.internal = true
			return nil
		}
	}
	return v.tensor
}
