package onnxio

import (
	"slices"
	"testing"

	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxbuild"
	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxpb"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

func reshaped(e any, shape ...int) expr { return expr{"Reshape", e, shape} }

func permuted(e any, axes ...int) expr { return expr{"Transpose", e, attrs{"perm": axes}} }

// Each of these works only on one image of 4x6x6.
var bakedCases = func() map[string]expr {
	tokens := permuted(reshaped(expr{"Conv", x, weights{8, 4, 2, 2}, attrs{"strides": ints{2, 2}}}, 1, 8, 9), 0, 2, 1)
	attend := func(x expr) expr {
		return expr{"MatMul", expr{"Softmax", expr{"Add", expr{"MatMul", x, permuted(x, 0, 2, 1)}, weights{4, 9, 9}}}, x}
	}
	return map[string]expr{
		"flattening":           {"Softmax", reshaped(x, 1, -1)},
		"a class token":        {"Gather", expr{"Concat", expr{"Expand", weights{1, 1, 8}, ints{1, 1, 8}}, tokens, attrs{"axis": 1}}, 3, attrs{"axis": 1}},
		"an inner batch axis":  reshaped(permuted(attend(permuted(reshaped(permuted(tokens, 1, 0, 2), 9, 4, 2), 1, 0, 2)), 1, 0, 2), 1, 72),
		"windows":              reshaped(attend(reshaped(permuted(reshaped(x, 1, 4, 2, 3, 2, 3), 0, 2, 4, 3, 5, 1), 4, 9, 4)), 1, -1),
		"a channel shuffle":    {"Conv", reshaped(permuted(reshaped(x, 1, 2, 2, 6, 6), 0, 2, 1, 3, 4), 1, 4, 6, 6), weights{2, 4, 1, 1}},
		"a squeezed batch":     {"Softmax", expr{"MatMul", reshaped(x, 144), weights{144, 5}}},
		"channels-last images": permuted(expr{"Conv", permuted(x, 0, 3, 1, 2), weights{2, 6, 3, 3}, attrs{"auto_pad": "SAME_UPPER"}}, 0, 2, 3, 1),
	}
}()

func TestBakedBatchSizes(t *testing.T) {
	shape := ints{1, 4, 6, 6}
	for name, e := range bakedCases {
		t.Run(name, func(t *testing.T) {
			path := save(t, "model.onnx", e.model(17, shape).Bytes())
			// A file may also claim a dynamic batch that it does not have.
			for _, declared := range []ints{shape, {-1, 4, -1, -1}} {
				m := parse(e.model(17, declared))
				net := must(m.Lower(graph.Shape(shape).With(0, 3)))
				if net.Outputs[0].Shape[0] != 3 {
					t.Errorf("the output %v does not start with the batch", net.Outputs[0].Shape)
				}
				expectSites(t, m, net)
				evaluator(byCPU).agreesWithORT(t, m, path, 1e-4, noise(1, shape...), noise(2, shape...), noise(3, shape...))
			}
		})
	}
}

func TestBatchesOfSeveralCanShrink(t *testing.T) {
	m := parse(expr{"Gemm", reshaped(expr{"Conv", x, weights{2, 4, 7, 6}}, 4, 2), weights{2, 3}}.model(17, ints{4, 4, 7, 6}))
	four := noise(1, 4, 4, 7, 6)
	three := graph.Tensor{Shape: ints{3, 4, 7, 6}, Data: four.Data[:3*4*7*6]}
	expectClose(t, "three of four", run(m, three).Data, run(m, four).Data[:9], 0)

	_, err := parse(expr{"Softmax", x, attrs{"axis": 0}}.model(17, ints{4, 2})).Lower(ints{3, 2})
	expectError(t, err, "exported for batches of 4")
}

func TestSeveralInputs(t *testing.T) {
	b := onnxbuild.New(17)
	b.Output(b.Op("Add", b.Op("Mul", b.Input("a", 1, 2), b.Input("b", 1, 1)), b.Input("shared", 2)))
	m := parse(b)
	got := run(m, graph.Tensor{Shape: ints{2, 2}, Data: floats{1, 2, 3, 4}},
		graph.Tensor{Shape: ints{2, 1}, Data: floats{10, 100}}, graph.Tensor{Shape: ints{2}, Data: floats{5, 6}})
	expectClose(t, "output", got.Data, floats{15, 26, 305, 406}, 0)

	_, err := m.Lower(ints{2, 2}, ints{3, 1}, ints{2})
	expectError(t, err, "one batch size")
	_, err = m.Lower(ints{1, 3}, ints{1, 1}, ints{2})
	expectError(t, err, `the input "a" has the shape [1x2]`)
	_, err = m.Lower(ints{1, 2})
	expectError(t, err, "has 3 inputs")
}

func countOps(net *Network, op graph.Op) int {
	return len(slices.DeleteFunc(graph.Sorted(net.Outputs...), func(n *graph.Node) bool { return n.Op != op }))
}

func TestChannelsStayLast(t *testing.T) {
	conv := func(e any) expr { return expr{"Conv", e, weights{4, 4, 1, 1}} }
	groupNorm := reshaped(expr{"InstanceNormalization", reshaped(conv(x), 1, 2, -1), floats{1, 1}, floats{0, 0}}, 1, 4, 7, 6)
	for name, e := range map[string]expr{
		"a residual":          {"Add", conv(x), expr{"Relu", conv(x)}},
		"an excitation":       {"Mul", conv(x), conv(expr{"GlobalAveragePool", conv(x)})},
		"resizing":            {"Resize", conv(x), "", floats{1, 1, 2, 2}},
		"group normalisation": groupNorm,
	} {
		net := must(parse(expr{"GlobalAveragePool", conv(e)}.model(17, image)).Lower(graph.Shape(image).With(0, 3)))
		for _, n := range graph.Sorted(net.Outputs...) {
			if n.Op == graph.OpTranspose && n.Inputs[0] != net.Inputs[0] {
				t.Errorf("%s: %v is left in the graph", name, n)
			}
		}
	}
}

func TestFormulasKeepTheirNames(t *testing.T) {
	b := classifier(onnxpb.Float32)
	logits := b.Graph.Outputs[0].GetName()
	b.Output(b.Op("Softmax", logits))
	b.Output(b.Op("LogSoftmax", logits))
	net := must(parse(b).Lower(graph.Shape(image).With(0, 3)))
	if countOps(net, graph.OpBatchNorm) != 1 || net.Outputs[1].Op != graph.OpSoftmax || net.Outputs[2].Inputs[1] != net.Outputs[0] {
		t.Errorf("widening lost a name: %v", graph.Sorted(net.Outputs...))
	}
}
