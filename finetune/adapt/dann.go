package adapt

import "github.com/onnx-gwp/onnx-gwp/runtime/graph"

// DANN trains a discriminator to tell the domains apart by their features, and
// the features to defeat it (Ganin and Lempitsky, 2015).
var DANN = Method{
	Name: "dann", Loss: func(b *Batch) *graph.Node { return mean(b.discriminate(b.Reversed(b.Features))) },
	Paper: Settings{Steps: 20000, Batch: 32, LearningRate: 0.01, Gamma: 0.001, WeightDecay: 1e-3, Bottleneck: 256},
}
