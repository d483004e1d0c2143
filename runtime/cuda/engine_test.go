package cuda_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/onnx-gwp/onnx-gwp/runtime/autodiff"
	"github.com/onnx-gwp/onnx-gwp/runtime/cpu"
	"github.com/onnx-gwp/onnx-gwp/runtime/cuda"
	"github.com/onnx-gwp/onnx-gwp/runtime/cuda/cudatest"
	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
	"github.com/onnx-gwp/onnx-gwp/runtime/engine/enginetest"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

var tolerances = map[engine.Precision]float64{engine.FP32: 1e-4, engine.TF32: 2e-2, engine.BF16: 8e-2}

// check compares named outputs with the CPU engine's, and requires the same bytes from a second
// run. They are one program, as compiling many takes long.
func check(t *testing.T, e cuda.Engine, names []string, outputs []*graph.Node) {
	t.Helper()
	if err := e.Supports(e.Precision); err != nil {
		t.Skip(err)
	}
	want, err := engine.Evaluate(cpu.New(0), nil, outputs...)
	if err != nil {
		t.Fatal(err)
	}
	program, err := e.Compile(outputs...)
	if err != nil {
		t.Fatal(err)
	}
	defer program.Close()
	first := make([][]float32, len(outputs))
	for run := range 2 {
		if err := program.Run(); err != nil {
			t.Fatal(err)
		}
		for i, n := range outputs {
			got := program.Output(i)
			if difference := enginetest.RelativeError(got, want[i]); run == 0 && !(difference < tolerances[e.Precision]) {
				t.Errorf("%s, %v: relative error %g", names[i], n, difference)
			} else if run == 1 && !slices.Equal(got, first[i]) {
				t.Errorf("%s, %v: the second run differs", names[i], n)
			}
			first[i] = slices.Clone(got)
		}
	}
}

func TestCasesAgreeWithTheCPU(t *testing.T) {
	var names []string
	var outputs []*graph.Node
	for _, c := range slices.Concat(enginetest.Small, enginetest.Large) {
		variables, output, loss := c.Instance()
		for _, n := range append(autodiff.Gradients(loss, variables...), output) {
			names, outputs = append(names, c.Name), append(outputs, n)
		}
	}
	cudatest.OnEachGPU(t, func(t *testing.T, gpu *cuda.GPU) {
		for _, precision := range []engine.Precision{engine.FP32, engine.TF32, engine.BF16} {
			t.Run(string(precision), func(t *testing.T) {
				check(t, cuda.Engine{GPU: gpu, Precision: precision, Tune: precision == engine.BF16}, names, outputs)
			})
		}
	})
}

func TestRandomGraphsAgreeWithTheCPU(t *testing.T) {
	cudatest.OnEachGPU(t, func(t *testing.T, gpu *cuda.GPU) {
		seeds := uint64(200)
		if gpu.Name == cudatest.Simulated {
			seeds = 12
		}
		var names []string
		var outputs []*graph.Node
		for seed := range seeds {
			for _, n := range enginetest.Random(seed) {
				names, outputs = append(names, fmt.Sprint("seed ", seed)), append(outputs, n)
			}
		}
		check(t, cuda.Engine{GPU: gpu, Precision: engine.FP32}, names, outputs)
	})
}

func TestAssignmentsComeAfterEveryRead(t *testing.T) {
	cudatest.OnEachGPU(t, func(t *testing.T, gpu *cuda.GPU) {
		variable := func(data ...float32) *graph.Node { return graph.Variable("v", graph.Parameter, data, 2, 2) }
		w, a, b, turned := variable(1, 2, 3, 4), variable(1, 1, 1, 1), variable(0, 1, 2, 3), variable(1, 2, 3, 4)
		x := graph.Input("x", 2, 2)
		program, err := cuda.Engine{GPU: gpu, Precision: engine.FP32}.Compile(
			graph.Sum(graph.T(graph.Mul(w, x)), 0), graph.Assign(w, graph.MatMul(x, w)),
			graph.Assign(a, b), graph.Assign(b, graph.Add(a, b)), graph.Assign(turned, graph.Scale(graph.T(turned), 2)))
		if err != nil {
			t.Fatal(err)
		}
		defer program.Close()
		copy(program.Input(x), []float32{0, 1, 2, 0})
		if err := engine.Repeat(program, 2); err != nil {
			t.Fatal(err)
		}
		want := [][]float32{{4, 4}, {2, 4, 6, 8}, {1, 2, 3, 4}, {1, 3, 5, 7}, {4, 8, 12, 16}}
		if diff := cmp.Diff(want, [][]float32{program.Output(0), w.Data, a.Data, b.Data, turned.Data}); diff != "" {
			t.Error(diff)
		}

		clear(turned.Data)
		if err := engine.Repeat(program, 1); err != nil || slices.Max(turned.Data) != 0 {
			t.Errorf("an edit after Sync was not read: %v, %v", turned.Data, err)
		}
	})
}

func TestAProgramThatDoesNotFitIsRefused(t *testing.T) {
	d := cudatest.NewSimulator(t)
	d.Capacity = 1 << 20
	_, err := cuda.Engine{GPU: cuda.On(d), Precision: engine.FP32}.Compile(graph.Exp(graph.Input("x", 1<<18)))
	if got := (engine.MemoryError{}); !errors.As(err, &got) || got.Needed != 2<<20 || d.Allocations() != 0 {
		t.Errorf("got %v, with %d allocations left", err, d.Allocations())
	}
}
