package adapt

import "github.com/onnx-gwp/onnx-gwp/runtime/graph"

// MI raises the mutual information between target images and their predicted
// classes: each prediction should be confident, and together they should vary.
var MI = Method{Name: "mi", Loss: func(b *Batch) *graph.Node {
	p := graph.Softmax(Target(b.Logits), 1)
	return graph.Sub(graph.Mean(Entropy(p), 0), Entropy(graph.Mean(p, 0)))
}}
