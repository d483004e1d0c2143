package onnxio

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxbuild"
	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxpb"
	"github.com/onnx-gwp/onnx-gwp/runtime/autodiff"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
	"github.com/onnx-gwp/onnx-gwp/runtime/reference"
)

// An expr is an operator, then its inputs and attributes. An input is x, another
// expr, random weights of a shape, or anything that the builder takes.
type (
	expr    []any
	weights []int
)

const x = "x"

func (e expr) add(b *builder) string {
	arguments := slices.Clone(e[1:])
	for i, argument := range arguments {
		switch v := argument.(type) {
		case expr:
			arguments[i] = v.add(b)
		case weights:
			arguments[i] = b.Random(fmt.Sprint("w", len(b.Graph.Initializers)), v...)
		case *onnxpb.Tensor:
			arguments[i] = b.Op("Constant", attrs{"value": v})
		}
	}
	return b.Op(e[0].(string), arguments...)
}

func (e expr) model(opset int, shape ints) *builder {
	return build(opset, shape, func(b *builder, _ string) string { return e.add(b) })
}

func indices(data ints, shape ...int) *onnxpb.Tensor {
	return onnxpb.NewTensor("", onnxpb.Int64, data, shape...)
}

func asFloat(e expr) expr { return expr{"Cast", e, attrs{"to": int(onnxpb.Float32)}} }

var (
	image    = ints{1, 4, 7, 6}
	signal   = ints{1, 4, 9}
	matrix   = ints{3, 4}
	positive = expr{"Exp", x}
	above    = expr{"Greater", x, 0.3}
	below    = expr{"Less", x, 0.9}
	integers = expr{"Cast", expr{"Mul", x, 9.0}, attrs{"to": int(onnxpb.Int64)}}
	heads    = expr{"Reshape", x, ints{1, 2, 3, 6}}
)

var operatorCases = []struct {
	opset int
	shape ints
	expr
}{
	{17, image, expr{"Conv", x, weights{5, 4, 3, 2}, weights{5}, attrs{"pads": ints{1, 0, 2, 1}, "strides": ints{2, 1}}}},
	{17, image, expr{"Conv", x, weights{6, 2, 2, 2}, attrs{"group": 2, "dilations": ints{2, 3}}}},
	{17, image, expr{"Conv", x, weights{4, 1, 4, 3}, attrs{"group": 4, "auto_pad": "SAME_UPPER", "strides": ints{2, 2}}}},
	{17, image, expr{"Conv", x, weights{3, 4, 2, 2}, attrs{"auto_pad": "SAME_LOWER"}}},
	{17, image, expr{"Conv", expr{"Pad", x, ints{0, 0, 0, 1, 0, 0, 2, 1}}, weights{3, 4, 3, 3}, attrs{"pads": ints{1, 1, 1, 1}}}},
	{17, image, expr{"Conv", x, expr{"Slice", x, ints{0, 0}, ints{2, 2}, ints{2, 3}}}},
	{17, signal, expr{"Conv", x, weights{5, 4, 3}, weights{5}, attrs{"pads": ints{2, 1}, "strides": ints{2}}}},
	{17, image, expr{"ConvTranspose", x, weights{4, 3, 3, 3}, weights{6}, attrs{"group": 2, "strides": ints{2, 3}, "pads": ints{1, 1, 1, 0}, "output_padding": ints{1, 2}}}},
	{17, image, expr{"ConvTranspose", x, weights{4, 2, 3, 3}, attrs{"strides": ints{2, 2}, "auto_pad": "SAME_UPPER"}}},
	{17, signal, expr{"ConvTranspose", x, weights{4, 2, 3}, attrs{"strides": ints{2}, "dilations": ints{2}}}},
	{17, matrix, expr{"Gemm", x, weights{5, 4}, weights{5}, attrs{"transB": 1, "alpha": 0.5}}},
	{7, matrix, expr{"Gemm", x, weights{3, 5}, weights{4, 5}, attrs{"transA": 1, "beta": 2.0}}},
	{17, matrix, expr{"Gemm", weights{5, 3}, x}},
	{17, signal, expr{"MatMul", x, weights{9, 2}}},
	{17, signal, expr{"MatMul", weights{2, 4}, x}},
	{17, signal, expr{"MatMul", x, weights{9}}},
	{17, signal, expr{"MatMul", x, weights{2, 9, 3}}},
	{17, matrix, expr{"MatMul", x, expr{"Transpose", x}}},
	{17, image, expr{"Einsum", x, positive, attrs{"equation": "bhid,bhjd->bihj"}}},
	{17, signal, expr{"Einsum", x, weights{9, 2, 3}, attrs{"equation": "...d,dhk"}}},
	{23, signal, expr{"Attention", heads, heads, expr{"Exp", heads}, attrs{"is_causal": 1}}},

	{17, image, expr{"MaxPool", x, attrs{"kernel_shape": ints{3, 3}, "strides": ints{2, 2}, "ceil_mode": 1}}},
	{17, signal, expr{"MaxPool", x, attrs{"kernel_shape": ints{2}, "auto_pad": "SAME_UPPER"}}},
	{17, image, expr{"AveragePool", x, attrs{"kernel_shape": ints{3, 2}, "pads": ints{1, 1, 1, 0}}}},
	{19, image, expr{"AveragePool", x, attrs{"kernel_shape": ints{3, 3}, "pads": ints{1, 1, 1, 1}, "strides": ints{2, 2}, "ceil_mode": 1, "count_include_pad": 1}}},
	{7, image, expr{"AveragePool", x, attrs{"kernel_shape": ints{7, 6}}}},
	{17, image, expr{"GlobalAveragePool", x}},
	{17, signal, expr{"GlobalMaxPool", x}},

	{17, image, expr{"BatchNormalization", x, weights{4}, weights{4}, weights{4}, floats{1, 2, 3, 4}, attrs{"epsilon": 0.1}}},
	{7, matrix, expr{"BatchNormalization", x, weights{4}, weights{4}, weights{4}, floats{1, 2, 3, 4}}},
	{17, image, expr{"InstanceNormalization", x, weights{4}, weights{4}}},
	{17, image, expr{"InstanceNormalization", expr{"Reshape", expr{"Conv", x, weights{6, 4, 1, 1}}, ints{0, 2, -1}}, weights{2}, weights{2}}},
	{21, image, expr{"GroupNormalization", x, weights{4}, weights{4}, attrs{"num_groups": 2}}},
	{17, image, expr{"LayerNormalization", x, weights{7, 6}, weights{7, 6}, attrs{"axis": 2}}},
	{23, signal, expr{"RMSNormalization", x, weights{9}}},
	{17, signal, expr{"LpNormalization", x, attrs{"axis": 1}}},
	{17, image, expr{"LRN", x, attrs{"size": 3, "alpha": 0.5}}},

	{17, matrix, expr{"Relu", x}},
	{17, matrix, expr{"Sigmoid", x}},
	{17, matrix, expr{"Tanh", x}},
	{17, matrix, expr{"Softplus", x}},
	{17, matrix, expr{"Softsign", x}},
	{18, matrix, expr{"Mish", x}},
	{17, image, expr{"PRelu", x, weights{4, 1, 1}}},
	{17, matrix, expr{"LeakyRelu", x, attrs{"alpha": 0.2}}},
	{17, matrix, expr{"ThresholdedRelu", x, attrs{"alpha": 0.2}}},
	{17, matrix, expr{"Elu", x, attrs{"alpha": 2.0}}},
	{17, matrix, expr{"Selu", x}},
	{17, matrix, expr{"Celu", x, attrs{"alpha": 2.0}}},
	{17, matrix, expr{"HardSigmoid", x, attrs{"alpha": 0.5}}},
	{17, matrix, expr{"HardSwish", expr{"Mul", x, 3.0}}},
	{24, matrix, expr{"Swish", x, attrs{"alpha": 2.0}}},
	{20, matrix, expr{"Gelu", x}},
	{20, matrix, expr{"Gelu", x, attrs{"approximate": "tanh"}}},
	{17, matrix, expr{"Softmax", x, attrs{"axis": 0}}},
	{11, image, expr{"Softmax", x}},
	{17, image, expr{"LogSoftmax", x, attrs{"axis": 1}}},
	{7, matrix, expr{"Dropout", x, attrs{"ratio": 0.5}}},

	{17, matrix, expr{"Identity", x}},
	{17, matrix, expr{"Abs", x}},
	{17, matrix, expr{"Neg", x}},
	{17, matrix, expr{"Sign", x}},
	{17, matrix, expr{"Reciprocal", positive}},
	{17, matrix, expr{"Sqrt", positive}},
	{17, matrix, expr{"Log", positive}},
	{17, matrix, expr{"Exp", x}},
	{17, matrix, expr{"Erf", x}},
	{17, matrix, expr{"Sin", x}},
	{17, matrix, expr{"Cos", x}},
	{17, matrix, expr{"Floor", x}},
	{17, matrix, expr{"Ceil", x}},
	{17, matrix, expr{"Round", expr{"Mul", asFloat(integers), 0.5}}},
	{17, matrix, expr{"Add", x, weights{2, 3, 1}}},
	{17, matrix, expr{"Sub", weights{3, 4}, x}},
	{17, matrix, expr{"Mul", x, expr{"ReduceMax", x}}},
	{17, matrix, expr{"Div", x, positive}},
	{17, matrix, asFloat(expr{"Div", integers, 4})},
	{17, matrix, expr{"Pow", positive, x}},
	{17, matrix, asFloat(expr{"Mod", integers, -4})},
	{17, matrix, expr{"Mod", x, 0.7, attrs{"fmod": 1}}},
	{17, matrix, expr{"Max", x, 0.1, weights{4}}},
	{17, matrix, expr{"Min", x, weights{4}}},
	{17, matrix, expr{"Sum", x, positive, 1.0}},
	{17, matrix, expr{"Mean", x, positive}},
	{17, matrix, expr{"Clip", x, "", 0.5}},
	{10, matrix, expr{"Clip", x, attrs{"min": 0.0, "max": 0.5}}},

	{17, matrix, asFloat(expr{"Equal", expr{"Mod", integers, 2}, 0})},
	{17, matrix, asFloat(expr{"Or", expr{"LessOrEqual", integers, 2}, expr{"GreaterOrEqual", integers, 9}})},
	{17, matrix, asFloat(expr{"And", above, below})},
	{17, matrix, asFloat(expr{"Xor", expr{"Not", above}, below})},
	{17, matrix, asFloat(expr{"IsNaN", expr{"Sqrt", x}})},
	{17, matrix, asFloat(expr{"IsInf", expr{"Reciprocal", expr{"Relu", x}}})},
	{17, matrix, expr{"Where", above, x, positive}},
	{17, matrix, expr{"CastLike", integers, x}},

	{17, image, expr{"ReduceSum", x, ints{1, -1}}},
	{17, image, expr{"ReduceMean", x, attrs{"axes": ints{2, 3}, "keepdims": 0}}},
	{18, image, expr{"ReduceMax", x, ints{1}}},
	{17, matrix, expr{"ReduceMin", x, attrs{"axes": ints{0}}}},
	{17, image, expr{"ReduceProd", x, attrs{"axes": ints{2}}}},
	{17, matrix, expr{"ReduceSumSquare", x}},
	{17, matrix, expr{"ReduceL1", x, attrs{"axes": ints{1}}}},
	{17, matrix, expr{"ReduceL2", x, attrs{"keepdims": 0}}},
	{17, matrix, expr{"ReduceLogSum", positive}},
	{17, matrix, expr{"ReduceLogSumExp", x, attrs{"axes": ints{1}}}},
	{17, image, asFloat(expr{"ArgMax", x, attrs{"axis": 1}})},
	{17, image, asFloat(expr{"ArgMin", expr{"Relu", x}, attrs{"axis": 2, "select_last_index": 1, "keepdims": 0}})},
	{17, image, expr{"CumSum", x, 2, attrs{"reverse": 1, "exclusive": 1}}},

	{17, matrix, expr{"Add", x, expr{"Constant", attrs{"value_floats": floats{1, 2, 3, 4}}}}},
	{17, matrix, expr{"Add", x, expr{"ConstantOfShape", expr{"Shape", x}}}},
	{17, matrix, expr{"Mul", x, asFloat(expr{"Range", expr{"Size", x}, 0, -3})}},
	{17, image, expr{"Reshape", x, ints{0, -1, 3}}},
	{17, matrix, expr{"Reshape", x, expr{"Sub", expr{"Add", expr{"Shape", x}, 1<<40 + 1}, 1<<40 + 1}}},
	{17, image, expr{"Flatten", x, attrs{"axis": 2}}},
	{17, image, expr{"Squeeze", x}},
	{11, matrix, expr{"Unsqueeze", x, attrs{"axes": ints{-1, 0}}}},
	{17, image, expr{"Transpose", x, attrs{"perm": ints{2, 0, 3, 1}}}},
	{17, signal, expr{"Expand", x, ints{3, 1, 1}}},
	{17, matrix, expr{"Tile", x, ints{2, 3}}},
	{17, matrix, expr{"Concat", x, weights{2, 4}, positive, attrs{"axis": 0}}},
	{17, signal, expr{"Concat", weights{1, 1, 9}, x, attrs{"axis": 1}}},
	{17, matrix, expr{"Split", x, attrs{"axis": 1}}},
	{17, signal, expr{"SequenceAt", expr{"SplitToSequence", x, 4, attrs{"axis": 2}}, -1}},
	{17, signal, expr{"SequenceAt", expr{"SplitToSequence", x, ints{1, 3}, attrs{"axis": 1}}, 1}},
	{17, signal, expr{"SequenceAt", expr{"SplitToSequence", x, attrs{"axis": 1, "keepdims": 0}}, 2}},
	{17, ints{1, 8, 2, 3}, expr{"DepthToSpace", x, attrs{"blocksize": 2, "mode": "CRD"}}},
	{17, ints{1, 3, 4, 6}, expr{"SpaceToDepth", x, attrs{"blocksize": 2}}},

	{17, image, expr{"Slice", x, ints{-1, 1}, ints{math.MinInt32, math.MaxInt32}, ints{3, 2}, ints{-2, 3}}},
	{9, matrix, expr{"Slice", x, attrs{"starts": ints{1}, "ends": ints{9}}}},
	{17, image, expr{"Gather", x, indices(ints{0, -1, 2, 2}, 2, 2), attrs{"axis": 2}}},
	{17, matrix, expr{"Gather", x, -2}},
	{17, matrix, expr{"Gather", weights{5, 2}, expr{"Mod", integers, 5}}},
	{17, matrix, expr{"Gather", weights{2, 5}, expr{"Mod", integers, 5}, attrs{"axis": 1}}},
	{17, matrix, expr{"GatherElements", x, expr{"Mod", integers, 4}, attrs{"axis": 1}}},
	{17, signal, expr{"GatherND", x, indices(ints{3, -1, 0, 2}, 1, 2, 2), attrs{"batch_dims": 1}}},
	{17, matrix, expr{"ScatterND", x, indices(ints{2, 0}, 2, 1), weights{2, 4}}},
	{17, image, expr{"Trilu", x, -1, attrs{"upper": 0}}},
	{17, image, expr{"Pad", x, ints{0, 1, -1, 2, 0, 0, 2, -1}, 0.5}},
	{10, image, expr{"Pad", x, attrs{"pads": ints{0, 0, 2, 1, 0, 0, 1, 3}, "mode": "reflect"}}},
	{19, matrix, expr{"Pad", x, ints{2, 1}, "", ints{0}, attrs{"mode": "edge"}}},

	{17, image, expr{"Resize", x, "", floats{1, 1, 2, 2}, attrs{"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}}},
	{17, image, expr{"Resize", x, "", "", ints{1, 4, 10, 4}, attrs{"mode": "linear"}}},
	{17, image, expr{"Resize", x, "", floats{1, 1, 2, 0.5}, attrs{"mode": "linear", "coordinate_transformation_mode": "align_corners"}}},
	{18, image, expr{"Resize", x, "", "", ints{1, 4, 9, 11}, attrs{"mode": "cubic"}}},
	{10, image, expr{"Resize", x, floats{1, 1, 0.6, 2.5}}},
	{9, image, expr{"Upsample", x, floats{1, 1, 2, 3}, attrs{"mode": "linear"}}},
	{7, image, expr{"Upsample", x, attrs{"scales": floats{1, 1, 2, 2}}}},
}

func TestOperators(t *testing.T) {
	for _, c := range operatorCases {
		b := c.model(c.opset, c.shape)
		t.Run(c.expr[0].(string), func(t *testing.T) {
			m := parse(b)
			expectSites(t, m, must(m.Lower(c.shape)))
			expectGradients(t, m)
			expectAgreement(t, m, save(t, "model.onnx", b.Bytes()))
		})
	}
}

func TestEveryOperatorHasACase(t *testing.T) {
	covered := map[string]bool{"If": true, "Loop": true} // by TestControlFlow
	for _, c := range operatorCases {
		for _, node := range c.model(c.opset, c.shape).Graph.Nodes {
			covered[node.GetOp()] = true
		}
	}
	for name := range operators {
		if !covered[name] {
			t.Errorf("%s has no case", name)
		}
	}
}

// expectGradients compares the slope along a random direction with a finite
// difference, for the input and each variable, on a batch of two runs.
func expectGradients(t *testing.T, m *Model) {
	t.Helper()
	shape := graph.Shape(m.Inputs()[0].Dims)
	net := must(m.Lower(shape.With(0, 2*shape[0])))
	input, y := net.Inputs[0], net.Outputs[0]
	loss := graph.Sum(mergeFrom(graph.Mul(y, graph.Constant(noise(4, y.Shape...).Data, y.Shape...)), 0), 0)
	leaves := append(graph.Variables(loss), input)
	for i, gradient := range autodiff.Gradients(loss, leaves...) {
		direction := noise(5, leaves[i].Shape...).Data
		moved := func(distance float64) reference.Values {
			values := reference.Values{}
			values.Feed(input, noise(6, input.Shape...).Data)
			for j := range values.Of(leaves[i]) {
				values[leaves[i]][j] += distance * float64(direction[j])
			}
			return values
		}
		got, want := 0.0, (moved(1e-6).Of(loss)[0]-moved(-1e-6).Of(loss)[0])/2e-6
		if gradient != nil {
			for j, slope := range moved(0).Of(gradient) {
				got += slope * float64(direction[j])
			}
		}
		if !(math.Abs(got-want) <= 1e-4*(1+math.Abs(want))) {
			t.Errorf("the slope along %v is %v, want %v", leaves[i], got, want)
		}
	}
}

func TestControlFlow(t *testing.T) {
	branch := func(b *builder, e expr) *builder {
		sub := b.Subgraph()
		sub.Output(e.add(sub))
		return sub
	}
	scan := func(b *builder, output int) string {
		body := b.Subgraph()
		body.Element = onnxpb.Int64
		body.Input("turn")
		body.Element = onnxpb.Bool
		body.Input("going")
		body.Output(body.Op("Less", "turn", 2))
		body.Element = onnxpb.Float32
		state := expr{"Tanh", expr{"MatMul", body.Input("state", matrix...), b.Random("step", 4, 4)}}.add(body)
		body.Output(state)
		body.Output(body.Op("Mul", state, x))
		return b.Node("Loop", 2, 10, b.Op("Less", 0, 1), expr{"MatMul", x, weights{4, 4}}.add(b), attrs{"body": body}).Outputs[output]
	}
	for name, body := range map[string]func(b *builder, x string) string{
		"If on a shape": func(b *builder, _ string) string {
			before := expr{"MatMul", x, weights{4, 4}}.add(b)
			return expr{"If", expr{"Equal", expr{"Size", x}, 12}, attrs{
				"then_branch": branch(b, expr{"MatMul", before, b.Random("inner", 4, 2)}),
				"else_branch": branch(b, expr{"Neg", x}),
			}}.add(b)
		},
		"Loop's state":   func(b *builder, _ string) string { return scan(b, 0) },
		"Loop's history": func(b *builder, _ string) string { return scan(b, 1) },
	} {
		t.Run(name, func(t *testing.T) {
			m := parse(build(17, matrix, body))
			expectGradients(t, m)
			if layers := m.Layers(); len(layers) != 2 || layers[0].Final || layers[1].ReadsInput {
				t.Errorf("got the layers %+v, want one before the subgraph and one in it", layers)
			}
			perturb(m)
			expectAgreement(t, m, written(t, m))
		})
	}

	b := onnxbuild.New(17)
	b.Input(x, matrix...)
	condition := expr{"Less", expr{"ReduceSum", x}, 0.0}
	b.Output(expr{"If", condition, attrs{"then_branch": branch(b, positive), "else_branch": branch(b, positive)}}.add(b))
	_, err := parse(b).Lower(matrix)
	expectError(t, err, "test.onnx", "If node", "must be a constant")
}

func TestLocalFunctions(t *testing.T) {
	inner := onnxbuild.New(17)
	product := inner.Op("Conv", "in", "weight", "bias")
	leaky := inner.Node("LeakyRelu", 1, product, attrs{"alpha": 0.0})
	leaky.Attributes[0].Float, leaky.Attributes[0].Reference = nil, new("slope")

	b := build(17, image, func(b *builder, x string) string {
		for i, slope := range []attrs{{"slope": 0.5}, {"slope": 0.1}} {
			call := b.Node("Block", 1, x, b.Random(fmt.Sprint("w", i), 4, 4, 2, 2), b.Random(fmt.Sprint("b", i), 4), slope)
			call.Domain, x = new("local"), call.Outputs[0]
		}
		return x
	})
	b.Model.Functions = []*onnxpb.Function{{
		Name: new("Block"), Domain: new("local"), Opsets: inner.Model.Opsets,
		Inputs: []string{"in", "weight", "bias"}, Outputs: leaky.Outputs, Nodes: inner.Graph.Nodes,
		Defaults: inner.Subgraph().Node("Defaults", 0, attrs{"slope": 0.3}).Attributes,
	}}
	b.Model.Opsets = append(b.Model.Opsets, &onnxpb.Opset{Domain: new("local"), Version: new(int64(1))})

	m := parse(b)
	if layers := m.Layers(); len(layers) != 2 || layers[0].Name == layers[1].Name || layers[1].Bias.Name != "b1" {
		t.Errorf("got the layers %+v, want one for each call", layers)
	}
	perturb(m)
	expectAgreement(t, m, written(t, m))
}
