package onnxio_test

import (
	"testing"

	"github.com/onnx-gwp/onnx-gwp/onnxio"
	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxbuild"
)

func TestActivationAfter(t *testing.T) {
	b := onnxbuild.New(17)
	image, ones := b.Input("image", 1, 2, 4, 4), []float32{1, 1}
	var want []onnxio.Activation
	conv := func(op string, slope float64) string {
		want = append(want, onnxio.Activation{Op: op, Slope: slope})
		return b.Op("Conv", image, b.Random(string(rune('a'+len(want))), 2, 2, 1, 1))
	}
	gated := func(x string, gate func(string) string) string { return b.Op("Mul", x, gate(x)) }
	for _, output := range []string{
		conv("", 0),
		b.Op("Softmax", conv("", 0)),
		b.Op("Tanh", b.Op("MaxPool", conv("Tanh", 0), onnxbuild.Attrs{"kernel_shape": []int{2, 2}})),
		b.Op("Relu", b.Op("Add", image, b.Op("BatchNormalization", conv("Relu", 0), ones, ones, ones, ones))),
		b.Op("Clip", conv("Relu", 0), 0.0, 6.0),
		b.Op("Clip", conv("", 0), -1.0, 1.0),
		b.Op("LeakyRelu", conv("LeakyRelu", 0.25), onnxbuild.Attrs{"alpha": 0.25}),
		b.Op("PRelu", conv("PRelu", 0.5), b.Weight("slopes", []float32{0.25, 0.75}, 2, 1, 1)),
		b.Op("Mul", image, b.Op("Sigmoid", conv("Sigmoid", 0))), // as in squeeze and excitation
		gated(conv("Swish", 0), func(x string) string { return b.Op("Sigmoid", x) }),
		gated(conv("Gelu", 0), func(x string) string { return b.Op("Add", b.Op("Erf", b.Op("Div", x, 1.414)), 1.0) }),
		// The activation of the next layer is not this one's.
		b.Op("Relu", b.Op("Conv", conv("", 0), b.Random("next", 2, 2, 1, 1))),
	} {
		b.Output(output)
	}
	model, err := onnxio.Parse("model", b.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	for i, activation := range want {
		if got := model.ActivationAfter(model.Layers()[i]); got != activation {
			t.Errorf("layer %d has %v, want %v", i, got, activation)
		}
	}
}
