package adapt

import "github.com/onnx-gwp/onnx-gwp/runtime/graph"

// DAN lowers the maximum mean discrepancy between the domains' features, by its
// linear estimate (Long et al., 2015).
var DAN = Method{
	Name: "dan", Loss: func(b *Batch) *graph.Node {
		n := b.Features.Shape[0] / 2
		return total(graph.Mul(gaussians(b.Features), matrix(2*n, 2*n, func(i, j int) float32 {
			switch {
			case j%n != (i+1)%n:
				return 0
			case i/n == j/n:
				return 1 / float32(n)
			}
			return -1 / float32(n)
		})))
	},
	Paper: Settings{Steps: 10000, LearningRate: 0.003, Gamma: 0.0003, WeightDecay: 5e-4, NoBatchNorm: true, Dropout: 0.5},
}

// gaussians sums five kernels between each two rows, whose widths follow the mean distance.
func gaussians(x *graph.Node) *graph.Node {
	d := distances(x)
	d = graph.Div(d, graph.StopGradient(graph.Shift(mean(d), 1e-6)))
	sum := graph.Scalar(0)
	for _, width := range []float32{0.125, 0.25, 0.5, 1, 2} {
		sum = graph.Add(sum, graph.Exp(graph.Scale(d, -0.5/width)))
	}
	return sum
}
