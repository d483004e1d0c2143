package cpu_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/onnx-gwp/onnx-gwp/runtime/cpu"
	"github.com/onnx-gwp/onnx-gwp/runtime/cpu/kernels"
	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

func thinned(random *rand.Rand, density float64, shape ...int) *graph.Node {
	data := make([]float32, graph.Shape(shape).Size())
	for i := range data {
		if random.Float64() < density {
			data[i] = float32(random.NormFloat64())
		}
	}
	return graph.Constant(data, shape...)
}

func activations(random *rand.Rand, shape ...int) *graph.Node {
	return graph.Variable("x", graph.Parameter, thinned(random, 1, shape...).Data, shape...)
}

func runsSparsely(t *testing.T, set *kernels.Set, output *graph.Node) bool {
	program, err := (&cpu.Engine{Threads: 1, Kernels: set}).Compile(output)
	if err != nil {
		t.Fatal(err)
	}
	defer program.Close()
	return slices.ContainsFunc(program.Profile(), func(s engine.Timing) bool { return s.Kind == "Sparse" })
}

func TestSparseConvolutionsAgreeWithTheReference(t *testing.T) {
	const trials = 40
	sparse := 0
	for seed := range uint64(trials) {
		random := rand.New(rand.NewPCG(seed, 0))
		var w graph.Window
		for axis := range 2 {
			w.Kernel[axis], w.Stride[axis], w.Dilation[axis] = 1+random.IntN(3), 1+random.IntN(2), 1+random.IntN(2)
			w.Before[axis], w.After[axis] = random.IntN(3), random.IntN(3)
		}
		channels, filters := 20+random.IntN(20), 120+random.IntN(30)
		x := activations(random, 1+random.IntN(2), 5+random.IntN(12), 5+random.IntN(8), channels)
		y := graph.Conv(x, thinned(random, 0.03, filters, channels, w.Kernel[0], w.Kernel[1]), w)
		y = graph.Max(graph.Add(y, thinned(random, 1, filters)), graph.Scalar(0))
		t.Run(fmt.Sprint(seed), func(t *testing.T) { check(t, y, graph.Sum(y, 0, 1, 2)) })
		if runsSparsely(t, nil, y) {
			sparse++
		}
	}
	if sparse < trials/2 {
		t.Errorf("only %d of %d ran sparsely", sparse, trials)
	}
}

func TestSparseProductsAgreeWithTheReference(t *testing.T) {
	random := rand.New(rand.NewPCG(0, 0))
	for name, b := range map[string]*graph.Node{
		"many panels": thinned(random, 0.05, 270, 130),
		"many tasks":  graph.T(thinned(random, 0.05, 610, 90)),
		"all zeros":   thinned(random, 0, 128, 128),
	} {
		t.Run(name, func(t *testing.T) {
			y := graph.MatMul(activations(random, 75, b.Shape[0]), b)
			if check(t, y, graph.Sum(y, 0)); !runsSparsely(t, nil, y) {
				t.Error("it ran densely")
			}
		})
	}
}

func TestOnlyFrozenWeightsWithFewValuesRunSparsely(t *testing.T) {
	random := rand.New(rand.NewPCG(0, 0))
	x, few := activations(random, 196, 256), thinned(random, 0.1, 256, 256)
	for _, set := range kernels.Available() {
		for b, want := range map[*graph.Node]bool{
			few: true, thinned(random, 0.5, 256, 256): false, graph.Variable("w", graph.Parameter, few.Data, 256, 256): false,
		} {
			if got := runsSparsely(t, set, graph.MatMul(x, b)); got != want {
				t.Errorf("%v kernels, %v: sparse is %v", set, b, got)
			}
		}
	}
}
