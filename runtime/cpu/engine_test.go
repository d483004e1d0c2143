package cpu_test

import (
	"fmt"
	"slices"
	"strings"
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
	checkWithin(t, false, 1e-4, outputs)
}

func checkWithin(t *testing.T, bf16 bool, tolerance float64, outputs []*graph.Node) {
	t.Helper()
	want := reference.Values{}
	// The blocking for AVX-512's tiles is tested on any processor.
	wide := *kernels.Plain
	wide.Name, wide.Lanes, wide.TileColumns = "wide go", 16, 64
	sets := append(kernels.Available(), &wide)
	if testing.Short() { // as under emulation, where only the processor's own set is news
		sets = sets[:1]
	}
	for _, set := range sets {
		if bf16 && !set.BF16 {
			continue
		}
		single, err := engine.Evaluate(&cpu.Engine{Threads: 1, Kernels: set, BF16: bf16}, nil, outputs...)
		if err != nil {
			t.Fatal(err)
		}
		for i, n := range outputs {
			if e := enginetest.RelativeError(single[i], want.Of(n)); !(e < tolerance) {
				t.Errorf("%v kernels, output %d, %v: relative error %g", set, i, n, e)
			}
		}
		program, err := (&cpu.Engine{Threads: 5, Kernels: set, BF16: bf16}).Compile(outputs...)
		if err != nil {
			t.Fatal(err)
		}
		if err := engine.Repeat(program, 2); err != nil {
			t.Fatal(err)
		}
		for i, n := range outputs {
			if !slices.Equal(program.Output(i), single[i]) {
				t.Errorf("%v kernels, output %d, %v: five threads differ from one", set, i, n)
			}
		}
		program.Close()
	}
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

func TestBF16RoundsOnlyTheFactors(t *testing.T) {
	strided := graph.Window{Kernel: [2]int{3, 3}, Stride: [2]int{2, 2}, Dilation: [2]int{1, 1}, Before: [2]int{1, 1}, After: [2]int{1, 1}}
	for _, c := range []enginetest.Case{
		{Name: "long odd product", Shapes: []graph.Shape{{61, 4201}, {4201, 70}}, Build: func(x []*graph.Node) *graph.Node { return graph.MatMul(graph.Tanh(x[0]), x[1]) }},
		{Name: "attention", Shapes: []graph.Shape{{3, 51, 64}, {3, 49, 64}}, Build: func(x []*graph.Node) *graph.Node { return graph.MatMul(x[0], graph.Transpose(x[1], 0, 2, 1)) }},
		{Name: "strided convolution", Shapes: []graph.Shape{{2, 13, 13, 49}, {50, 49, 3, 3}}, Build: func(x []*graph.Node) *graph.Node { return graph.Conv(x[0], x[1], strided) }},
	} {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			variables, output, loss := c.Instance()
			checkWithin(t, true, 1e-2, append(autodiff.Gradients(loss, variables...), output))
			got, err := engine.Evaluate(&cpu.Engine{Threads: 1, Kernels: kernels.Plain, BF16: true}, nil, output)
			if err != nil {
				t.Fatal(err)
			}
			if e := enginetest.RelativeError(got[0], reference.Values{}.Of(output)); e < 1e-4 {
				t.Errorf("a relative error of %g: nothing was rounded", e)
			}
		})
	}
}

func TestBF16IsRefusedWithoutItsKernels(t *testing.T) {
	without := *kernels.Plain
	without.BF16 = false
	if err := (&cpu.Engine{Threads: 1, Kernels: &without, BF16: true}).Check(); err == nil || !strings.Contains(err.Error(), "AVX-512 BF16") {
		t.Errorf("got %v", err)
	}
}

func TestRandomGraphsAgreeWithTheReference(t *testing.T) {
	for seed := range uint64(200) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			check(t, enginetest.Random(seed)...)
		})
	}
}

func TestWinogradsError(t *testing.T) {
	window := graph.Window{Kernel: [2]int{3, 3}, Stride: [2]int{1, 1}, Dilation: [2]int{1, 1}, Before: [2]int{1, 1}, After: [2]int{1, 1}}
	variables, output, loss := enginetest.Case{
		Shapes: []graph.Shape{{2, 16, 16, 128}, {64, 128, 3, 3}},
		Build:  func(x []*graph.Node) *graph.Node { return graph.Conv(x[0], x[1], window) },
	}.Instance()
	outputs := append([]*graph.Node{output}, autodiff.Gradients(loss, variables...)...)
	got, err := engine.Evaluate(cpu.New(0), nil, outputs...)
	if err != nil {
		t.Fatal(err)
	}
	for i, name := range []string{"forward", "input gradient", "weight gradient"} {
		e := enginetest.RelativeError(got[i], reference.Values{}.Of(outputs[i]))
		if t.Logf("%s: %.1e", name, e); !(e < 5e-6) {
			t.Fail()
		}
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
	if err := engine.Repeat(program, 2); err != nil {
		t.Fatal(err)
	}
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
	if count := testing.AllocsPerRun(1, func() { _ = program.Run() }); count > 2 {
		t.Errorf("%v allocations", count)
	}
}
