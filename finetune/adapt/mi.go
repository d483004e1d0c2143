package adapt

import "github.com/onnx-gwp/onnx-gwp/runtime/graph"

// MI raises the mutual information between target images and their predicted
// classes: each prediction should be confident, and together they should vary.
//
// They need not be spread over classes that the target lacks. Those that recent
// steps predicted at least half as often as is typical count alike, and rarer ones less.
var MI = Method{Name: "mi", Loss: func(b *Batch) *graph.Node {
	const memory, enough = 0.95, 0.5
	p := graph.Softmax(Target(b.Logits), 1)
	shares := graph.Mean(p, 0)
	normalised := func(x *graph.Node) *graph.Node { return graph.Div(x, total(x)) }
	seen := normalised(b.Remember("predicted classes", shares.Shape, func(last *graph.Node) *graph.Node {
		return graph.Add(graph.Scale(last, memory), shares)
	}))
	prior := normalised(graph.Min(seen, graph.Scale(total(graph.Square(seen)), enough)))
	return graph.Add(mean(Entropy(p)), total(graph.Mul(shares, graph.Sub(logOf(shares), logOf(prior)))))
}}
