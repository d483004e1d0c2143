package adapt

import "github.com/onnx-gwp/onnx-gwp/runtime/graph"

// JAN is [DAN] on features and predictions jointly, by the quadratic estimate (Long et al., 2017).
var JAN = Method{
	Name: "jan", Loss: func(b *Batch) *graph.Node {
		const width = 0.92
		n := b.Features.Shape[0] / 2
		kernel := graph.Mul(gaussians(b.Features), graph.Exp(graph.Scale(distances(graph.Softmax(b.Logits, 1)), -0.5/(width*width))))
		return total(graph.Mul(kernel, matrix(2*n, 2*n, func(i, j int) float32 {
			switch {
			case i == j:
				return 0
			case i/n == j/n:
				return 1 / float32(n*(n-1))
			}
			return -1 / float32(n*n)
		})))
	},
	Paper: Settings{Steps: 10000, LearningRate: 0.003, Gamma: 0.0003, WeightDecay: 5e-4, Dropout: 0.5},
}
