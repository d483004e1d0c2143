package gwp_test

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"codeberg.org/sbinet/npyio/npz"
	"github.com/google/go-cmp/cmp"
	"gonum.org/v1/gonum/mat"

	"github.com/onnx-gwp/onnx-gwp/gwp"
	"github.com/onnx-gwp/onnx-gwp/gwp/mask"
	"github.com/onnx-gwp/onnx-gwp/internal/testenv"
	"github.com/onnx-gwp/onnx-gwp/onnxio"
	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxbuild"
	"github.com/onnx-gwp/onnx-gwp/runtime/ort/orttest"
)

// sameStructure fails unless the second file is as valid as the first, and has its nodes, signature and versions.
const sameStructure = `
import sys, onnx
def describe(path):
    m = onnx.load(path)
    try:
        onnx.checker.check_model(m)
        valid = True
    except onnx.checker.ValidationError:
        valid = False
    stored = {t.name for t in m.graph.initializer}
    nodes = [(n.name, n.op_type, n.input[:2], n.output[:], [a for a in n.attribute if n.op_type != "Constant"]) for n in m.graph.node]
    return valid, m.ir_version, m.opset_import[:], [i for i in m.graph.input if i.name not in stored], m.graph.output[:], nodes
for i, (a, b) in enumerate(zip(describe(sys.argv[1]), describe(sys.argv[2]))):
    assert a == b, f"part {i} differs"
`

// expectPruned runs the bare command, and checks the result in onnxruntime.
func expectPruned(t *testing.T, path string) {
	orttest.Library(t)
	result := prune(t, forFile(t, path))
	sparse := result.Models[1]
	if !result.Verified || sparse.PrunedZeros < 49.9 || sparse.PrunedZeros > max(52, result.Models[0].PrunedZeros+50) {
		t.Errorf("verified: %v, with %g%% zeros", result.Verified, sparse.PrunedZeros)
	}
	if report, err := exec.CommandContext(t.Context(), testenv.ONNXPython(t), "-c", sameStructure, path, sparse.Path).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, report)
	}
}

func TestOtherPeoplesExportsPrune(t *testing.T) {
	for _, path := range must(filepath.Glob(filepath.Join(testenv.SharedData(t, "models"), "*.onnx"))) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			if !strings.Contains(path, "quantized") {
				expectPruned(t, path)
			} else if _, err := gwp.Prune(t.Context(), forFile(t, path)); err == nil || !strings.Contains(err.Error(), "quantised") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestUnknownOperatorsLeaveMagnitudePruning(t *testing.T) {
	b := onnxbuild.New(17)
	x := b.Op("MatMul", b.Input("x", 1, 4, 8), b.Random("first", 8, 4))
	b.Output(b.Op("MatMul", b.Op("Det", x), b.Random("second", 1, 3)))
	o := forBytes(t, b.Bytes())
	o.Source = "no such folder"
	if _, err := gwp.Prune(t.Context(), o); err == nil || !strings.Contains(err.Error(), "Det") || !strings.Contains(err.Error(), "--score magnitude --repair none") {
		t.Errorf("got %v", err)
	}
	o.Source, o.Score, o.Repair = "", mask.Magnitude, "none"
	if diff := cmp.Diff([]int{16, 0}, zeros(prune(t, o))); diff != "" {
		t.Error(diff)
	}
}

func zeros(r *gwp.Result) (counts []int) {
	for _, l := range r.Layers {
		counts = append(counts, l.Zeros)
	}
	return counts
}

func TestTiedWeightsAreCountedOnce(t *testing.T) {
	b := onnxbuild.New(17)
	tied := b.Random("tied", 8, 8)
	x := b.Op("MatMul", b.Op("Tanh", b.Op("MatMul", b.Input("x", -1, 8), tied)), tied)
	b.Output(b.Op("MatMul", x, b.Random("head", 8, 3)))
	if diff := cmp.Diff([]int{32, 0}, zeros(prune(t, forBytes(t, b.Bytes())))); diff != "" {
		t.Error(diff)
	}
}

func TestTwoOfFourRunsAlongTheReductionAxis(t *testing.T) {
	b := onnxbuild.New(17)
	x := b.Op("Gemm", b.Input("x", -1, 8), b.Random("plain", 8, 12))
	x = b.Op("Gemm", b.Op("Relu", x), b.Random("transposed", 6, 12), onnxbuild.Attrs{"transB": 1})
	x = b.Op("MatMul", b.Op("Relu", x), b.Random("unsuited", 6, 4))
	b.Output(b.Op("MatMul", x, b.Random("head", 4, 3)))
	o := forBytes(t, b.Bytes())
	o.Pattern = mask.Pattern{N: 2, M: 4}
	result := prune(t, o)
	if diff := cmp.Diff([]int{48, 36, 0, 0}, zeros(result)); diff != "" {
		t.Error(diff)
	}
	layers := must(onnxio.Read(o.Output)).Layers()
	for l, place := range []func(filter, input int) int{func(f, i int) int { return i*12 + f }, func(f, i int) int { return f*12 + i }} {
		groups := map[[2]int]int{}
		for filter := range layers[l].Filters {
			for input := range layers[l].Channels {
				if layers[l].Weight.Data[place(filter, input)] != 0 {
					groups[[2]int{filter, input / 4}]++
				}
			}
		}
		for group, kept := range groups {
			if kept != 2 {
				t.Errorf("%s, group %v keeps %d", layers[l].Weight.Name, group, kept)
			}
		}
	}
}

// The inputs lie in a plane, so real examples let the kept half of the weights do all the work.
func TestSeveralInputsAndOutputsCalibrateOnTensors(t *testing.T) {
	b := onnxbuild.New(17)
	hidden := b.Op("Tanh", b.Op("MatMul", b.Op("Add", b.Input("a", -1, 16), b.Input("b", -1, 16)), b.Random("first", 16, 16)))
	b.Output(b.Op("Unsqueeze", b.Op("MatMul", hidden, b.Random("boxes", 16, 1)), []int{1}))
	b.Output(b.Op("MatMul", hidden, b.Random("scores", 16, 5)))
	o := forBytes(t, b.Bytes())
	blind := *prune(t, o).Models[1].OutputError

	random, inputs := rand.New(rand.NewPCG(0, 0)), mat.NewDense(200, 16, nil)
	for row := range 200 {
		u, v := random.NormFloat64(), random.NormFloat64()
		for column := range 16 {
			inputs.Set(row, column, []float64{u, v}[column%2]/2)
		}
	}
	o.Target = filepath.Join(t.TempDir(), "inputs.npz")
	must(0, npz.Write(o.Target, map[string]any{"a.npy": inputs}))
	if _, err := gwp.Prune(t.Context(), o); err == nil || !strings.Contains(err.Error(), `no array for the input "b"`) {
		t.Errorf("got %v", err)
	}
	must(0, npz.Write(o.Target, map[string]any{"a.npy": inputs, "b.npy": inputs}))
	if calibrated := *prune(t, o).Models[1].OutputError; calibrated > 3 || blind < 10 {
		t.Errorf("the error is %g%% on random inputs and %g%% on real ones", blind, calibrated)
	}
}

// Users hold files with this record, so it has to stay readable as it stands here.
func TestMetadataOfFormatOneIsRead(t *testing.T) {
	model := must(onnxio.Parse("digits", must(os.ReadFile("../fixtures/digits.onnx"))))
	withRecord := func(record string) gwp.Options {
		o := forBytes(t, nil)
		model.SetMetadata("onnx-gwp", record)
		must(model.Write(o.Model))
		o.Eval, o.Rate = "plain", 0
		return o
	}
	result := prune(t, withRecord(`{"format":1,"classes":["1","0","2","3","4","5","6","7","8","9"],"images":{"height":32,"width":32,`+
		`"preprocess":"custom","scale":0.003921569,"mean":[0.45],"std":[0.25],"bgr":true,"assumed":false},"settings":{"rate":0.5}}`))
	if top1 := *result.Models[0].Top1; top1 < 75 || top1 > 81 || !strings.Contains(result.Input, "BGR") || strings.Contains(result.Input, "assumed") {
		t.Errorf("with two classes swapped, %g%% on %s", top1, result.Input)
	}
	if _, err := gwp.Prune(t.Context(), withRecord(`{"format":2,"classes":{}}`)); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("a later format gave %v", err)
	}
}
