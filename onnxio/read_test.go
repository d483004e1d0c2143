package onnxio

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxbuild"
	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxpb"
)

// classifier has a convolution with no bias, BatchNorm, a clip and a dense head.
func classifier(element onnxpb.Element) *builder {
	b := onnxbuild.New(13)
	b.Element = element
	y := b.Op("Conv", b.Input(x, image...), b.Random("filters", 8, 4, 3, 3))
	y = b.Op("BatchNormalization", y, b.Random("gain", 8), b.Random("offset", 8), b.Random("mean", 8),
		b.Weight("variance", floats{1, 2, 3, 4, 1, 2, 3, 4}, 8))
	y = b.Op("Reshape", b.Op("GlobalAveragePool", b.Op("Clip", y, 0.0, 6.0)), ints{1, 8})
	b.Output(b.Op("Gemm", y, b.Random("head", 5, 8), b.Random("head.bias", 5), attrs{"transB": 1}), 1, 5)
	return b
}

func edited(edit func(b *builder)) *builder {
	b := classifier(onnxpb.Float32)
	edit(b)
	return b
}

func nested(depth int) *builder {
	b := classifier(onnxpb.Float32)
	outer := b
	for range depth {
		inner := outer.Subgraph()
		outer.Op("If", x, attrs{"then_branch": inner})
		outer = inner
	}
	return b
}

// doubling has functions that each call the next one twice.
func doubling(b *builder, depth int, last string) {
	for i := range depth {
		body, callee := b.Subgraph(), fmt.Sprint("f", i+1)
		if i == depth-1 {
			callee = last
		}
		y := body.Op(callee, body.Op(callee, "in"))
		b.Model.Functions = append(b.Model.Functions,
			&onnxpb.Function{Name: new(fmt.Sprint("f", i)), Inputs: []string{"in"}, Outputs: []string{y}, Nodes: body.Graph.Nodes})
	}
	b.Op("f0", x)
}

func TestBadFilesGetOneLine(t *testing.T) {
	good, nan := classifier(onnxpb.Float32).Bytes(), float32(math.NaN())
	for _, c := range []struct {
		cause string
		data  []byte
	}{
		{"is empty", nil},
		{"is cut short", good[:len(good)/2]},
		{"Git LFS pointer", []byte(lfsPointer + ".github.com/spec/v1\noid sha256:00\nsize 5\n")},
		{"PyTorch checkpoint", []byte("PK\x03\x04\x00\x00archive/data.pkl")},
		{"PyTorch checkpoint", []byte("\x80\x02\x8a\nl\xfc\x9cF")},
		{"web page", []byte("\n<!DOCTYPE html>")},
		{"not an ONNX model", []byte("some notes")},
		{`"filters" are not all finite`, edited(func(b *builder) { copy(b.Graph.Initializers[0].Raw, onnxpb.Encode(onnxpb.Float32, floats{nan})) }).Bytes()},
		{"cycle through", edited(func(b *builder) { b.Graph.Nodes[0].Inputs[0] = b.Graph.Nodes[2].Outputs[0] }).Bytes()},
		{`"gone" is read, but no node`, edited(func(b *builder) { b.Graph.Nodes[0].Inputs[0] = "gone" }).Bytes()},
		{"defined twice", edited(func(b *builder) { b.Random("filters", 2) }).Bytes()},
		{"no outputs", edited(func(b *builder) { b.Graph.Outputs = nil }).Bytes()},
		{"dimensions [9 4 3 3] need 1296 bytes", edited(func(b *builder) { b.Graph.Initializers[0].Dims[0] = 9 }).Bytes()},
		{"need 288 values", edited(func(b *builder) { b.Graph.Initializers[0].Raw = nil }).Bytes()},
		{"negative length", edited(func(b *builder) { b.Graph.Initializers[0].Dims[0] = -8 }).Bytes()},
		{"over the limit of 4294967296 elements", edited(func(b *builder) { b.Graph.Initializers[0].Dims[0] = 1 << 62 }).Bytes()},
		{"over the limit of 32 deep", nested(maxNesting + 1).Bytes()},
		{"over the limit of 32 deep", nested(1000).Bytes()},
		{"over the limit of 32 deep", edited(func(b *builder) { doubling(b, 1, "f0") }).Bytes()},
		{"over the limit of 200000 nodes", edited(func(b *builder) { doubling(b, 30, "Relu") }).Bytes()},
	} {
		_, err := Read(save(t, "bad.onnx", c.data))
		expectError(t, err, "bad.onnx: ", c.cause)
	}

	_, err := Read(t.TempDir())
	expectError(t, err, "is a folder")
	_, err = Read("absent.onnx")
	expectError(t, err, "absent.onnx: ")
}

func TestNodesMayBeOutOfOrder(t *testing.T) {
	b := classifier(onnxpb.Float32)
	want := run(parse(b), noise(1, image...))
	slices.Reverse(b.Graph.Nodes)
	expectClose(t, "output", run(parse(b), noise(1, image...)).Data, want.Data, 0)
}

func TestSignatureAndMetadata(t *testing.T) {
	b := classifier(onnxpb.Float16)
	b.Input("filters", 8, 4, 3, 3)
	dims := b.Graph.Inputs[0].Shape().Dims
	dims[0].Length, dims[0].Symbol, dims[2].Length = nil, new("batch"), new(int64(-1))
	b.Metadata("author", "someone")
	m := parse(b)
	want := []Value{{x, ints{-1, 4, -1, 6}, "float16"}, {b.Graph.Outputs[0].GetName(), ints{1, 5}, "float16"}}
	if diff := cmp.Diff(want, slices.Concat(m.Inputs(), m.Outputs())); diff != "" || m.Opset() != 13 {
		t.Errorf("opset %d, signature: %s", m.Opset(), diff)
	}

	m.SetMetadata("classes", "a")
	m.SetMetadata("classes", "b")
	again := must(Read(written(t, m)))
	if got := again.Metadata("author") + again.Metadata("classes") + again.Metadata("absent"); got != "someoneb" {
		t.Errorf("the metadata reads %q", got)
	}
}

// withSideFile saves the classifier with its filters at an offset in a side file.
func withSideFile(t *testing.T, location string) (model, side string) {
	b := classifier(onnxpb.Float32)
	filters := b.Graph.Initializers[0]
	data := append(make([]byte, 64), filters.Raw...)
	filters.Raw, filters.Location = nil, new(int32(inSideFile))
	filters.External = []*onnxpb.Entry{{Key: new("location"), Value: &location}, {Key: new("offset"), Value: new("64")}}
	model = save(t, "model.onnx", b.Bytes())
	side = filepath.Join(filepath.Dir(model), "weights.bin")
	must(side, os.WriteFile(side, data, 0o600))
	return model, side
}

func TestExternalData(t *testing.T) {
	path, side := withSideFile(t, "weights.bin")
	before := must(os.ReadFile(side))
	t.Chdir(t.TempDir())
	m := must(Read(path))
	if !slices.Equal(m.Files(), []string{path, side}) {
		t.Errorf("the files are %v", m.Files())
	}
	if !slices.Equal(must(os.ReadFile(written(t, m))), classifier(onnxpb.Float32).Bytes()) {
		t.Error("the written file is not the self-contained model")
	}

	alias := filepath.Join(t.TempDir(), "alias.onnx")
	must(alias, os.Link(path, alias))
	perturb(m)
	for _, target := range []string{path, side, alias} {
		_, err := m.Write(target)
		expectError(t, err, target, "never overwritten")
	}
	if !slices.Equal(must(os.ReadFile(side)), before) {
		t.Error("the side file has changed")
	}
}

func TestBadSideFiles(t *testing.T) {
	outside := save(t, "outside.bin", make([]byte, 4096))
	for _, c := range []struct {
		location, cause string
		spoil           func(side string) error
	}{
		{"weights.bin", "is missing", os.Remove},
		{"weights.bin", "is cut short", func(side string) error { return os.Truncate(side, 100) }},
		{"weights.bin", "Git LFS pointer", func(side string) error { return os.WriteFile(side, []byte(lfsPointer), 0o600) }},
		{"../001/outside.bin", "outside the model's folder", os.Remove},
		{outside, "outside the model's folder", os.Remove},
		{"weights.bin.link", "cannot be read from the model's folder", func(side string) error { return os.Symlink(outside, side+".link") }},
	} {
		path, side := withSideFile(t, c.location)
		must(side, c.spoil(side))
		_, err := Read(path)
		expectError(t, err, "model.onnx: ", `"filters"`, c.cause)
	}
}

func TestCheck(t *testing.T) {
	b := build(17, matrix, func(b *builder, x string) string {
		custom := b.Node("Magic", 1, b.Op("TopK", b.Op("TopK", x)))
		custom.Domain = new("com.example")
		return b.Op("MatMul", custom.Outputs[0], b.Random("w", 4, 2))
	})
	m := parse(b)
	expectError(t, m.Check(), "test.onnx: ", `TopK (node "TopK1" and 1 more)`, `com.example.Magic (node "Magic3")`)
	if layers := m.Layers(); len(layers) != 1 || layers[0].Filters != 2 {
		t.Errorf("got the layers %v, want the one after the unknown operators", layers)
	}

	expectError(t, parse(expr{"DequantizeLinear", expr{"QuantizeLinear", x, 0.1}, 0.1}.model(13, matrix)).Check(),
		"is quantised", "QuantizeLinear (node", "DequantizeLinear (node")
	expectError(t, parse(positive.model(6, matrix)).Check(), "opset 6")
}
