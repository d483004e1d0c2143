package cpu_test

import (
	"math"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/onnx-gwp/onnx-gwp/runtime/autodiff"
	"github.com/onnx-gwp/onnx-gwp/runtime/cpu"
	"github.com/onnx-gwp/onnx-gwp/runtime/cpu/kernels"
	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
	"github.com/onnx-gwp/onnx-gwp/runtime/engine/enginetest"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
	"github.com/onnx-gwp/onnx-gwp/runtime/reference"
)

// check compares outputs with the reference for every kernel set, and requires
// the same bytes from any number of threads and from a second run.
func check(t *testing.T, outputs ...*graph.Node) {
	t.Helper()
	want := reference.Values{}
	for _, set := range kernels.Available() {
		single, err := engine.Evaluate(&cpu.Engine{Threads: 1, Kernels: set}, nil, outputs...)
		if err != nil {
			t.Fatal(err)
		}
		for i, n := range outputs {
			if e := relativeError(single[i], want.Of(n)); !(e < 1e-4) {
				t.Errorf("%v kernels, output %d, %v: relative error %g", set, i, n, e)
			}
		}
		program, err := (&cpu.Engine{Threads: 5, Kernels: set}).Compile(outputs...)
		if err != nil {
			t.Fatal(err)
		}
		program.Run()
		program.Run()
		for i, n := range outputs {
			if !slices.Equal(program.Output(i), single[i]) {
				t.Errorf("%v kernels, output %d, %v: five threads differ from one", set, i, n)
			}
		}
		program.Close()
	}
}

func relativeError(got []float32, want []float64) float64 {
	difference, norm := 0.0, 0.01*float64(len(want)+1)
	for i, x := range want {
		difference, norm = difference+(float64(got[i])-x)*(float64(got[i])-x), norm+x*x
	}
	return math.Sqrt(difference / norm)
}

func TestCasesAgreeWithTheReference(t *testing.T) {
	for _, c := range slices.Concat(enginetest.Small, enginetest.Large) {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			variables, output, loss := c.Instance()
			check(t, append(autodiff.Gradients(loss, variables...), output)...)
		})
	}
}

func TestAssignmentsComeAfterEveryRead(t *testing.T) {
	w := graph.Variable("w", graph.Parameter, []float32{1, 2, 3, 4}, 2, 2)
	x := graph.Input("x", 2, 2)
	program, err := cpu.New(2).Compile(graph.Assign(w, graph.MatMul(x, w)), graph.Sum(graph.T(graph.Mul(w, x)), 0))
	if err != nil {
		t.Fatal(err)
	}
	defer program.Close()
	copy(program.Input(x), []float32{0, 1, 2, 0})
	program.Run()
	program.Run()
	if diff := cmp.Diff([][]float32{{2, 4, 6, 8}, {4, 4}}, [][]float32{w.Data, program.Output(1)}); diff != "" {
		t.Error(diff)
	}
}

func TestARunAllocatesNothing(t *testing.T) {
	var outputs []*graph.Node
	for _, c := range enginetest.Large {
		variables, _, loss := c.Instance()
		outputs = append(outputs, autodiff.Gradients(loss, variables...)...)
	}
	program, err := cpu.New(1).Compile(outputs...)
	if err != nil {
		t.Fatal(err)
	}
	defer program.Close()
	// The two are what the threads meet at.
	if count := testing.AllocsPerRun(1, program.Run); count > 2 {
		t.Errorf("%v allocations", count)
	}
}
