package onnxio

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/proto"

	"github.com/onnx-gwp/onnx-gwp/internal/testenv"
	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxpb"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// TestOtherPeoplesExports covers files from CNTK, Caffe2, tf2onnx, Paddle and old PyTorch.
func TestOtherPeoplesExports(t *testing.T) {
	var changed []string
	dir := t.TempDir()
	for _, path := range must(filepath.Glob(filepath.Join(testenv.SharedData(t, "models"), "*.onnx"))) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			m := must(Read(path))
			expectLossless(t, m)
			if strings.Contains(path, "quantized") {
				expectError(t, m.Check(), "is quantised", "ConvInteger")
				return
			}
			shape := graph.Shape(m.Inputs()[0].Dims).With(0, 1)
			if slices.Contains(shape, -1) {
				shape = graph.Shape{1, 3, 48, 192}
			}
			expectSites(t, m, must(m.Lower(shape.With(0, 3))))
			agrees := func(path string) {
				tolerance := map[string]float64{"float32": 1e-4, "float16": 1e-2}[m.Inputs()[0].Type]
				evaluator(byCPU).agreesWithORT(t, m, path, tolerance, noise(1, shape...), noise(2, shape...), noise(3, shape...))
			}
			agrees(path)

			head := m.Layers()[len(m.Layers())-1]
			must(head, m.ReplaceHead(head, 7))
			perturb(m)
			m.Round()
			out := must(m.Write(filepath.Join(dir, filepath.Base(path))))[0]
			agrees(out)
			changed = append(changed, out)
		})
	}
	expectValid(t, changed...)
}

// expectLossless compares all fields, known or not, after writing a model unchanged.
func expectLossless(t *testing.T, m *Model) {
	t.Helper()
	original := readMessage[onnxpb.Model](m.Files()[0])
	for _, stored := range tensorsOf(original) {
		must(stored, m.loadTensor(stored))
	}
	path := written(t, m)
	if !proto.Equal(readMessage[onnxpb.Model](path), original) {
		t.Error("writing the model unchanged has changed it")
	}
	if diff := cmp.Diff(m.Inputs(), must(Read(path)).Inputs()); diff != "" {
		t.Error(diff)
	}
}
