package adapt

import "github.com/onnx-gwp/onnx-gwp/runtime/graph"

// Trust says from 0 to 1 how far the target's predictions are worth building on. The head
// must have learnt the source, and must find nearly as much information in the target.
// Only the first images count, since training makes wrong answers confident too.
func (b *Batch) Trust() *graph.Node {
	const images = 256
	source, target := graph.Softmax(Source(b.Logits), 1), graph.Softmax(Target(b.Logits), 1)
	right := mean(graph.Sum(graph.Mul(source, b.Labels), 1))
	signs := graph.Scale(graph.Concat(0, right, graph.Broadcast(graph.Scalar(1), 1, 1), information(target), information(source)), float32(source.Shape[0]))
	sums := b.Remember("trust", signs.Shape, func(last *graph.Node) *graph.Node {
		return graph.Select(graph.Less(graph.Range(last, 0, 1, 2), graph.Scalar(images)), graph.Add(last, signs), last)
	})
	ratio := func(row int) *graph.Node {
		return over(graph.Range(sums, 0, row, row+1), graph.Range(sums, 0, row+1, row+2))
	}
	return graph.Mul(Ramp(ratio(0), 0.48, 0.6), Ramp(ratio(2), 0.45, 0.6))
}

// ifTrusted is for a loss that entrenches whatever is predicted. As far as the
// predictions lack trust, it draws the domains together as [DDC] does instead.
func (b *Batch) ifTrusted(loss *graph.Node) *graph.Node {
	trust := b.Trust()
	return graph.Add(graph.Mul(trust, loss), graph.Mul(graph.Sub(graph.Scalar(1), trust), DDC.Loss(b)))
}
