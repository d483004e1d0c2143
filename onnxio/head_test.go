package onnxio

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxbuild"
	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxpb"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

func TestReplaceHead(t *testing.T) {
	features := expr{"Flatten", expr{"GlobalAveragePool", x}}
	pooled := expr{"GlobalAveragePool", expr{"Relu", expr{"Conv", x, weights{5, 4, 1, 1}}}}
	var paths []string
	dir := t.TempDir()
	for name, c := range map[string]struct {
		expr
		output ints
	}{
		"Gemm":             {expr{"Gemm", features, weights{5, 4}, weights{5}, attrs{"transB": 1}}, ints{1, 5}},
		"Gemm with beta":   {expr{"Gemm", features, weights{4, 5}, 0.0, attrs{"beta": 0.0}}, ints{1, 5}},
		"MatMul alone":     {expr{"Softmax", expr{"MatMul", features, expr{"Transpose", weights{5, 4}}}}, ints{1, 5}},
		"MatMul and Add":   {expr{"Add", expr{"MatMul", features, reshaped(weights{2, 2, 5}, 4, 5)}, weights{1, 5}}, ints{1, 5}},
		"Conv":             {pooled, ints{1, 5, 1, 1}},
		"Conv and Reshape": {reshaped(pooled, 1, 5), ints{1, 5}},
		"a built shape":    {expr{"Reshape", pooled, expr{"Concat", expr{"Shape", x, attrs{"end": 1}}, ints{5}, attrs{"axis": 0}}}, ints{1, 5}},
	} {
		t.Run(name, func(t *testing.T) {
			b := onnxbuild.New(17)
			b.Input(x, image...)
			y := c.add(b)
			b.Graph.ValueInfo = append(b.Graph.ValueInfo, onnxpb.NewValue(y, onnxpb.Float32, c.output...))
			b.Output(b.Op("Identity", y), c.output...)
			m := parse(b)
			head := m.Layers()[0]
			must(head, m.ReplaceHead(head, 7))
			must(head, m.ReplaceHead(head, 3))

			want := graph.Shape(c.output).With(1, 3)
			if got := summary(head); got != "3x4x1/1, bias" || !want.Equal(m.Outputs()[0].Dims) {
				t.Errorf("got %s with the output %v", got, m.Outputs()[0].Dims)
			}
			if slices.ContainsFunc(slices.Concat(head.Weight.Data, head.Bias.Data), func(w float32) bool { return w != 0 }) {
				t.Error("the new head is not all zeros")
			}
			perturb(m)
			expectCanonical(t, m, image)
			path := must(m.Write(filepath.Join(dir, name+".onnx")))[0]
			for _, stored := range tensorsOf(readMessage[onnxpb.Model](path)) {
				if slices.Contains(stored.Dims, 5) || slices.Contains(stored.Dims, 7) {
					t.Errorf("the old %s is still in the file", stored.GetName())
				}
			}
			expectAgreement(t, m, path)
			paths = append(paths, path)
		})
	}
	expectValid(t, paths...)
}

func TestReplaceHeadLeavesSharedTensorsToOthers(t *testing.T) {
	m := parse(build(17, matrix, func(b *builder, x string) string {
		w, bias := b.Random("w", 4, 4), b.Random("bias", 4)
		return b.Op("Gemm", b.Op("Gemm", x, w, bias), w, bias)
	}))
	first, head := m.Layers()[0], m.Layers()[1]
	kept := slices.Concat(first.Weight.Data, first.Bias.Data)
	must(head, m.ReplaceHead(head, 2))
	again := must(Read(written(t, m))).Layers()[0]
	expectClose(t, "the first layer", slices.Concat(again.Weight.Data, again.Bias.Data), kept, 0)
	perturb(m)
	expectAgreement(t, m, written(t, m))
}

func TestHeadsThatCannotBeReplaced(t *testing.T) {
	dense := expr{"MatMul", x, weights{4, 6}}
	for cause, e := range map[string]expr{
		"final layers":            {"MatMul", dense, weights{6, 2}},
		"weights for its classes": {"PRelu", dense, weights{6}},
		"splits its classes":      reshaped(dense, 3, 2, 3),
	} {
		b := e.model(17, matrix)
		m := parse(b)
		expectError(t, m.ReplaceHead(m.Layers()[0], 9), "test.onnx: ", cause)
		if !slices.Equal(must(os.ReadFile(written(t, m))), b.Bytes()) {
			t.Errorf("%s: the model has changed", cause)
		}
	}
}
