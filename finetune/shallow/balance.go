package shallow

import (
	"github.com/onnx-gwp/onnx-gwp/finetune/adapt"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// breadth is the share of the classes that the answers amount to.
func breadth(scores *graph.Node) *graph.Node {
	variety := graph.Exp(adapt.Entropy(graph.Mean(adapt.Answers(scores), 0)))
	return graph.Scale(variety, 1/float32(scores.Shape[1]))
}

// balance weighs the classes towards even shares.
func balance(p *graph.Node) *graph.Node {
	const corrections = 5
	weights := graph.Scalar(1)
	for range corrections {
		shares := graph.Mean(normalised(graph.Mul(p, weights)), 0)
		weights = graph.Mul(weights, graph.Div(adapt.Levelled(shares), shares))
	}
	return normalised(graph.Mul(p, weights))
}
