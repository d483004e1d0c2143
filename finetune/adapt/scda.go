package adapt

import "github.com/onnx-gwp/onnx-gwp/runtime/graph"

// SCDA has the head drive apart the softened predictions for images of one class,
// and the features draw them together (Li et al., 2021).
var SCDA = Method{Name: "scda", Loss: func(b *Batch) *graph.Node {
	const temperature, confident = 10, 0.8
	q := graph.Softmax(graph.Scale(b.Head().Apply(b.Reversed(b.Features)), 1.0/temperature), 1)
	p, n := graph.Softmax(Target(b.Logits), 1), b.Labels.Shape[0]
	// divergence is the mean Jensen-Shannon divergence from source rows to others, over the chosen pairs.
	divergence := func(others, chosen *graph.Node) *graph.Node {
		x, y := pairs(Source(q), others)
		middle := logOf(graph.Scale(graph.Add(x, y), 0.5))
		sum := graph.Add(graph.Mul(x, graph.Sub(logOf(x), middle)), graph.Mul(y, graph.Sub(logOf(y), middle)))
		return over(total(graph.Mul(graph.Reshape(graph.Sum(sum, 2), n, n), chosen)), graph.Scale(total(chosen), 2))
	}
	later := matrix(n, n, func(i, j int) float32 { return float32(min(1, max(0, j-i))) })
	within := divergence(Source(q), graph.Mul(graph.MatMul(b.Labels, graph.T(b.Labels)), later))
	across := divergence(Target(q), graph.MatMul(b.Labels, graph.T(graph.Less(graph.Scalar(confident), p))))
	spread := graph.Mul(graph.Scale(b.Progress, temperature*temperature), graph.Add(within, across))
	return graph.Neg(graph.Add(spread, graph.Scale(information(p), 0.1)))
}}
