package adapt

import (
	"math"

	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// An outer product wider than this is replaced by a random projection of it.
const widestProduct = 1 << 13

// CDAN is [DANN] on the outer product of features and predictions (Long et al., 2018).
var CDAN = Method{Name: "cdan", Loss: func(b *Batch) *graph.Node {
	f, q := b.Reversed(b.Features), graph.StopGradient(graph.Softmax(b.Logits, 1))
	rows, width, classes := f.Shape[0], f.Shape[1], q.Shape[1]
	if width*classes <= widestProduct {
		product := graph.Mul(graph.Reshape(q, rows, classes, 1), graph.Reshape(f, rows, 1, width))
		return mean(b.discriminate(graph.Reshape(product, rows, classes*width)))
	}
	project := func(x *graph.Node) *graph.Node {
		return graph.MatMul(x, matrix(x.Shape[1], hiddenWidth, func(int, int) float32 { return float32(b.Random.NormFloat64()) }))
	}
	return mean(b.discriminate(graph.Scale(graph.Mul(project(f), project(q)), float32(1/math.Sqrt(hiddenWidth)))))
}}
