package onnxio

import (
	"slices"

	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxpb"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
	"github.com/onnx-gwp/onnx-gwp/runtime/reference"
)

// Without returns a copy of the model as its variables stand, less the units that are marked.
func (c *Coupling) Without(removed []bool) (_ *Model, err error) {
	m, err := c.model.reloaded()
	if err != nil {
		return nil, err
	}
	if err := try(func() { m.narrow(c.shapes, removed) }); err != nil {
		m.blame(&err)
		return nil, err
	}
	if m, err = m.reloaded(); err != nil {
		return nil, err
	}
	_, err = m.Lower(c.shapes...)
	return m, err
}

// narrow leaves only the model's file in order, and not its steps.
func (m *Model) narrow(shapes []graph.Shape, removed []bool) {
	t := m.trace(shapes)
	require(t.settle() == len(removed) && !removed[fixed], "its channels are not those that were coupled")
	kept := func(s strand) (positions []int) {
		for i, unit := range s.units {
			if !removed[unit] {
				positions = append(positions, i)
			}
		}
		return positions
	}

	// All constants are read before any is replaced, as one may follow from another's shape.
	var ports []port
	values := map[port]value{}
	edit := func(at stranded, change func(x *graph.Node, kept []int) *graph.Node) {
		if positions := kept(at.strand); len(positions) < len(at.units) {
			if values[at.port].Node == nil {
				v, _ := m.peek(at.wire())
				ports, values[at.port] = append(ports, at.port), value{asConstant(v.Node), v.element}
			}
			values[at.port] = value{change(values[at.port].Node, positions), values[at.port].element}
		}
	}
	for _, at := range t.constants {
		edit(at, func(x *graph.Node, kept []int) *graph.Node { return picked(x, at.axis, kept) })
	}
	for _, at := range t.lengths {
		edit(at, func(x *graph.Node, kept []int) *graph.Node {
			if x.Data[at.axis] <= 0 {
				return x
			}
			return graph.Constant(withElement(x.Data, at.axis, float32(len(kept))), x.Shape...)
		})
	}
	for _, p := range ports {
		m.replaceInput(p, values[p].element, values[p].Data, values[p].Shape)
	}
	for _, at := range t.groups {
		at.attributes["group"].Int = new(int64(len(kept(at.strand))))
	}
	for w, s := range t.strands {
		if len(kept(s)) < len(s.units) {
			m.file.Graph.ValueInfo = withoutValue(m.file.Graph.ValueInfo, w.name)
		}
	}
}

func asConstant(n *graph.Node) *graph.Node {
	if n.Op.IsLeaf() {
		return n
	}
	return graph.Constant(onnxpb.Convert[float32](reference.Values{}.Of(n)), n.Shape...)
}

// picked is some positions along an axis of a constant.
func picked(x *graph.Node, axis int, positions []int) *graph.Node {
	_, length, inner := x.Shape.Split([]int{axis})
	shape := x.Shape.With(axis, len(positions))
	data := make([]float32, 0, shape.Size())
	for block := range slices.Chunk(x.Data, length*inner) {
		for _, position := range positions {
			data = append(data, block[position*inner:][:inner]...)
		}
	}
	return graph.Constant(data, shape...)
}
