package onnxio

import (
	"slices"

	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxpb"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
	"github.com/onnx-gwp/onnx-gwp/runtime/reference"
)

// A folder computes what depends on constants alone, such as shape arithmetic.
type folder struct {
	known map[*graph.Node]bool
	exact reference.Values // integers too large for float32
	work  float64
}

func newFolder() folder { return folder{known: map[*graph.Node]bool{}, exact: reference.Values{}} }

func (f *folder) isKnown(n *graph.Node) bool {
	known, seen := f.known[n]
	if !seen {
		known = n.Op == graph.OpConstant ||
			!n.Op.IsLeaf() && !slices.ContainsFunc(n.Inputs, func(x *graph.Node) bool { return !f.isKnown(x) })
		f.known[n] = known
	}
	return known
}

// evaluate returns false if n is not known, or too large to compute here.
func (f *folder) evaluate(n *graph.Node) ([]float64, bool) {
	if !f.isKnown(n) {
		return nil, false
	}
	values, work := reference.Values{}, f.work
	for _, x := range graph.Sorted(n) {
		if cost(x) > maxFolded {
			return nil, false
		}
		if exact, ok := f.exact[x]; ok {
			values[x] = exact
		}
		work += cost(x)
	}
	f.work = work
	require(work <= maxFoldedInAll, "the model's constants take over the limit of %d operations to compute", maxFoldedInAll)
	return values.Of(n), true
}

// cost bounds the work of evaluating one node.
func cost(n *graph.Node) float64 {
	size := 1.0
	for _, length := range n.Shape {
		size *= float64(max(1, length))
	}
	switch n.Op {
	case graph.OpMatMul:
		return size * float64(max(1, n.Inputs[1].Shape[n.Rank()-2]))
	case graph.OpConv, graph.OpMaxPool:
		return size * float64(n.Window.Kernel[0]) * float64(n.Window.Kernel[1]) * float64(n.Inputs[0].Shape[3])
	case graph.OpConvTranspose:
		return size + float64(n.Inputs[0].Size())*float64(n.Inputs[1].Size())
	}
	return size
}

// fold replaces a known value with a constant. A broadcast is cheaper as it is.
func (f *folder) fold(v value) value {
	if v.Size() == 0 {
		return value{graph.Constant(nil, v.Shape...), v.element}
	}
	if v.Op.IsLeaf() || v.Op == graph.OpBroadcast {
		return v
	}
	if data, ok := f.evaluate(v.Node); ok {
		return f.constant(v.element, data, v.Shape...)
	}
	return v
}

// folded is [folder.fold] for floats.
func (f *folder) folded(n *graph.Node) *graph.Node { return f.fold(value{n, onnxpb.Float32}).Node }

func (f *folder) constant(element onnxpb.Element, data []float64, shape ...int) value {
	n := graph.Constant(onnxpb.Convert[float32](data), shape...)
	if !element.IsFloat() && slices.ContainsFunc(data, func(x float64) bool { return float64(float32(x)) != x }) {
		// Builders see through a constant to its rounded data, but not through a view.
		n = graph.StopGradient(n)
		f.exact[n] = data
	}
	return value{n, element}
}

func (f *folder) constantOf(t *onnxpb.Tensor) value {
	require(t.Type().IsNumber(), "the tensor %q holds %v values, which are not supported", t.GetName(), t.Type())
	if t.Type().IsFloat() {
		return value{graph.Constant(onnxpb.Decode[float32](t), t.Shape()...), t.Type()}
	}
	return f.constant(t.Type(), onnxpb.Decode[float64](t), t.Shape()...)
}

// tabulate is the constant vector of f(0), f(1) and so on.
func tabulate[T onnxpb.Number](length int, f func(i int) T) *graph.Node {
	require(0 <= length && length <= maxFolded, "it needs a table of %d numbers, and the limit is %d", length, maxFolded)
	data := make([]float32, length)
	for i := range data {
		data[i] = float32(f(i))
	}
	return graph.Constant(data, length)
}

// counting is the constant vector 0, 1, 2 and so on.
func counting(length int) *graph.Node { return tabulate(length, func(i int) int { return i }) }

// along reshapes a vector so that it lies along one axis of a value of the given rank.
func along(vector *graph.Node, axis, rank int) *graph.Node {
	return graph.Reshape(vector, ones(rank).With(axis, vector.Size())...)
}

func ones(rank int) graph.Shape { return slices.Repeat(graph.Shape{1}, rank) }
