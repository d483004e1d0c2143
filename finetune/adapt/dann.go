package adapt

import "github.com/onnx-gwp/onnx-gwp/runtime/graph"

// DANN trains a discriminator to tell the domains apart by their features, and
// the features to defeat it (Ganin and Lempitsky, 2015).
var DANN = Method{Name: "dann", Loss: func(b *Batch) *graph.Node {
	x := b.Reversed(b.Features)
	for range 2 {
		x = graph.Relu(b.BatchNorm(b.Linear(x, 1024)))
	}
	// Binary cross-entropy is softplus(-z) for the source and softplus(z) for the target.
	z := graph.Reshape(b.Linear(x, 1), 2, x.Shape[0]/2)
	return graph.Mean(graph.Softplus(graph.Mul(z, graph.Constant([]float32{-1, 1}, 2, 1))), 0, 1)
}}
