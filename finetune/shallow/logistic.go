package shallow

import (
	"context"

	"github.com/onnx-gwp/onnx-gwp/finetune/adapt"
	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

const (
	logisticPenalty = 20   // on half the squared weights, against the summed cross-entropy
	fewRows         = 1000 // Fewer count as this many, or the penalty would drown them.
)

// Logistic fits weights [classes, width] and a bias to rows of features and their one-hot labels.
// It centres and scales the features first, so that one penalty suits all models.
func Logistic(ctx context.Context, e engine.Engine, features, labels *graph.Node) (weights, bias []float32, err error) {
	count, width := features.Shape[0], features.Shape[1]
	mean := graph.Mean(features, 0)
	spread := graph.Sqrt(graph.Shift(graph.Mean(graph.Square(graph.Sub(features, graph.Mean(mean, 1))), 0, 1), 1e-12))
	unknowns := graph.Variable("head", graph.Parameter, nil, labels.Shape[1], width+1)
	w, b := graph.Range(unknowns, 1, 0, width), graph.T(graph.Range(unknowns, 1, width, width+1))
	loss := graph.Add(
		adapt.CrossEntropy(graph.Add(graph.MatMul(graph.Div(graph.Sub(features, mean), spread), graph.T(w)), b), labels),
		graph.Scale(graph.Sum(graph.Square(w), 0, 1), logisticPenalty/2.0/float32(max(count, fewRows))))
	if err := minimise(ctx, e, loss, unknowns, 200); err != nil {
		return nil, nil, err
	}
	w = graph.Div(w, spread)
	values, err := engine.Evaluate(e, nil, w, graph.Sub(b, graph.MatMul(mean, graph.T(w))))
	if err != nil {
		return nil, nil, err
	}
	return values[0], values[1], nil
}
