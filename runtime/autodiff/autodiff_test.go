package autodiff_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/onnx-gwp/onnx-gwp/runtime/autodiff"
	"github.com/onnx-gwp/onnx-gwp/runtime/engine/enginetest"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
	"github.com/onnx-gwp/onnx-gwp/runtime/reference"
)

func TestGradientsAgreeWithFiniteDifferences(t *testing.T) {
	for _, c := range enginetest.Small {
		t.Run(c.Name, func(t *testing.T) {
			variables, _, loss := c.Instance()
			for i, gradient := range autodiff.Gradients(loss, variables...) {
				x := variables[i]
				lossAt := func(element int, shift float64) float64 {
					values := reference.Values{}
					values.Of(x)[element] += shift
					return floats.Sum(values.Of(loss))
				}
				for element, got := range (reference.Values{}).Of(gradient) {
					const h = 1e-6
					if want := (lossAt(element, h) - lossAt(element, -h)) / (2 * h); !(math.Abs(got-want) <= 1e-5*(1+math.Abs(want))) {
						t.Fatalf("%v, element %d: got %g, want %g", x, element, got, want)
					}
				}
			}
		})
	}
}

func TestTheCasesCoverEveryPrimitive(t *testing.T) {
	seen := map[graph.Op]bool{graph.OpInput: true, graph.OpAssign: true}
	for _, c := range enginetest.Small {
		variables, _, loss := c.Instance()
		for _, n := range graph.Sorted(append(autodiff.Gradients(loss, variables...), loss)...) {
			seen[n.Op] = true
		}
	}
	for op := range graph.OpMaxPoolGradient + 1 {
		if !seen[op] {
			t.Errorf("no case uses %v", op)
		}
	}
}

func TestUnrelatedAndStoppedVariablesHaveNoGradient(t *testing.T) {
	stopped, unrelated := graph.Variable("stopped", graph.Parameter, nil, 2), graph.Variable("unrelated", graph.Parameter, nil, 2)
	for i, gradient := range autodiff.Gradients(graph.Exp(graph.StopGradient(stopped)), stopped, unrelated) {
		if gradient != nil {
			t.Errorf("variable %d has the gradient %v", i, gradient)
		}
	}
}
