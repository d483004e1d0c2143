package onnxio

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/onnx-gwp/onnx-gwp/internal/testenv"
	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxpb"
)

// thinnedPair has two products, of which the first keeps a tenth of its weights and the second half.
func thinnedPair(irVersion int64) *Model {
	b := build(9, ints{1, 32}, func(b *builder, x string) string {
		return b.Op("MatMul", b.Op("MatMul", x, b.Random("few", 32, 32)), b.Random("half", 32, 32))
	})
	b.Graph.Outputs[0].Type = b.Graph.Inputs[0].Type
	if b.Model.IrVersion = &irVersion; irVersion < 4 {
		b.Input("few", 32, 32)
		b.Input("half", 32, 32)
	}
	m := parse(b)
	for i, period := range []int{10, 2} {
		for k := range m.Layers()[i].Weight.Data {
			if k%period != 0 {
				m.Layers()[i].Weight.Data[k] *= 0 // which leaves some with a sign
			}
		}
	}
	return m
}

func TestSparseStorageIsSmallerAndMeansTheSame(t *testing.T) {
	for _, irVersion := range []int64{3, 8} {
		m, path := thinnedPair(irVersion), filepath.Join(t.TempDir(), "sparse.onnx")
		must(m.WriteSparse(path))
		dense, file := written(t, m), &onnxpb.Model{}
		data := must(os.ReadFile(path))
		if err := proto.Unmarshal(data, file); err != nil || len(file.Graph.SparseInitializers) != 1 || len(data) > len(must(os.ReadFile(dense)))*3/4 {
			t.Errorf("%d bytes with %d sparse tensors: %v", len(data), len(file.Graph.SparseInitializers), err)
		}
		again, x := must(Read(path)), noise(1, 1, 32)
		for i, layer := range again.Layers() {
			if !slices.Equal(layer.Weight.Data, m.Layers()[i].Weight.Data) {
				t.Errorf("%s was read back changed", layer.Name)
			}
		}
		want := inORT(t, dense, x)[0].Data
		expectClose(t, "the sparse file", inORT(t, path, x)[0].Data, want, 1e-6)
		expectClose(t, "its dense copy", inORT(t, written(t, again), x)[0].Data, want, 1e-6)
		check := exec.CommandContext(t.Context(), testenv.ONNXPython(t), "-c", "import onnx, sys; onnx.checker.check_model(sys.argv[1])", path)
		if report, err := check.CombinedOutput(); err != nil {
			t.Errorf("onnx.checker: %v\n%s", err, report)
		}
	}
}

func withSparse(indices *onnxpb.Tensor, dims ...int64) []byte {
	return build(13, ints{1, 2}, func(b *builder, x string) string {
		values := onnxpb.NewTensor("w", onnxpb.Float32, floats{5, 7}, 2)
		b.Graph.SparseInitializers = []*onnxpb.SparseTensor{{Values: values, Indices: indices, Dims: dims}}
		return b.Op("MatMul", x, "w")
	}).Bytes()
}

func TestSparseCoordinatesAreRead(t *testing.T) {
	data := withSparse(onnxpb.NewTensor("", onnxpb.Int64, ints{0, 2, 1, 0}, 2, 2), 2, 3)
	expectAgreement(t, must(Parse("test.onnx", data)), save(t, "test.onnx", data))
}

func TestDamagedSparseTensorsAreRefused(t *testing.T) {
	flat := func(indices ...int) *onnxpb.Tensor { return onnxpb.NewTensor("", onnxpb.Int64, indices, len(indices)) }
	for phrase, data := range map[string][]byte{
		"index 6":      withSparse(flat(0, 6), 2, 3),
		"index -1":     withSparse(flat(-1, 2), 2, 3),
		"has 2 values": withSparse(flat(0), 2, 3),
		"no indices":   withSparse(nil, 2, 3),
		"limit of 2":   withSparse(flat(0, 1), 2, 1<<30),
	} {
		_, err := Parse("test.onnx", data)
		expectError(t, err, phrase)
	}
}
