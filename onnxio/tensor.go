package onnxio

import (
	"hash/maphash"
	"math"
	"slices"
	"unsafe"

	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxpb"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// A tensor is stored in the file, or will be once it matters.
type tensor struct {
	*onnxpb.Tensor
	name    string
	literal bool // a plain number or list in a Constant node, which cannot be written back

	variable    *graph.Node // nil for a constant
	fingerprint uint64      // of the variable's data as read

	// A tensor that the file does not have yet is an absent bias, or one reader's
	// own copy of a shared vector.
	home   port    // the reader; no step once the tensor is in the file
	origin *tensor // what it is a copy of
}

func (t *tensor) canVary() bool { return t.Type().IsFloat() && !t.literal && t.Size() > 0 }

// elements must not be changed.
func (t *tensor) elements() []float32 {
	if t.variable != nil {
		return t.variable.Data
	}
	return onnxpb.Decode[float32](t.Tensor)
}

// vary gives the tensor a variable. If two uses disagree, it is never stepped.
func (m *Model) vary(t *tensor, role graph.Role) *graph.Node {
	if t.variable != nil {
		if role == graph.State {
			t.variable.Role = role
		}
		return t.variable
	}
	data := t.elements()
	require(allFinite(data), "the weights %q are not all finite, as happens when training diverges", t.name)
	t.variable, t.fingerprint = graph.Variable(t.name, role, data, t.Shape()...), fingerprint(data)
	if t.Type() == onnxpb.Float32 {
		// The variable holds the same bits. An empty list marks the field that they came from.
		if t.Raw = nil; t.Floats != nil {
			t.Floats = []float32{}
		}
	}
	m.variables = append(m.variables, t)
	return t.variable
}

// attach makes a port read a new tensor, which the file gains once it changes.
func (m *Model) attach(p port, name string, element onnxpb.Element, data []float32, shape ...int) *tensor {
	name = m.freshName(name)
	t := &tensor{Tensor: onnxpb.NewTensor(name, element, data, shape...), name: name, home: p}
	p.connect(&wire{name: name, stored: t})
	return t
}

func (t *tensor) changed() bool {
	return t.variable != nil && fingerprint(t.variable.Data) != t.fingerprint
}

var fingerprintSeed = maphash.MakeSeed()

// fingerprint detects a change without a second copy of the weights.
func fingerprint(data []float32) uint64 {
	return maphash.Bytes(fingerprintSeed, unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(data))), 4*len(data)))
}

func allFinite(data []float32) bool {
	const exponent = 0x7f80_0000
	return !slices.ContainsFunc(data, func(x float32) bool { return math.Float32bits(x)&exponent == exponent })
}

func isUniform[T comparable](data []T) bool {
	return !slices.ContainsFunc(data, func(x T) bool { return x != data[0] })
}
