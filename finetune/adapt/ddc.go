package adapt

import "github.com/onnx-gwp/onnx-gwp/runtime/graph"

// DDC draws the domains' mean features together (Tzeng et al., 2014).
var DDC = Method{Name: "ddc", Paper: DAN.Paper, Loss: func(b *Batch) *graph.Node {
	gap := total(graph.Square(graph.Sub(graph.Mean(Source(b.Features), 0), graph.Mean(Target(b.Features), 0))))
	// The published weight suits one layer of one network. Against the features' spread, it suits any.
	spread := graph.StopGradient(mean(distances(b.Features)))
	return graph.Scale(graph.Div(gap, graph.Max(graph.Scale(spread, 1.0/8), graph.Scalar(1))), 0.25)
}}
