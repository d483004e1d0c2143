package onnxio

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxpb"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

func constantNode(element onnxpb.Element, shape ...int) *onnxpb.Tensor {
	return onnxpb.NewTensor("", element, noise(7, shape...).Data, shape...)
}

func summary(l *Layer) string {
	bias := "no bias"
	if l.Bias != nil {
		bias = map[graph.Role]string{graph.Parameter: "bias", graph.AbsentBias: "absent bias"}[l.Bias.Role]
	}
	return fmt.Sprintf("%dx%dx%d/%d, %s", l.Filters, l.Channels, l.Taps, l.Groups, bias)
}

func TestLayers(t *testing.T) {
	conv := expr{"Conv", x, weights{6, 4, 2, 2}}
	for name, c := range map[string]struct {
		shape ints
		expr
		want string
	}{
		"plain":              {image, expr{"Conv", x, weights{6, 2, 3, 2}, weights{6}, attrs{"group": 2}}, "6x2x6/2, bias"},
		"in a Constant node": {image, expr{"Conv", x, constantNode(onnxpb.Float32, 6, 4, 1, 1)}, "6x4x1/1, absent bias"},
		"behind Identity":    {signal, expr{"Conv", x, expr{"Identity", weights{6, 4, 3}}, expr{"Identity", weights{6}}}, "6x4x3/1, bias"},
		"behind Transpose":   {image, expr{"Conv", x, expr{"Transpose", weights{2, 3, 4, 5}, attrs{"perm": ints{3, 2, 0, 1}}}}, "5x4x6/1, absent bias"},
		"behind Cast":        {matrix, expr{"Gemm", x, asFloat(expr{"Identity", constantNode(onnxpb.Float16, 4, 5)})}, "5x4x1/1, absent bias"},
		"behind Reshape":     {matrix, expr{"MatMul", x, expr{"Reshape", expr{"Transpose", weights{5, 2, 2}}, ints{4, 5}}}, "5x4x1/1, no bias"},
		"transposed":         {image, expr{"ConvTranspose", x, weights{4, 3, 2, 2}, attrs{"group": 2}}, "6x2x4/2, absent bias"},
		"Gemm transposed":    {matrix, expr{"Gemm", x, weights{5, 4}, weights{1, 5}, attrs{"transB": 1}}, "5x4x1/1, bias"},
		"Gemm with beta":     {matrix, expr{"Gemm", x, weights{4, 5}, weights{5}, attrs{"beta": 2.0}}, "5x4x1/1, no bias"},
		"on the left":        {matrix, expr{"Gemm", weights{3, 5}, x, attrs{"transA": 1}}, "5x3x1/1, absent bias"},
		"MatMul and Add":     {signal, expr{"Add", weights{5}, expr{"MatMul", x, weights{9, 5}}}, "5x9x1/1, bias"},
		"Conv and Add":       {image, expr{"Add", conv, expr{"Reshape", weights{6}, ints{1, 6, 1, 1}}}, "6x4x4/1, bias"},
		"Add along rows":     {image, expr{"Add", conv, weights{6, 1}}, "6x4x4/1, absent bias"},
		"computed zeros":     {image, expr{"Conv", x, weights{6, 4, 1, 1}, expr{"Expand", expr{"CastLike", 0.0, x}, ints{6}}}, "6x4x1/1, absent bias"},
	} {
		t.Run(name, func(t *testing.T) {
			m := parse(c.model(17, c.shape))
			l := m.Layers()[0]
			if got := summary(l); got != c.want || !l.ReadsInput || !l.Final {
				t.Errorf("got %s in %+v, want %s", got, l, c.want)
			}
			expectCanonical(t, m, c.shape)
			perturb(m)
			m.Round()
			expectAgreement(t, m, written(t, m))
		})
	}
}

// expectCanonical checks that the weights which Canonical lists for the last
// filter are those, and all those, that its output depends on.
func expectCanonical(t *testing.T, m *Model, shape ints) {
	t.Helper()
	net := must(m.Lower(shape))
	expectSites(t, m, net)
	site := net.Sites[0]
	l, input := site.Layer, map[*graph.Node]floats{net.Inputs[0]: noise(1, shape...).Data}
	original := slices.Clone(l.Weight.Data)
	defer copy(l.Weight.Data, original)

	want := byReference(input, site.Product)[0]
	for i := l.Filters - 1; i < len(want); i += l.Filters {
		want[i] = 0
	}
	canonical := l.Canonical(l.Weight.Data)
	clear(canonical[(l.Filters-1)*l.Channels*l.Taps:])
	if !slices.Equal(l.Weight.Data, original) {
		t.Error("Canonical did not copy")
	}
	copy(l.Weight.Data, l.Stored(canonical))
	expectClose(t, "without the last filter", byReference(input, site.Product)[0], want, 0)
}

func TestCanonicalPutsChannelsBeforeTaps(t *testing.T) {
	l := parse(expr{"Conv", x, expr{"Transpose", weights{2, 4, 1}}}.model(17, signal)).Layers()[0]
	if got := l.Canonical(floats{0, 1, 2, 3, 4, 5, 6, 7}); !slices.Equal(got, floats{0, 4, 1, 5, 2, 6, 3, 7}) {
		t.Errorf("got %v", got)
	}
}

func TestFirstAndFinalLayers(t *testing.T) {
	m := parse(build(17, matrix, func(b *builder, x string) string {
		features := b.Op("Relu", b.Op("MatMul", b.Op("MatMul", b.Op("Sub", x, 0.5), b.Random("a", 4, 4)), b.Random("b", 4, 4)))
		b.Op("MatMul", features, b.Random("unused", 4, 4))
		b.Output(features)
		b.Output(b.Op("MatMul", features, b.Random("auxiliary", 4, 2)))
		return b.Op("Softmax", b.Op("MatMul", features, b.Random("head", 4, 2)))
	}))
	var got []string
	for _, l := range m.Layers() {
		got = append(got, fmt.Sprintln(l.Weight.Name, l.ReadsInput, l.Final))
	}
	if diff := cmp.Diff([]string{"a true false\n", "b false false\n", "auxiliary false true\n", "head false true\n"}, got); diff != "" {
		t.Error(diff)
	}
	expectAgreement(t, m, written(t, m))
}

func TestSubstitutingOutputCutsTheLayerOff(t *testing.T) {
	m := parse(classifier(onnxpb.Float32))
	for _, batch := range (ints{1, 3}) {
		net := must(m.Lower(graph.Shape(image).With(0, batch)))
		for _, site := range net.Sites {
			cut := graph.Substitute(net.Outputs, map[*graph.Node]*graph.Node{site.Output: graph.Input("cut", site.Output.Shape...)})
			left := graph.Variables(cut...)
			if slices.Contains(left, site.Layer.Weight) || slices.Contains(left, site.Layer.Bias) {
				t.Errorf("%s still matters at a batch of %d", site.Layer.Name, batch)
			}
		}
	}
}
