// Package shallow learns from the features of a network that stays as it is.
package shallow

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/optimize"

	"github.com/onnx-gwp/onnx-gwp/runtime/autodiff"
	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

var errNotFinite = errors.New("the model's features are not finite: check --preprocess")

// minimise moves a variable from where it is towards the least loss, by L-BFGS.
func minimise(ctx context.Context, e engine.Engine, loss, unknowns *graph.Node, iterations int) error {
	program, err := e.Compile(loss, autodiff.Gradients(loss, unknowns)[0])
	if err != nil {
		return err
	}
	defer program.Close()

	var failure error
	var last []float64
	lossAt := func(x []float64) float64 {
		if !slices.Equal(x, last) {
			convert(unknowns.Data, x)
			failure, last = cmp.Or(failure, engine.Repeat(program, 1), ctx.Err()), append(last[:0], x...)
		}
		return float64(program.Output(0)[0])
	}
	problem := optimize.Problem{
		Func: lossAt,
		Grad: func(gradient, x []float64) {
			lossAt(x)
			convert(gradient, program.Output(1))
		},
		Status: func() (optimize.Status, error) { return optimize.NotTerminated, failure },
	}
	start := make([]float64, unknowns.Size())
	convert(start, unknowns.Data)
	// The search ends when float32 can show no more progress, which it reports as an error.
	best, err := optimize.Minimize(problem, start, &optimize.Settings{MajorIterations: iterations, GradientThreshold: 1e-4}, &optimize.LBFGS{})
	switch {
	case best == nil:
		return err
	case math.IsNaN(lossAt(best.X)):
		return cmp.Or(failure, errNotFinite)
	}
	return failure
}

func convert[To, From float32 | float64](to []To, from []From) {
	for i, value := range from {
		to[i] = To(value)
	}
}

// settled is a constant with the value that x has now.
func settled(e engine.Engine, x *graph.Node) (*graph.Node, error) {
	values, err := engine.Evaluate(e, nil, x)
	if err != nil {
		return nil, err
	}
	return graph.Constant(values[0], x.Shape...), nil
}
