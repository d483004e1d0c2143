package adapt

import "github.com/onnx-gwp/onnx-gwp/runtime/graph"

// MCD trains two more heads to disagree about the target, and the features to make
// them agree (Saito et al., 2018). Reversing the gradient does in one pass what the
// original does in six.
var MCD = Method{
	Name: "mcd", Loss: func(b *Batch) *graph.Node {
		const balance, discrepancy = 0.01, 0.3 // the second is the published 10 over Office-31's classes
		loss, opinions := graph.Scalar(0), []*graph.Node(nil)
		for range 2 {
			x := b.Features
			for range 2 {
				x = graph.Relu(b.BatchNorm(b.Linear(b.Dropout(x, 0.5), hiddenWidth)))
			}
			logits := b.Linear(x, b.Logits.Shape[1])
			p := graph.Softmax(Target(logits), 1)
			loss = graph.Add(loss, graph.Sub(CrossEntropy(Source(logits), b.Labels), graph.Scale(mean(logOf(graph.Mean(p, 0))), balance)))
			opinions = append(opinions, p)
		}
		gap := mean(graph.Sum(graph.Abs(graph.Sub(opinions[0], opinions[1])), 1))
		gap = graph.Substitute([]*graph.Node{gap}, map[*graph.Node]*graph.Node{b.Features: b.Reversed(b.Features)})[0]
		return graph.Sub(loss, graph.Scale(gap, discrepancy))
	},
	Paper: Settings{Steps: 10000, LearningRate: 0.001, WeightDecay: 5e-4, Bottleneck: -1},
}
