package adapt

import "github.com/onnx-gwp/onnx-gwp/runtime/graph"

// DADA gives the head one more output, for "target", so that it discriminates within
// each class. Head and features have losses of their own (Tang and Jia, 2020).
var DADA = Method{
	Name: "dada", Loss: func(b *Batch) *graph.Node {
		head, domain := b.Head(), b.NewHead(b.Features.Shape[1], 1)
		head = Head{graph.Concat(0, head.Weights, domain.Weights), graph.Concat(0, head.Bias, domain.Bias)}
		source, asSource, _ := dadaTerms(head.Apply(graph.StopGradient(b.Features)), b.Labels)
		forHead := graph.Add(source, asSource)
		source, _, asTarget := dadaTerms(Head{graph.StopGradient(head.Weights), graph.StopGradient(head.Bias)}.Apply(b.Features), b.Labels)
		forFeatures := graph.Sub(asTarget, source)
		entropy := mean(Entropy(graph.Softmax(Target(b.Logits), 1)))
		return b.ifTrusted(graph.Scale(graph.Add(graph.Mul(b.Warmth, graph.Add(forHead, forFeatures)), entropy), 0.1))
	},
	Paper: Settings{Steps: 10000, LearningRate: 0.001, WeightDecay: 1e-4, Bottleneck: -1},
}

// dadaTerms gives the error on the source, and how far the target's rows pass for the source or stand out.
func dadaTerms(scores, labels *graph.Node) (source, asSource, asTarget *graph.Node) {
	classes := labels.Shape[1]
	split := func(x *graph.Node) (_, _ *graph.Node) {
		return graph.Range(x, 1, 0, classes), graph.Range(x, 1, classes, classes+1)
	}
	rest := func(x *graph.Node) *graph.Node { return graph.Relu(graph.Sub(graph.Scalar(1), x)) }
	p, foreign := split(graph.Softmax(Source(scores), 1))
	right := graph.Sum(graph.Mul(p, labels), 1)
	source = graph.Neg(mean(graph.Add(graph.Mul(rest(foreign), logOf(right)), graph.Mul(foreign, logOf(rest(right))))))

	logits, domain := split(Target(scores))
	expected := func(x *graph.Node) *graph.Node {
		return mean(graph.Sum(graph.Mul(graph.StopGradient(graph.Softmax(logits, 1)), x), 1))
	}
	return source, expected(graph.Softplus(graph.Sub(logits, domain))), expected(graph.Softplus(graph.Sub(domain, logits)))
}
