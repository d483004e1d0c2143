package onnxio

import (
	"fmt"
	"slices"

	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxpb"
)

// A wire is a value of the file, linked to what makes it and what reads it.
type wire struct {
	name     string
	block    *block  // where it is computed
	source   *step   // nil for a stored tensor or a block's input
	stored   *tensor // an initializer or the value of a Constant node
	readers  []port
	exported bool // as an output of a block
}

// A step is a node of the file, or one use of a node in a local function.
type step struct {
	node            *onnxpb.Node
	op              string // prefixed with its domain, unless that is ONNX's own
	name            string
	opset           int
	attributes      map[string]*onnxpb.Attribute
	inputs, outputs []*wire // nil where an optional one is left out
	bodies          map[string]*block
	inFunction      bool // so its node may serve other steps, and cannot be edited

	layer *Layer // whose product or bias the step computes
}

// A block is the main graph or a subgraph.
type block struct {
	inputs, outputs []*wire
	owner           *step // nil for the main graph
}

// A port is one input of a step.
type port struct {
	*step
	index int
}

func (s *step) String() string { return fmt.Sprintf("%s node %q", s.op, s.name) }

// input is nil if the step does not have that input.
func (s *step) input(i int) *wire {
	if i >= len(s.inputs) {
		return nil
	}
	return s.inputs[i]
}

// operands lists the wires whose elements the step's results depend on.
func (s *step) operands() []*wire {
	operands := slices.Clone(s.inputs)
	switch s.op {
	case "Shape", "Size":
		return nil
	case "CastLike":
		operands = operands[:min(1, len(operands))]
	}
	for _, body := range s.bodies {
		operands = append(operands, body.outputs...)
	}
	for _, w := range operands {
		if w != nil && w.stored == nil && w.source == nil && w.block.owner != nil { // what a loop carries
			operands = append(operands, w.block.owner.inputs...)
		}
	}
	return slices.DeleteFunc(operands, func(w *wire) bool { return w == nil })
}

func (p port) wire() *wire { return p.input(p.index) }

// connect makes the port read another wire. The file stays as it is.
func (p port) connect(w *wire) {
	p.disconnect()
	p.inputs = withElement(p.inputs, p.index, w)
	w.readers = append(w.readers, p)
}

// disconnect also takes away the steps that computed the port's value alone.
func (p port) disconnect() {
	w := p.wire()
	if w == nil {
		return
	}
	w.readers = slices.DeleteFunc(w.readers, func(reader port) bool { return reader == p })
	if len(w.readers) == 0 && !w.exported && w.source != nil && len(w.source.outputs) == 1 {
		port{w.source, 0}.disconnect()
	}
}

// soleReader returns the only port that the wire's value goes to, if there is one.
func (w *wire) soleReader() (port, bool) {
	if w == nil || len(w.readers) != 1 || w.exported {
		return port{}, false
	}
	return w.readers[0], true
}

// withElement is a copy of list that is long enough to have value at index i.
func withElement[T any](list []T, i int, value T) []T {
	longer := make([]T, max(len(list), i+1))
	copy(longer, list)
	longer[i] = value
	return longer
}
