package onnxio

import (
	"os"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxpb"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

func variablesByRole(m *Model, shape ints) map[graph.Role][]string {
	names := map[graph.Role][]string{}
	for _, v := range graph.Variables(must(m.Lower(shape)).Outputs...) {
		names[v.Role] = append(names[v.Role], v.Name)
	}
	return names
}

func TestRoles(t *testing.T) {
	want := map[graph.Role][]string{
		graph.Parameter:  {"filters", "gain", "offset", "head", "head.bias"},
		graph.State:      {"variance", "mean"},
		graph.AbsentBias: {"Conv1.bias"},
	}
	if diff := cmp.Diff(want, variablesByRole(parse(classifier(onnxpb.Float32)), image)); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyWhatWasLearntIsAParameter(t *testing.T) {
	m := parse(build(17, ints{1, 2, 4}, func(b *builder, x string) string {
		x = b.Op("Mul", b.Op("Add", x, b.Random("input mean", 4)), b.Random("input scale", 4))
		x = b.Op("Relu", b.Op("MatMul", x, b.Random("projection", 4, 4)))
		x = b.Op("Concat", b.Op("Expand", b.Weight("token", make(floats, 4), 1, 1, 4), ints{1, 1, 4}), x, attrs{"axis": 1})
		x = b.Op("Add", x, b.Random("positions", 1, 3, 4))
		x = b.Op("Add", x, b.Op("Gather", b.Random("table", 9, 4), ints{8, 0, 2}))
		x = b.Op("Add", x, b.Weight("mask", floats{0, -100, 0, -100}, 4))
		x = b.Op("Add", x, b.Weight("grid", floats{0.5, 1.5, 2.5}, 3, 1))
		x = b.Op("Mul", b.Op("Mul", x, b.Random("rotations", 3, 4)), 0.123)
		x = b.Op("InstanceNormalization", b.Op("Reshape", x, ints{1, 2, 6}), floats{1, 1}, floats{0, 0})
		return b.Op("Mul", x, b.Random("layer scale", 6))
	}))
	got := variablesByRole(m, ints{1, 2, 4})[graph.Parameter]
	if diff := cmp.Diff([]string{"token", "projection", "positions", "table", "layer scale"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestVariablesOutliveLowering(t *testing.T) {
	m := parse(classifier(onnxpb.Float32))
	one, many := must(m.Lower(image)), must(m.Lower(graph.Shape(image).With(0, 4)))
	if !slices.Equal(graph.Variables(one.Outputs...), graph.Variables(many.Outputs...)) {
		t.Error("two networks of one model have different variables")
	}
}

// An untrained export has one tensor of zeros and one of ones, whatever they are for.
func TestWeightsStayTiedAndVectorsAreSplit(t *testing.T) {
	b := build(17, image, func(b *builder, x string) string {
		tied, zeros, ones := b.Random("tied", 4, 4, 1, 1), b.Weight("zeros", make(floats, 4), 4), b.Weight("ones", floats{1, 1, 1, 1}, 4)
		x = b.Op("Conv", b.Op("Conv", x, tied, zeros), b.Op("Identity", tied), b.Op("Identity", zeros))
		x = b.Op("BatchNormalization", x, ones, zeros, zeros, ones)
		return b.Op("InstanceNormalization", b.Op("Relu", x), b.Op("Identity", ones), zeros)
	})
	m := parse(b)
	first, second := m.Layers()[0], m.Layers()[1]
	roles := variablesByRole(m, image)
	if first.Weight != second.Weight || len(roles[graph.Parameter]) != 7 || len(roles[graph.State]) != 2 {
		t.Errorf("got the variables %v, want the weights, two biases, two gains, two offsets and two statistics", roles)
	}
	if !slices.Equal(must(os.ReadFile(written(t, m))), b.Bytes()) {
		t.Error("splitting changed the file, though no value changed")
	}

	for _, stored := range m.variables {
		stored.variable.Data[1]++
		expectAgreement(t, m, written(t, m))
		if again := must(Read(written(t, m))); len(again.steps) != len(m.steps) || again.Layers()[0].Weight != again.Layers()[1].Weight {
			t.Errorf("changing %s changed the nodes, or untied the weights", stored.name)
		}
		stored.variable.Data[1]--
	}
}
