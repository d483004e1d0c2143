package shallow

import (
	"context"

	"github.com/onnx-gwp/onnx-gwp/finetune/adapt"
	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

const (
	rounds          = 8
	ridgePenalty    = 0.3
	ridgeIterations = 40
	leastBreadth    = 0.8  // Below it the target may lack classes, and guesses can do harm.
	temperature     = 0.15 // turns a ridge regression's scores into probabilities
)

// Guess gives one-hot labels for the rows of features that come after the labelled ones,
// or nil if they would be too poor to learn from.
//
// A classifier of the source errs on single images of the target, whose neighbours there mostly
// have their class. So each round spreads its answers among those, and fits it to both domains again.
func Guess(ctx context.Context, e engine.Engine, features, labels *graph.Node) (*graph.Node, error) {
	known, count := labels.Shape[0], features.Shape[0]
	points, err := settled(e, directions(features))
	if err != nil {
		return nil, err
	}
	// Without an intercept the gap between the domains stands in for one, and biases the target's answers.
	rows, err := settled(e, graph.Concat(1, points, graph.Broadcast(graph.Scalar(0.3), count, 1)))
	if err != nil {
		return nil, err
	}
	weights := graph.Variable("ridge", graph.Parameter, nil, rows.Shape[1], labels.Shape[1])
	source, target := graph.Range(points, 0, 0, known), graph.Range(points, 0, known, count)
	if err := ridge(ctx, e, weights, graph.Range(rows, 0, 0, known), labels); err != nil {
		return nil, err
	}
	scores := graph.MatMul(graph.Range(rows, 0, known, count), weights)
	links, err := link(e, target)
	if err != nil {
		return nil, err
	}
	breadth, err := settled(e, breadth(scores))
	if err != nil || breadth.Data[0] < leastBreadth {
		return nil, err
	}
	beliefs := spread(links, balance(graph.Softmax(graph.Scale(scores, 1/temperature), 1)))
	sharpened := normalised(graph.Mul(beliefs, graph.Square(beliefs)))
	for range rounds {
		wanted, err := settled(e, graph.Concat(0, labels, sharpened))
		if err != nil {
			return nil, err
		}
		if err := ridge(ctx, e, weights, rows, wanted); err != nil {
			return nil, err
		}
	}
	guesses, err := settled(e, adapt.Answers(scores))
	if err != nil {
		return nil, err
	}
	if sound, err := holdInReverse(e, source, labels, target, guesses); !sound {
		return nil, err
	}
	return guesses, nil
}

// directions centres features and gives them length 1. Those from a ReLU have their roots
// taken first, which keeps a few strong ones from deciding which images are alike.
func directions(features *graph.Node) *graph.Node {
	signed := graph.Less(graph.Scalar(0), graph.Greatest(graph.Neg(features), 0, 1))
	x := graph.Select(signed, features, graph.Sqrt(graph.Relu(features)))
	return unit(graph.Sub(x, graph.Mean(x, 0)))
}

func unit(x *graph.Node) *graph.Node {
	return graph.Div(x, graph.Sqrt(graph.Shift(graph.Sum(graph.Square(x), 1), 1e-20)))
}

func normalised(p *graph.Node) *graph.Node { return graph.Div(p, graph.Sum(p, 1)) }

func ridge(ctx context.Context, e engine.Engine, weights, points, wanted *graph.Node) error {
	squares := func(x *graph.Node) *graph.Node { return graph.Sum(graph.Square(x), 0, 1) }
	loss := graph.Add(squares(graph.Sub(graph.MatMul(points, weights), wanted)), graph.Scale(squares(weights), ridgePenalty))
	return minimise(ctx, e, loss, weights, ridgeIterations)
}
