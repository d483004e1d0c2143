// Package fusion decides what a GPU keeps in memory, and which values each kernel computes.
//
// Everything but products and reductions can be computed inline, by whichever
// kernel needs it. A value is stored only where that moves fewer bytes.
package fusion

import (
	"math"

	"github.com/onnx-gwp/onnx-gwp/runtime/cuda/device"
	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// A Plan is the steps that compute a graph.
type Plan struct {
	Steps   []*Step
	Outputs []*Value
	// Values has the nodes that are in memory, by their Source. Others are computed inline.
	Values map[*graph.Node]*Value
}

// A Value is a leaf, or a node that some step computes.
type Value struct {
	*graph.Node
	Type device.Type
	// Reads is what computing it loads.
	Reads []Read
	// Variable is what an assignment overwrites.
	Variable *Value
	// Shared means that something outside its own step needs it.
	Shared bool

	readers []*Value
	step    *Step
}

// A Read is a value that is loaded.
type Read struct {
	*Value
	// InPlace means that each element serves only the element with the same offset.
	InPlace bool
}

// A Step is a product, or one kernel.
type Step struct {
	// Body is computed element by element over Size, each value after those that it reads.
	Body []*Value
	// Epilogue is computed for each element of the body's reductions, when that is final.
	Epilogue []*Value
	Size     int
	// Reduction is one of the body's, if it has any. All are alike.
	Reduction *graph.Node
	// Aside marks a step that can run beside the chain of products.
	Aside bool
}

// New plans the computation of the outputs. It panics as the graph's builders do.
func New(outputs []*graph.Node, precision engine.Precision) *Plan {
	outputs = lower(outputs, precision)
	nodes := graph.Sorted(outputs...)
	for _, n := range nodes {
		if n.Size() > math.MaxInt32/2 {
			graph.Fail("a value of shape %v is too large for the GPU engine: lower --batch", n.Shape)
		}
	}
	p := &Plan{Values: chooseValues(nodes, device.Operands(precision))}
	for _, n := range outputs {
		p.Outputs = append(p.Outputs, p.Values[n])
	}
	p.Steps = schedule(p.Outputs)
	return p
}

// Operand is the value that holds an input of a product.
func (p *Plan) Operand(n *graph.Node) *Value { return p.Values[source(n)] }

func source(n *graph.Node) *graph.Node {
	for n.Op == graph.OpReshape || n.Op == OpTransposed {
		n = n.Inputs[0]
	}
	return n
}

// IsLiteral reports whether n is a number that kernels have in their code.
func IsLiteral(n *graph.Node) bool { return n.Op == graph.OpConstant && len(n.Data) == 1 }
