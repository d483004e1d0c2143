package finetune

import (
	"slices"

	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// keepTransferable applies TransPar's rule to the matrices and filters of one module
// (Han et al., 2022). Weights that lose their gradient still see decay and momentum.
func (t *Trainer) keepTransferable(variables []*graph.Node) {
	const sampled = 1 << 13 // scores to find the threshold on
	variables = slices.DeleteFunc(variables, func(v *graph.Node) bool { return slices.Max(append(graph.Shape{1}, v.Shape...)) == v.Size() })
	if t.TransPar == 0 || len(variables) == 0 {
		return
	}
	size := 0
	for _, v := range variables {
		size += v.Size()
	}
	// A step that shares no factor with the usual shapes visits every channel and tap.
	step := size/sampled/210*210 + 1
	var scores, sample []*graph.Node
	for i, v := range variables {
		scores = append(scores, graph.Abs(graph.Mul(v, t.weights[v].gradient)))
		sample = append(sample, graph.Slice(graph.Reshape(scores[i], v.Size()), []int{0}, []int{step}, graph.Shape{(v.Size()-1)/step + 1}))
	}
	threshold := quantile(graph.Concat(0, sample...), float32(t.TransPar))
	for i, v := range variables {
		t.weights[v].gradient = graph.Select(graph.Less(scores[i], threshold), graph.Scalar(0), t.weights[v].gradient)
	}
}

// quantile bisects the logarithm of a vector's elements, which are not negative.
func quantile(x *graph.Node, share float32) *graph.Node {
	guess := graph.Shift(graph.Log(graph.Shift(graph.Greatest(x, 0), 1e-20)), -16)
	for reach := float32(8); reach > 1e-3; reach /= 2 {
		below := graph.Mean(graph.Less(x, graph.Exp(guess)), 0)
		guess = graph.Add(guess, graph.Select(graph.Less(below, graph.Scalar(share)), graph.Scalar(reach), graph.Scalar(-reach)))
	}
	return graph.Exp(guess)
}
