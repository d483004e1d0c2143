package gwp_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/onnx-gwp/onnx-gwp/gwp"
	"github.com/onnx-gwp/onnx-gwp/internal/testenv"
	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxbuild"
)

func inspect(t *testing.T, model []byte, signal bool) *gwp.Inspection {
	t.Helper()
	result, err := gwp.Inspect(t.Context(), gwp.InspectOptions{Model: forBytes(t, model).Model, Signal: signal})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := json.Marshal(result); err != nil {
		t.Error(err)
	}
	return result
}

func TestInspectCounts(t *testing.T) {
	b := onnxbuild.New(17)
	x := b.Op("Conv", b.Input("image", -1, 3, 8, 8), b.Random("stem", 4, 3, 3, 3), b.Random("bias", 4)) // to 6x6
	x = b.Op("Conv", x, b.Random("depthwise", 4, 1, 3, 3), onnxbuild.Attrs{"group": 4})                 // to 4x4
	x = b.Op("ConvTranspose", x, b.Random("up", 4, 2, 2, 2), onnxbuild.Attrs{"strides": []int{2, 2}})   // to 8x8
	x = b.Op("Flatten", b.Op("GlobalAveragePool", x))
	tied := b.Weight("tied", []float32{1, 0, 0, 2}, 2, 2)
	b.Output(b.Op("Gemm", b.Op("MatMul", b.Op("MatMul", x, tied), tied), b.Random("head", 2, 5)), -1, 5)
	b.Output(b.Op("MatMul", x, b.Random("aside", 2, 3)), -1, 3)

	r := inspect(t, b.Bytes(), false)
	var got []string
	for _, l := range r.Layers {
		got = append(got, fmt.Sprint(l.WeightName, l.Shape, l.Parameters, l.MACs, l.Zeros, l.Pruned))
	}
	want := []string{
		fmt.Sprint("stem[4 3 3 3] 112 ", 6*6*4*27, " 0 false"), fmt.Sprint("depthwise[4 1 3 3] 36 ", 4*4*4*9, " 0 false"),
		fmt.Sprint("up[4 2 2 2] 32 ", 8*8*2*4, " 0 true"), "tied[2 2] 4 8 2 true", "head[2 5] 10 10 0 false", "aside[2 3] 6 6 0 false",
	}
	if !slices.Equal(got, want) || r.Parameters != 200 || r.MACs != 5000 {
		t.Errorf("%d parameters and %d MACs in\n%q, want\n%q", r.Parameters, r.MACs, got, want)
	}
	if len(r.Untrainable) != 1 || !strings.HasSuffix(r.Untrainable[0], "reaches "+r.Layers[5].Name) {
		t.Errorf("untrainable: %q", r.Untrainable)
	}
}

func TestInspectSaysWhatCannotBeTrained(t *testing.T) {
	for _, c := range []struct {
		want, op string
		input    []int
	}{
		{"not supported: Mystery", "Mystery", []int{1, 3, 4, 4}},
		{"does not take images", "Relu", []int{-1, -1, 4}},
		{"not a classifier", "Relu", []int{1, 3, 4, 4}},
	} {
		b := onnxbuild.New(17)
		b.Output(b.Op(c.op, b.Op("MatMul", b.Input("x", c.input...), b.Random("w", 4, 4))))
		if r := inspect(t, b.Bytes(), false); len(r.Layers) != 1 || !strings.Contains(strings.Join(r.Untrainable, "\n"), c.want) {
			t.Errorf("%d layers and %q, want %q", len(r.Layers), r.Untrainable, c.want)
		}
	}
}

func TestInspectDescribesAQuantisedModel(t *testing.T) {
	r, err := gwp.Inspect(t.Context(), gwp.InspectOptions{Model: testenv.SharedData(t, "models", "mnist_quantized.onnx")})
	if err != nil || r.Opset != 10 || !strings.Contains(r.Untrainable[0], "quantised") {
		t.Errorf("got %+v and %v", r, err)
	}
}

// stack is 30 fully connected layers, each followed by the given operators.
func stack(operators ...string) []byte {
	const width = 256
	b := onnxbuild.New(17)
	x, ones := b.Input("x", -1, width), slices.Repeat([]float32{1}, width)
	for i := range 30 {
		x = b.Op("Gemm", x, b.Weight(fmt.Sprint("w", i+1), make([]float32, width*width), width, width))
		for _, op := range operators {
			if op == "BatchNormalization" {
				x = b.Op(op, x, ones, ones, ones, ones)
			} else {
				x = b.Op(op, x)
			}
		}
	}
	b.Output(x, -1, width)
	return b.Bytes()
}

// With -v, this prints the table of docs/inside.md.
func TestTheSignalInThirtyLayers(t *testing.T) {
	const relu, normalised = "Relu", "BatchNormalization Relu"
	for _, c := range []struct {
		operators, scheme string
		low, high         float64 // of the last layer's activation variance against the second's
		findings          string
	}{
		{relu, "he-normal", 0.1, 10, ""},
		{relu, "xavier-normal:1", 0.1 / (1 << 28), 10.0 / (1 << 28), "activations-vanish gradients-vanish"},
		{relu, "xavier-normal", 0.1, 10, ""},
		{relu, "xavier-backward-normal", 0.1, 10, ""},
		{relu, "normal:1", 1e30, 1e40, "activations-explode gradients-explode"},
		{relu, "constant:0.004", 0.1, 10, "identical always-on"},
		{relu, "uniform:0,0.008", 0.1, 10, "always-on"},
		{relu, "uniform:-0.008,0", 0, 0, "activations-vanish gradients-vanish dead"},
		{normalised, "he-normal", 0.8, 1.25, ""},
		{normalised, "xavier-normal:1", 0.8, 1.25, ""},
		{"Tanh", "xavier-normal", 0.5, 1, ""},
		{"Tanh", "xavier-backward-normal", 0.02, 0.1, ""},
		{"Sigmoid", "xavier-normal", 0.2, 0.5, "gradients-vanish"},
		{"Sigmoid", "xavier-backward-normal", 0.5, 1, "gradients-vanish"},
	} {
		r := inspect(t, initialised(t, stack(strings.Fields(c.operators)...), c.scheme), true)
		var kinds []string
		for _, finding := range r.Findings {
			kinds = append(kinds, finding.Kind)
		}
		first, last := r.Layers[1], r.Layers[29]
		row := fmt.Sprintf("| %s | `%s` | %v | %v | %v | %v | %s |", c.operators, c.scheme, first.Activations, last.Activations, last.Gradients, first.Gradients, kinds)
		t.Log(row)
		if kept := float64(last.Activations / first.Activations); kept < c.low || kept > c.high || strings.Join(kinds, " ") != c.findings {
			t.Errorf("want %g to %g of the variance and [%s], but got %s", c.low, c.high, c.findings, row)
		}
	}
}
