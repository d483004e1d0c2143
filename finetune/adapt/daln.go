package adapt

import "github.com/onnx-gwp/onnx-gwp/runtime/graph"

// DALN uses the head as its discriminator: that widens the gap between the nuclear
// norms of the domains' predictions, and the features narrow it (Chen et al., 2022).
var DALN = Method{
	Name: "daln", Loss: func(b *Batch) *graph.Node {
		p := graph.Softmax(b.Head().Apply(b.Reversed(b.Features)), 1)
		return graph.Scale(graph.Sub(nuclearNorm(Target(p)), nuclearNorm(Source(p))), 2/float32(p.Shape[0]))
	},
	Paper: MCC.Paper,
}

// nuclearNorm is the sum of x's singular values: its inner product with UVᵀ, which is
// also its gradient. Newton and Schulz's iteration finds that with products alone.
func nuclearNorm(x *graph.Node) *graph.Node {
	const rounds = 26 // enough for singular values down to 1e-4 of the whole
	polar := graph.StopGradient(x)
	polar = over(polar, graph.Sqrt(total(graph.Square(polar))))
	for range rounds {
		cubed := graph.MatMul(graph.MatMul(polar, graph.T(polar)), polar)
		polar = graph.Sub(graph.Scale(polar, 1.5), graph.Scale(cubed, 0.5))
	}
	return total(graph.Mul(x, graph.StopGradient(polar)))
}
