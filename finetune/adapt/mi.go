package adapt

import "github.com/onnx-gwp/onnx-gwp/runtime/graph"

// MI raises the mutual information between target images and their predicted
// classes: each prediction should be confident, and together they should vary.
var MI = Method{Name: "mi", Loss: func(b *Batch) *graph.Node {
	p := graph.Softmax(Target(b.Logits), 1)
	shares := graph.Mean(p, 0)
	unevenness := total(graph.Mul(shares, graph.Sub(logOf(shares), logOf(b.evenShares(shares)))))
	return b.ifTrusted(graph.Add(mean(Entropy(p)), unevenness))
}}

// evenShares goes by recent steps, since a batch may have fewer images than there are classes.
func (b *Batch) evenShares(shares *graph.Node) *graph.Node {
	normalised := func(x *graph.Node) *graph.Node { return graph.Div(x, total(x)) }
	seen := normalised(b.Remember("predicted classes", shares.Shape, func(last *graph.Node) *graph.Node {
		return graph.Add(graph.Scale(last, 0.95), shares)
	}))
	return normalised(Levelled(seen))
}
