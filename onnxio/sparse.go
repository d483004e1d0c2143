package onnxio

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxpb"
)

const (
	// maxExpandedBytes bounds a file's sparse tensors with their zeros, which cost the file nothing.
	maxExpandedBytes = maxFileBytes
	sparseIRVersion  = 6
)

// expandSparse turns every sparse initializer into an ordinary one.
func (m *Model) expandSparse() {
	graphs, total := []*onnxpb.Graph{m.file.Graph}, 0
	visitNodes(m.file.Graph.Nodes, func(node *onnxpb.Node) {
		for _, a := range node.Attributes {
			if a.Graph != nil {
				graphs = append(graphs, a.Graph)
			}
		}
	})
	for _, g := range graphs {
		for _, s := range g.SparseInitializers {
			require(s.Values != nil && s.Values.Type().IsNumber(), "the sparse tensor %q does not hold numbers", s.Values.GetName())
			t := &onnxpb.Tensor{Name: s.Values.Name, Element: s.Values.Element, Dims: s.Dims}
			checkShape(t.Shape())
			total += t.Bytes()
			require(total <= maxExpandedBytes, "its sparse tensors are over the limit of 2 GB once expanded")
			m.expand(t, s)
			g.Initializers = append(g.Initializers, t)
		}
		g.SparseInitializers = nil
	}
}

func (m *Model) expand(t *onnxpb.Tensor, s *onnxpb.SparseTensor) {
	load := func(part *onnxpb.Tensor) {
		err := m.loadTensor(part)
		require(err == nil, "the sparse tensor %q: %v", t.GetName(), err)
	}
	load(s.Values)
	t.Raw = make([]byte, t.Bytes())
	count := s.Values.Size()
	if count == 0 {
		return
	}
	require(s.Indices != nil && s.Indices.Type().IsNumber(), "the sparse tensor %q has no indices", t.GetName())
	load(s.Indices)
	lengths := []int{t.Size()}
	if len(s.Indices.Dims) == 2 {
		lengths = t.Shape()
	}
	indices, values, width := onnxpb.Decode[int](s.Indices), s.Values.RawForm(), s.Values.Bytes()/count
	require(len(indices) == count*len(lengths), "the sparse tensor %q has %d values, but indices of shape %v", t.GetName(), count, s.Indices.Dims)
	for i := range count {
		place := 0
		for axis, length := range lengths {
			index := indices[i*len(lengths)+axis]
			if index < 0 || index >= length {
				require(false, "the sparse tensor %q has the index %d, outside its shape %v", t.GetName(), index, t.Dims)
			}
			place = place*length + index
		}
		copy(t.Raw[place*width:], values[i*width:][:width])
	}
}

// storeSparsely replaces the main graph's initializers that it can make smaller.
func (m *Model) storeSparsely(draft *edits) {
	g, total := m.file.Graph, 0
	var sparse []*onnxpb.SparseTensor
	dense := slices.DeleteFunc(slices.Clone(g.Initializers), func(t *onnxpb.Tensor) bool {
		if !t.Type().IsFloat() || total+t.Bytes() > maxExpandedBytes {
			return false
		}
		s := withoutZeros(t)
		smaller := s.Values.Size() > 0 && proto.Size(s) < proto.Size(t)
		if smaller {
			sparse, total = append(sparse, s), total+t.Bytes()
		}
		return smaller
	})
	if sparse == nil {
		return
	}
	if m.file.GetIrVersion() < 4 { // Under the later version, these would be inputs that a caller may override.
		set(draft, &g.Inputs, suppliedInputs(g))
	}
	set(draft, &m.file.IrVersion, new(max(sparseIRVersion, m.file.GetIrVersion())))
	set(draft, &g.Initializers, dense)
	set(draft, &g.SparseInitializers, sparse)
}

// withoutZeros has 64-bit indices, which are all that ONNX's checker allows.
func withoutZeros(t *onnxpb.Tensor) *onnxpb.SparseTensor {
	var values []float64
	var indices []int
	for i, x := range onnxpb.Decode[float64](t) {
		if x != 0 {
			values, indices = append(values, x), append(indices, i)
		}
	}
	return &onnxpb.SparseTensor{
		Values:  onnxpb.NewTensor(t.GetName(), t.Type(), values, len(values)),
		Indices: onnxpb.NewTensor("", onnxpb.Int64, indices, len(indices)),
		Dims:    t.Dims,
	}
}
