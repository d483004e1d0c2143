package onnxio

import "github.com/onnx-gwp/onnx-gwp/runtime/graph"

// Variables lists every weight and running statistic of the model.
func (m *Model) Variables() []*graph.Node {
	variables := make([]*graph.Node, len(m.variables))
	for i, t := range m.variables {
		variables[i] = t.variable
	}
	return variables
}

// Neutrals maps the model's biases, gains and running statistics to the value
// at which each leaves its input as it is.
func (m *Model) Neutrals() map[*graph.Node]float32 { return neutrals(m.steps) }

// NeutralsAfter is [Model.Neutrals] for a layer's bias and the normalisation that reads it.
func (m *Model) NeutralsAfter(l *Layer) map[*graph.Node]float32 {
	var steps []*step
	for _, w := range follow(l.weight.outputs[0], func(s *step) bool { return s.isAnyOf(views, carriers, normalisations) || s.isAffine() }) {
		steps = append(steps, w.source)
	}
	return neutrals(steps)
}

// neutralInputs has the neutral value of an operator's inputs, by their index.
var neutralInputs = map[string]map[int]float32{
	"Conv": {2: 0}, "ConvTranspose": {2: 0}, "Gemm": {2: 0},
	"Add": {0: 0, 1: 0}, "Mul": {0: 1, 1: 1},
	"BatchNormalization":    {1: 1, 2: 0, 3: 0, 4: 1},
	"InstanceNormalization": {1: 1, 2: 0}, "GroupNormalization": {1: 1, 2: 0},
	"LayerNormalization": {1: 1, 2: 0}, "RMSNormalization": {1: 1},
}

func neutrals(steps []*step) map[*graph.Node]float32 {
	values := map[*graph.Node]float32{}
	for _, s := range steps {
		for i, value := range neutralInputs[s.op] {
			// Position embeddings are added too, but are no vectors.
			if t := storedBehind(s.input(i), views, selections); t != nil && t.variable != nil && isVector(t.Shape()) {
				values[t.variable] = value
			}
		}
	}
	return values
}
