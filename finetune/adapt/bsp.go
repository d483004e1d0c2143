package adapt

import "github.com/onnx-gwp/onnx-gwp/runtime/graph"

// BSP is [DANN] with a penalty on the greatest singular value of each domain's
// features, so that no one direction takes them over (Chen et al., 2019).
var BSP = Method{
	Name: "bsp", Loss: func(b *Batch) *graph.Node {
		penalty := graph.Add(topEnergy(Source(b.Features)), topEnergy(Target(b.Features)))
		return graph.Add(DANN.Loss(b), graph.Scale(penalty, 2e-4))
	},
	Paper: Settings{LearningRate: 0.003},
}

// topEnergy is the square of x's greatest singular value. Squaring xxᵀ again and
// again leaves the projection onto its first eigenvector.
func topEnergy(x *graph.Node) *graph.Node {
	const rounds = 10
	gram := graph.MatMul(x, graph.T(x))
	projection := graph.StopGradient(gram)
	for range rounds {
		projection = over(projection, graph.Sqrt(total(graph.Square(projection))))
		projection = graph.MatMul(projection, projection)
	}
	return total(graph.Mul(gram, graph.StopGradient(projection)))
}
