//go:build cgo

package ort_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/onnx-gwp/onnx-gwp/runtime/ort"
	"github.com/onnx-gwp/onnx-gwp/runtime/ort/orttest"
)

// ONNX's element types.
const (
	typeFloat, typeUint8, typeInt32, typeInt64     = 1, 2, 6, 7
	typeString, typeBool, typeFloat16, typeFloat64 = 8, 9, 10, 11
)

// The models here are spelled out in protobuf's wire format, so they depend on no code of ours.

func number(field protowire.Number, value int) []byte {
	return protowire.AppendVarint(protowire.AppendTag(nil, field, protowire.VarintType), uint64(value))
}

func message(field protowire.Number, parts ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, field, protowire.BytesType), slices.Concat(parts...))
}

func text(field protowire.Number, value string) []byte { return message(field, []byte(value)) }

func node(op, output string, inputs ...string) []byte {
	fields := [][]byte{text(4, op), text(2, output)}
	for _, name := range inputs {
		fields = append(fields, text(1, name))
	}
	return message(1, fields...)
}

func valueInfo(name string, elementType int, shape []int) []byte {
	var dimensions []byte
	for _, size := range shape {
		if size < 0 {
			dimensions = append(dimensions, message(1, text(2, "batch"))...)
		} else {
			dimensions = append(dimensions, message(1, number(1, size))...)
		}
	}
	return append(text(1, name), message(2, message(1, number(1, elementType), message(2, dimensions)))...)
}

func input(name string, elementType int, shape ...int) []byte {
	return message(11, valueInfo(name, elementType, shape))
}

func output(name string, elementType int, shape ...int) []byte {
	return message(12, valueInfo(name, elementType, shape))
}

func open(t *testing.T, graph ...[]byte) *ort.Session {
	t.Helper()
	const irVersion, opset = 8, 17
	model := slices.Concat(number(1, irVersion), message(8, number(2, opset)), message(7, append(graph, text(2, "test"))...))
	path := filepath.Join(t.TempDir(), "model.onnx")
	if err := os.WriteFile(path, model, 0o600); err != nil {
		t.Fatal(err)
	}
	session, err := orttest.Library(t).Open(path, 2)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { session.Close() })
	return session
}

func checkRun(t *testing.T, session *ort.Session, inputs []ort.Tensor, want ...ort.Tensor) {
	t.Helper()
	got, err := session.Run(inputs...)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("outputs differ (-want +got):\n%s", diff)
	}
}

func TestRunConvertsElementTypes(t *testing.T) {
	for name, test := range map[string]struct {
		elementType int
		want        []float32
	}{
		"float":   {typeFloat, []float32{0, 1, 2.5, 100.01}},
		"double":  {typeFloat64, []float32{0, 1, 2.5, 100.01}},
		"float16": {typeFloat16, []float32{0, 1, 2.5, 100}},
		"uint8":   {typeUint8, []float32{0, 1, 2, 100}},
		"int32":   {typeInt32, []float32{0, 1, 2, 100}},
		"int64":   {typeInt64, []float32{0, 1, 2, 100}},
		"bool":    {typeBool, []float32{0, 1, 1, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			session := open(t, node("Identity", "y", "x"), input("x", test.elementType, -1, 2), output("y", test.elementType, -1, 2))
			x := ort.Tensor{Shape: []int{2, 2}, Data: []float32{0, 1, 2.5, 100.01}}
			checkRun(t, session, []ort.Tensor{x}, ort.Tensor{Shape: x.Shape, Data: test.want})
		})
	}
}

func TestRunKeepsTheModelsOrderAndHandlesScalars(t *testing.T) {
	session := open(t,
		node("Size", "size", "b"), node("Sub", "difference", "b", "a"),
		input("b", typeFloat, 3), input("a", typeFloat),
		output("size", typeInt64), output("difference", typeFloat, 3))
	checkRun(t, session,
		[]ort.Tensor{{Shape: []int{3}, Data: []float32{10, 20, 30}}, {Data: []float32{1}}},
		ort.Tensor{Shape: []int{}, Data: []float32{3}}, ort.Tensor{Shape: []int{3}, Data: []float32{9, 19, 29}})
}

func checkOneLine(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got error %q, want one line with %q", err, want)
	}
}

func TestRunExplainsBadInputs(t *testing.T) {
	session := open(t, node("Relu", "y", "x"), input("x", typeFloat, 2), output("y", typeFloat, 2))
	_, err := session.Run()
	checkOneLine(t, err, "model.onnx: got 0 inputs, but the model has 1")
	_, err = session.Run(ort.Tensor{Shape: []int{2}, Data: []float32{1}})
	checkOneLine(t, err, `"x" has shape [2] but 1 values`)
	_, err = session.Run(ort.Tensor{Shape: []int{1}, Data: []float32{1}})
	checkOneLine(t, err, "invalid dimensions")

	session = open(t, node("Identity", "y", "x"), input("x", typeString, 1), output("y", typeString, 1))
	_, err = session.Run(ort.Tensor{Shape: []int{1}, Data: []float32{1}})
	checkOneLine(t, err, `"x" is not a tensor of numbers`)
}

func TestOpenNamesAFileThatIsNoModel(t *testing.T) {
	_, err := orttest.Library(t).Open("ort.go", 1)
	checkOneLine(t, err, "ort.go: onnxruntime cannot load it")
}

func TestLoadKeepsOneLibrary(t *testing.T) {
	library := orttest.Library(t)
	if again, err := ort.Load(library.Path()); again != library {
		t.Errorf("loading %s again gave another library: %v", library.Path(), err)
	}
	if !strings.HasPrefix(library.Version(), "1.") {
		t.Errorf("got version %q", library.Version())
	}
	_, err := ort.Load("ort.go")
	checkOneLine(t, err, "is already loaded")
}
