package shallow

import (
	"github.com/onnx-gwp/onnx-gwp/finetune/adapt"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// breadth says from 0 to 1 whether the answers range over most classes. Only then is a class
// that gets many of them likelier to be the classifier's bias than the truth about the target.
func breadth(scores *graph.Node) *graph.Node {
	variety := graph.Exp(adapt.Entropy(graph.Mean(adapt.Answers(scores), 0)))
	return adapt.Ramp(graph.Scale(variety, 1/float32(scores.Shape[1])), 0.45, 0.65)
}

// balance weighs the classes towards even shares, with a strength from 0 to 1.
func balance(p, strength *graph.Node) *graph.Node {
	const corrections = 5
	weights := graph.Scalar(1)
	for range corrections {
		shares := graph.Mean(normalised(graph.Mul(p, weights)), 0)
		weights = graph.Mul(weights, graph.Div(adapt.Levelled(shares), shares))
	}
	return normalised(graph.Mul(p, graph.Pow(weights, strength)))
}
