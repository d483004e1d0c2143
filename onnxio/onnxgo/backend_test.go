package onnxgo

import (
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/owulveryck/onnx-go"
	"github.com/owulveryck/onnx-go/backend/testbackend"
	_ "github.com/owulveryck/onnx-go/backend/testbackend/onnx"
	"gorgonia.org/tensor"

	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxbuild"
	"github.com/onnx-gwp/onnx-gwp/runtime/cpu"
)

// The suite's own comparison does not suit these cases, so they are held to the
// last two bits of a float32 instead.
var comparedHere = []string{
	// It cannot compare scalars at all.
	"TestSize", "TestSizeExample",
	// It allows an absolute error of 1e-6, which is less than these results' last bit.
	"TestPow", "TestReduceL1DefaultAxesKeepdimsRandom", "TestReduceProdDefaultAxesKeepdimsRandom",
	"TestReduceSumDefaultAxesKeepdimsRandom", "TestReduceSumSquareDefaultAxesKeepdimsRandom",
}

// Cases of supported operators may be skipped only if their titles have one of these.
var outOfScope = []string{"3d", "WithArgmax"}

func TestSuite(t *testing.T) {
	page, err := os.ReadFile("../../docs/operators.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, newCase := range testbackend.GetAllRegisteredTests() {
		c, backend := newCase(), New(cpu.New(1))
		if slices.Contains(comparedHere, c.Title) {
			t.Run(c.Title, func(t *testing.T) {
				got := run(t, load(t, backend, c.ModelB), backend, c.Input...)[0]
				for i, want := range numbers[float64](c.ExpectedOutput[0]) {
					if math.Abs(float64(got[i])-want) > 0x1p-22*math.Abs(want) {
						t.Errorf("element %d is %v, want %v", i, got[i], want)
					}
				}
			})
		} else {
			t.Run(c.Title, c.RunTest(backend, false))
		}
		backend.Close()

		claimed := strings.Contains(string(page), "\n| "+c.OpType+" |")
		if c.Skipped && claimed && !slices.ContainsFunc(outOfScope, func(mark string) bool { return strings.Contains(c.Title, mark) }) {
			t.Errorf("%s was skipped, but %s is supported", c.Title, c.OpType)
		}
	}
}

func load(t *testing.T, backend *Backend, file []byte) *onnx.Model {
	t.Helper()
	model := onnx.NewModel(backend)
	if err := model.UnmarshalBinary(file); err != nil {
		t.Fatal(err)
	}
	return model
}

func run(t *testing.T, model *onnx.Model, backend *Backend, inputs ...tensor.Tensor) (results [][]float32) {
	t.Helper()
	for i, input := range inputs {
		if err := model.SetInput(i, input); err != nil {
			t.Fatal(err)
		}
	}
	if err := backend.Run(); err != nil {
		t.Fatal(err)
	}
	outputs, err := model.GetOutputTensors()
	if err != nil {
		t.Fatal(err)
	}
	for _, output := range outputs {
		results = append(results, numbers[float32](output))
	}
	return results
}

func TestRunsFollowTheirInputs(t *testing.T) {
	b := onnxbuild.New(12)
	x := b.Input("x", 1, 2)
	squares := b.Op("Mul", x, x)
	b.Output(squares, 1, 2)
	b.Output(b.Op("Clip", b.Op("MatMul", squares, b.Weight("w", []float32{1, 10}, 2, 1)), "", 500.0), 1, 1)
	backend := New(cpu.New(1))
	defer backend.Close()
	model := load(t, backend, b.Bytes())

	for _, c := range []struct {
		rows int
		x    float32
	}{{1, 2}, {1, 3}, {20, 3}, {20, 7}, {30, 1}} {
		input := tensor.New(tensor.WithShape(c.rows, 2), tensor.WithBacking(slices.Repeat([]float32{c.x}, 2*c.rows)))
		got := run(t, model, backend, input)
		if !slices.Equal(got[0], slices.Repeat([]float32{c.x * c.x}, 2*c.rows)) ||
			!slices.Equal(got[1], slices.Repeat([]float32{min(11*c.x*c.x, 500)}, c.rows)) {
			t.Errorf("%d rows of %v gave %v", c.rows, c.x, got)
		}
	}
}

func TestOnlyThisPackageLinksOnnxGo(t *testing.T) {
	format := `{{range .Deps}}{{if eq . "github.com/owulveryck/onnx-go"}}{{$.Name}}{{end}}{{end}}`
	linkers, err := exec.CommandContext(t.Context(), "go", "list", "-e", "-f", format, "../../...").Output()
	if got := strings.Fields(string(linkers)); err != nil || !slices.Equal(got, []string{"onnxgo"}) {
		t.Errorf("onnx-go is linked by %v (%v)", got, err)
	}
}
