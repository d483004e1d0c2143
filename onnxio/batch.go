package onnxio

import (
	"slices"

	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// lowerBatch lowers the model at a batch size that the file may not allow.
//
// Exporters bake the batch size into reshapes, masks and tokens, where it cannot
// be told from other numbers. So the model is lowered at the size that it was
// exported with, and it is the resulting primitives that are widened.
func (m *Model) lowerBatch(shapes []graph.Shape) *Network {
	var fixed, dynamic []int
	inputs := m.Inputs()
	for i, input := range inputs {
		switch {
		case len(shapes[i]) == 0 || shapes[i][0] == 0:
		case input.Dims == nil || input.Dims[0] <= 0:
			dynamic = append(dynamic, i)
		case input.Dims[0] != shapes[i][0]:
			fixed = append(fixed, i)
		}
	}
	if fixed != nil {
		from, to := inputs[fixed[0]].Dims[0], shapes[fixed[0]][0]
		for _, i := range fixed {
			require(inputs[i].Dims[0] == from && shapes[i][0] == to, "its inputs do not share one batch size")
		}
		dynamic = slices.DeleteFunc(dynamic, func(i int) bool { return shapes[i][0] != to })
		return m.lowerWidened(shapes, slices.Concat(fixed, dynamic), from)
	}
	if dynamic == nil || slices.ContainsFunc(dynamic, func(i int) bool { return shapes[i][0] != shapes[dynamic[0]][0] }) {
		return m.lowerExactly(shapes)
	}

	// Some files declare a dynamic batch, and yet work only with one sample.
	var net *Network
	err := try(func() { net = m.lowerExactly(shapes) })
	losesBatch := func(n *graph.Node) bool { return n.Rank() == 0 || n.Shape[0]%shapes[dynamic[0]][0] != 0 }
	if shapes[dynamic[0]][0] > 1 && (err != nil || losesBatch(net.Outputs[0])) {
		if try(func() { net = m.lowerWidened(shapes, dynamic, 1) }) == nil {
			return net
		}
	}
	require(err == nil, "%v", err)
	return net
}

// lowerWidened lowers with the listed inputs at a batch size of from, and widens
// them to the given shapes.
func (m *Model) lowerWidened(shapes []graph.Shape, batched []int, from int) *Network {
	narrow := slices.Clone(shapes)
	for _, i := range batched {
		narrow[i] = shapes[i].With(0, from)
	}
	net := m.lowerExactly(narrow)
	w := widening{from, shapes[batched[0]][0], map[*graph.Node]*graph.Node{}, map[*graph.Node]*graph.Node{}}
	for _, i := range batched {
		input := graph.Input(net.Inputs[i].Name, shapes[i]...)
		w.wide[net.Inputs[i]], net.Inputs[i] = input, input
	}
	for _, n := range graph.Sorted(net.Outputs...) {
		if slices.ContainsFunc(n.Inputs, w.varies) {
			w.wide[n] = w.widen(n)
			checkShape(w.wide[n].Shape)
		}
	}
	for i, n := range net.Outputs {
		net.Outputs[i] = w.output(n)
	}
	for i, site := range net.Sites {
		if w.varies(site.Product) {
			net.Sites[i] = Site{site.Layer, w.wide[site.Product], w.wide[site.Output]}
		}
	}
	return net
}
