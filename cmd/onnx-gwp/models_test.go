package main

import (
	"math"
	"os"
	"testing"

	"github.com/onnx-gwp/onnx-gwp/fixtures"
	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxbuild"
	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxpb"
)

// spoilt is a model of one layer, after an edit.
func spoilt(edit func(b *onnxbuild.Builder, weights *onnxpb.Tensor)) []byte {
	b := onnxbuild.New(17)
	b.Output(b.Op("Relu", b.Op("MatMul", b.Input("x", 1, 2), b.Random("w", 2, 2))), 1, 2)
	edit(b, b.Graph.Initializers[0])
	return b.Bytes()
}

func withWeightsIn(file string) []byte {
	return spoilt(func(_ *onnxbuild.Builder, w *onnxpb.Tensor) {
		w.Raw, w.Location, w.External = nil, new(int32(1)), []*onnxpb.Entry{{Key: new("location"), Value: &file}}
	})
}

func TestABadModelGetsOneLineAndNoOutput(t *testing.T) {
	f := newFolder(t)
	f.write("short.bin", make([]byte, 15))
	for cause, model := range map[string][]byte{
		"is empty":                      nil,
		"is cut short":                  fixtures.Model[:len(fixtures.Model)/2],
		"is a Git LFS pointer":          []byte("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n"),
		"zip .* PyTorch checkpoint":     []byte("PK\x03\x04\x00\x00archive/data.pkl"),
		"pickle, .* PyTorch checkpoint": []byte("\x80\x02\x8a\nl\xfc\x9cF"),
		"gone.bin.* is missing":         withWeightsIn("gone.bin"),
		"short.bin.* is cut short":      withWeightsIn("short.bin"),
		`"w" are not all finite`: spoilt(func(_ *onnxbuild.Builder, w *onnxpb.Tensor) {
			copy(w.Raw, onnxpb.Encode(onnxpb.Float32, []float64{math.Inf(1)}))
		}),
		"cycle": spoilt(func(b *onnxbuild.Builder, _ *onnxpb.Tensor) {
			b.Graph.Nodes[0].Inputs[0] = b.Graph.Nodes[1].Outputs[0]
		}),
		`dimensions \[3 2\] need 24 bytes`:      spoilt(func(_ *onnxbuild.Builder, w *onnxpb.Tensor) { w.Dims[0] = 3 }),
		"over the limit of 4294967296 elements": spoilt(func(_ *onnxbuild.Builder, w *onnxpb.Tensor) { w.Dims[0] = 1 << 40 }),
		"over the limit of 200000 nodes": spoilt(func(b *onnxbuild.Builder, _ *onnxpb.Tensor) {
			for range 200_000 {
				b.Op("Relu", "x")
			}
		}),
		"over the limit of 32 deep": spoilt(func(b *onnxbuild.Builder, _ *onnxpb.Tensor) {
			for range 33 {
				inner := b.Subgraph()
				b.Op("If", "x", onnxbuild.Attrs{"then_branch": inner})
				b = inner
			}
		}),
	} {
		f.write("bad.onnx", model)
		f.refuses("bad.onnx: .*"+cause, "prune bad.onnx")
	}
}

func TestABadTensorFileGetsOneLineAndNoOutput(t *testing.T) {
	array := func(shape string) string {
		header := "{'descr': '<f4', 'fortran_order': False, 'shape': (" + shape + "), }\n"
		return "\x93NUMPY\x01\x00" + string([]byte{byte(len(header)), 0}) + header
	}
	f := newFolder(t)
	for cause, data := range map[string]string{
		"not a NumPy array":              "1,2,3\n",
		"it is cut short":                array("4, 3, 32, 32")[:40],
		"its shape needs 49152 bytes":    array("4, 3, 32, 32"),
		"and the limit is 1099511627776": array("1000000000, 3, 32, 32"),
	} {
		f.write("bad.npy", []byte(data))
		f.refuses("bad.npy: .*"+cause, "prune digits.onnx --target bad.npy")
	}

	// The file is one hole, so it takes no room. Reading it would take 4 GB.
	header := array("350000, 3, 32, 32")
	f.write("large.npy", []byte(header))
	if err := os.Truncate(f.path("large.npy"), int64(len(header))+350000*3*32*32*4); err != nil {
		t.Fatal(err)
	}
	f.refuses("large.npy: it has over 1073741824 elements", "eval digits.onnx --data large.npy")
}
