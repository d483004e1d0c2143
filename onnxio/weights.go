package onnxio

import (
	"math"
	"slices"

	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxpb"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// The file does not say which tensors were learnt, so that is judged here, from
// how each is used. Whatever is not claimed stays a constant.

// weightInputs lists the inputs where any stored tensor is a parameter.
var weightInputs = map[string][]int{
	"Conv": {1, 2}, "ConvTranspose": {1, 2}, "Gemm": {0, 1, 2}, "MatMul": {0, 1}, "Einsum": {0, 1},
	"InstanceNormalization": {1, 2}, "GroupNormalization": {1, 2}, "LayerNormalization": {1, 2},
	"RMSNormalization": {1}, "PRelu": {1},
}

// Views keep all of their first input's elements. Selections pick or repeat them.
var (
	views      = []string{"Identity", "Cast", "CastLike", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose"}
	selections = []string{"Expand", "Tile", "Slice", "Split", "Gather", "Resize"}
)

func (m *Model) findWeights() {
	m.findLayers()
	learnt := map[*wire]bool{} // whether a value depends on a parameter
	isLearnt := func(w *wire) bool { return learnt[w] || w.stored != nil && w.stored.variable != nil }
	fed := m.downstreamOf(m.main.inputs)
	for _, s := range m.steps {
		switch s.op {
		case "BatchNormalization":
			for i, role := range []graph.Role{graph.Parameter, graph.Parameter, graph.State, graph.State} {
				m.own(port{s, 1 + i})
				m.claim(port{s, 1 + i}, role)
			}
		case "Gather":
			if fed[s.input(1)] { // an embedding
				m.claim(port{s, 0}, graph.Parameter)
			}
		case "Add", "Mul", "Concat":
			afterWeights := slices.ContainsFunc(s.operands(), func(w *wire) bool { return fed[w] && isLearnt(w) })
			for i, w := range s.inputs {
				if afterWeights && looksLearnt(s.op, storedBehind(w, views, selections)) {
					m.claim(port{s, i}, graph.Parameter)
				}
			}
		default:
			for _, i := range weightInputs[s.op] {
				if !spellsGroupNorm(s) {
					m.claim(port{s, i}, graph.Parameter)
				}
			}
		}
		for _, w := range s.outputs {
			learnt[w] = slices.ContainsFunc(s.operands(), isLearnt)
		}
	}
}

// looksLearnt tells offsets, gains, tokens and position embeddings from the
// scalars, masks, grids and rotation tables that the same operators take.
func looksLearnt(op string, t *tensor) bool {
	if t == nil || t.Size() == 1 || op == "Mul" && !isVector(t.Shape()) {
		return false
	}
	data := t.elements()
	untrained := isUniform(data) && (data[0] == 0 || data[0] == 1)
	return untrained || slices.ContainsFunc(data, func(x float32) bool { return 2*float64(x) != math.Floor(2*float64(x)) })
}

func isVector(shape graph.Shape) bool {
	return shape.Size() == 1 || slices.Contains(shape, shape.Size())
}

// spellsGroupNorm recognises the instance normalisation, by ones and zeros, that
// PyTorch puts between two reshapes.
func spellsGroupNorm(s *step) bool {
	x, scale := s.input(0), storedBehind(s.input(1), views, selections)
	return s.op == "InstanceNormalization" && x != nil && x.source != nil && x.source.op == "Reshape" &&
		scale != nil && isUniform(scale.elements())
}

// behind follows a wire back through the given operators, as long as it carries floats.
func behind(w *wire, through ...[]string) *wire {
	for w != nil && w.source != nil {
		s := w.source
		passes := slices.ContainsFunc(through, func(ops []string) bool { return slices.Contains(ops, s.op) })
		if !passes || s.op == "Cast" && !onnxpb.Element(s.attributes["to"].GetInt()).IsFloat() {
			break
		}
		w = s.input(0)
	}
	return w
}

// storedBehind returns what is [behind] a wire, if that is a tensor which could be a weight.
func storedBehind(w *wire, through ...[]string) *tensor {
	if w = behind(w, through...); w == nil || w.stored == nil || !w.stored.canVary() {
		return nil
	}
	return w.stored
}

// isBlank reports whether a wire is left out, or is a zero that the graph
// repeats, which is how PyTorch's unoptimised exports spell "no bias".
func isBlank(w *wire) bool {
	if w == nil {
		return true
	}
	if w.source == nil || w.source.op != "Expand" {
		return false
	}
	w = behind(w.source.input(0), views)
	return w != nil && w.stored != nil && w.stored.Type().IsFloat() && slices.Equal(w.stored.elements(), []float32{0})
}

// claim makes a variable of the tensor behind a port, if there is one.
func (m *Model) claim(p port, role graph.Role) {
	t := storedBehind(p.wire(), views, selections)
	if t == nil {
		return
	}
	// Exporters merge equal tensors, and all untrained gains and offsets are equal.
	if isVector(t.Shape()) && isUniform(t.elements()) && !p.isLayerWeight() {
		m.own(p)
		t = storedBehind(p.wire(), views, selections)
	}
	m.vary(t, role)
}

// own returns the vector behind a port as a tensor that nothing else reads,
// copying it if need be. It returns nil where the file could not hold the copy.
func (m *Model) own(p port) *tensor {
	t := storedBehind(p.wire(), views)
	if t == nil || !isVector(t.Shape()) {
		return nil
	}
	if isExclusive(p.wire()) {
		return t
	}
	seen, ok := m.peek(p.wire())
	if !ok || p.inFunction {
		return nil
	}
	twin := m.attach(p, p.name+"."+t.name, seen.element, t.elements(), seen.Shape...)
	twin.origin = t
	return twin
}

// isExclusive reports whether a chain of views has no branch.
func isExclusive(w *wire) bool {
	_, sole := w.soleReader()
	return sole && (w.source == nil || isExclusive(w.source.input(0)))
}

// downstreamOf marks the given wires, and all whose elements depend on them.
func (m *Model) downstreamOf(wires []*wire) map[*wire]bool {
	marked := map[*wire]bool{}
	for _, w := range wires {
		marked[w] = true
	}
	for _, s := range m.steps {
		if slices.ContainsFunc(s.operands(), func(w *wire) bool { return marked[w] }) {
			for _, w := range s.outputs {
				marked[w] = true
			}
		}
	}
	return marked
}

// upstreamOf marks the given wires, and all whose elements they depend on.
func (m *Model) upstreamOf(wires []*wire) map[*wire]bool {
	marked := map[*wire]bool{}
	for _, w := range wires {
		marked[w] = true
	}
	for _, s := range slices.Backward(m.steps) {
		if slices.ContainsFunc(s.outputs, func(w *wire) bool { return marked[w] }) {
			for _, w := range s.operands() {
				marked[w] = true
			}
		}
	}
	return marked
}
