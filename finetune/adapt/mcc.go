package adapt

import "github.com/onnx-gwp/onnx-gwp/runtime/graph"

// MCC lowers the confusion between classes in the target's softened predictions (Jin et al., 2020).
var MCC = Method{
	Name: "mcc", Loss: func(b *Batch) *graph.Node {
		q := graph.Softmax(graph.Scale(Target(b.Logits), 1/2.5), 1)
		weighted := graph.Mul(q, graph.StopGradient(graph.Shift(graph.Exp(graph.Neg(Entropy(q))), 1)))
		// Rows of q sum to 1, so these are the diagonal and the row sums of the confusion matrix.
		confusion := graph.Sub(graph.Scalar(1), mean(over(graph.Sum(graph.Mul(weighted, q), 0), graph.Sum(weighted, 0))))
		return graph.Mul(graph.Max(b.Trust(), b.Progress), confusion)
	},
	Paper: Settings{Steps: 10000, Batch: 36, LearningRate: 0.005, Bottleneck: 1024},
}
