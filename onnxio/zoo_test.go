//go:build full

package onnxio

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/onnx-gwp/onnx-gwp/internal/testenv"
	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxpb"
	"github.com/onnx-gwp/onnx-gwp/runtime/autodiff"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// TestZoo checks each model of testdata/zoo.py against onnxruntime forwards, and
// against PyTorch backwards.
func TestZoo(t *testing.T) {
	for _, path := range must(filepath.Glob(filepath.Join(testenv.Zoo(t), "*.onnx"))) {
		name := strings.TrimSuffix(path, ".onnx")
		t.Run(filepath.Base(name), func(t *testing.T) {
			want := map[string]graph.Tensor{}
			for _, stored := range readMessage[onnxpb.Graph](name + ".want").Initializers {
				want[stored.GetName()] = graph.Tensor{Shape: stored.Shape(), Data: onnxpb.Decode[float32](stored)}
			}
			m, input := must(Read(path)), want["input"]
			samples := []graph.Tensor{input, rotated(input, 1), rotated(input, 5)}
			expectSites(t, m, must(m.Lower(input.Shape.With(0, 3))))
			evaluator(byCPU).agreesWithORT(t, m, path, 1e-3, samples...)
			expectPyTorchGradients(t, m, joined(samples...), want)
			t.Logf("%d units of channels", expectNarrowing(t, m, input).Units-1)
		})
	}
}

// rotated is another valid input, whether x holds pixels or tokens.
func rotated(x graph.Tensor, by int) graph.Tensor {
	return graph.Tensor{Shape: x.Shape, Data: slices.Concat(x.Data[by:], x.Data[:by])}
}

// expectPyTorchGradients differentiates a batch, with a loss on its first sample alone.
func expectPyTorchGradients(t *testing.T, m *Model, batch graph.Tensor, want map[string]graph.Tensor) {
	net := must(m.Lower(batch.Shape))
	input, y := net.Inputs[0], net.Outputs[0]
	padded := func(first floats, size int) floats { return append(first, make(floats, size-len(first))...) }
	loss := graph.Mul(y, graph.Constant(padded(want["cotangent"].Data, y.Size()), y.Shape...))

	var leaves []*graph.Node
	var expected []floats
	if gradient, ok := want["input gradient"]; ok {
		leaves, expected = append(leaves, input), append(expected, padded(gradient.Data, input.Size()))
	}
	for _, v := range graph.Variables(y) {
		if gradient, ok := want[v.Name]; ok && v.Role == graph.Parameter {
			leaves, expected = append(leaves, v), append(expected, gradient.Data)
		}
	}
	if missed := len(want) - len(leaves) - len([]string{"input", "cotangent"}); missed > 0 {
		t.Errorf("%d of PyTorch's parameters are not parameters here", missed)
	}
	// Rounding can put one ReLU on the other side of zero, which moves the gradients
	// of all earlier layers by a few percent.
	const tolerance = 5e-2
	for i, got := range byCPU(map[*graph.Node]floats{input: batch.Data}, autodiff.Gradients(loss, leaves...)...) {
		expectClose(t, "the gradient of "+leaves[i].Name, got, expected[i], tolerance)
	}
}
