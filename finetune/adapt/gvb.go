package adapt

import "github.com/onnx-gwp/onnx-gwp/runtime/graph"

// GVB gives the head and a discriminator of predictions a bridge each, which it
// keeps small (Cui et al., 2020). The model's head stands for the original's head
// less its bridge, as both are linear.
var GVB = Method{
	Name: "gvb", Loss: func(b *Batch) *graph.Node {
		bridge, p := b.Linear(b.Features, b.Logits.Shape[1]), graph.Softmax(b.Logits, 1)
		x := b.Reversed(p)
		for range 2 {
			x = b.Dropout(graph.Relu(b.Linear(x, hiddenWidth)), 0.5)
		}
		score, scoreBridge := b.Linear(x, 1), b.Linear(x, 1)
		weights := byDomain(graph.Exp(graph.Neg(graph.StopGradient(Entropy(p)))))
		weights = graph.Div(weights, graph.Sum(weights, 1))
		confusion := graph.Scale(total(graph.Mul(weights, domainErrors(graph.Sub(score, scoreBridge)))), 0.5)
		return graph.Add(confusion, graph.Add(mean(graph.Abs(bridge)), mean(graph.Abs(scoreBridge))))
	},
	Paper: Settings{Steps: 8000, Batch: 36, LearningRate: 0.003, Bottleneck: -1},
}
