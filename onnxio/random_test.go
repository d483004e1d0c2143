package onnxio

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxpb"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// A grower chains random operators, each of which gives four axes with the batch first.
type grower struct {
	*rand.Rand
	*builder
	values []string
	shapes []graph.Shape
}

func (g *grower) next() expr {
	y, shape := g.values[len(g.values)-1], g.shapes[len(g.shapes)-1]
	channels, axis := shape[1], 1+g.IntN(3)
	kernel := ints{1 + g.IntN(min(3, shape[2])), 1 + g.IntN(min(3, shape[3]))}
	window := attrs{
		"kernel_shape": kernel, "strides": ints{1 + g.IntN(2), 1 + g.IntN(2)},
		"pads": ints{g.IntN(kernel[0]), g.IntN(kernel[1]), g.IntN(kernel[0]), g.IntN(kernel[1])},
	}
	groups := pick(g.Rand, ints{1, channels})
	filters := groups * (1 + g.IntN(max(1, 6/groups)))
	twin := g.values[slices.IndexFunc(g.shapes, shape.Equal)] // the earliest value of this shape
	return pick(g.Rand, []expr{
		{"Conv", y, weights{filters, channels / groups, kernel[0], kernel[1]}, weights{filters}, window, attrs{"group": groups}},
		{"Conv", y, weights{filters, channels, kernel[0], kernel[1]}, window},
		{"ConvTranspose", y, weights{channels, 3, 2, 2}},
		{"MatMul", y, weights{shape[3], 2 + g.IntN(5)}},
		{pick(g.Rand, []string{"MaxPool", "AveragePool"}), y, window},
		{"BatchNormalization", y, weights{channels}, weights{channels}, weights{channels}, slices.Repeat(floats{1.5}, channels)},
		{pick(g.Rand, []string{"Relu", "Tanh", "Sigmoid", "HardSwish", "LeakyRelu", "Softplus"}), y},
		{pick(g.Rand, []string{"Add", "Mul"}), y, pick(g.Rand, []any{twin, weights{channels, 1, 1}, weights{shape[3]}})},
		{"Softmax", y, attrs{"axis": axis}},
		{"Concat", y, twin, attrs{"axis": axis}},
		{"Add", y, expr{"ReduceMean", y, attrs{"axes": ints{axis}}}},
		{"Transpose", y, attrs{"perm": pick(g.Rand, []ints{{0, 2, 3, 1}, {0, 3, 1, 2}, {0, 1, 3, 2}})}},
		{"Reshape", y, ints{-1, shape[2], shape[3], shape[1]}},
		{"Slice", y, ints{g.IntN(shape[axis])}, ints{shape[axis]}, ints{axis}, ints{1 + g.IntN(2)}},
	})
}

func randomModel(random *rand.Rand) *builder {
	shape := ints{1, 1 + random.IntN(4), 3 + random.IntN(5), 3 + random.IntN(5)}
	return build(17, shape, func(b *builder, x string) string {
		g := &grower{random, b, []string{x}, []graph.Shape{shape}}
		for range 6 {
			x = g.next().add(b)
			b.Output(x)
			g.values, g.shapes = append(g.values, x), append(g.shapes, must(parse(b).Lower(shape)).Outputs[0].Shape)
			b.Graph.Outputs = nil
		}
		return x
	})
}

// forRandomModels runs a check on the same models every time.
func forRandomModels(t *testing.T, check func(t *testing.T, random *rand.Rand, b *builder)) {
	for seed := range uint64(150) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			check(t, random, randomModel(random))
		})
	}
}

func TestRandomModelsAgreeWithFiniteDifferences(t *testing.T) {
	forRandomModels(t, func(t *testing.T, _ *rand.Rand, b *builder) { expectGradients(t, parse(b)) })
}

func TestRandomModelsAgreeWithONNXRuntimeBeforeAndAfterTraining(t *testing.T) {
	forRandomModels(t, func(t *testing.T, _ *rand.Rand, b *builder) {
		m := parse(b)
		expectAgreement(t, m, save(t, "model.onnx", b.Bytes()))
		perturb(m)
		expectAgreement(t, m, written(t, m))
	})
}

func TestRandomModelsLoseNothingInReadingAndWriting(t *testing.T) {
	forRandomModels(t, func(t *testing.T, random *rand.Rand, b *builder) {
		unknown := protowire.AppendVarint(protowire.AppendTag(nil, 999, protowire.VarintType), random.Uint64())
		pick(random, b.Graph.Nodes).ProtoReflect().SetUnknown(unknown)
		for _, stored := range b.Graph.Initializers {
			switch choice := random.IntN(3); {
			case choice == 0:
				stored.ProtoReflect().SetUnknown(unknown)
			case choice == 1 && stored.Type() == onnxpb.Float32:
				stored.Floats, stored.Raw = onnxpb.Decode[float32](stored), nil
			}
		}
		m := parse(b)
		if !slices.Equal(must(os.ReadFile(written(t, m))), b.Bytes()) {
			t.Error("the file changed, though no weight did")
		}
		perturb(m)
		for i, l := range must(Read(written(t, m))).Layers() {
			if want := m.Layers()[i]; !slices.Equal(l.Weight.Data, want.Weight.Data) || l.Bias != nil && !slices.Equal(l.Bias.Data, want.Bias.Data) {
				t.Errorf("%s was not written as it stood", l.Name)
			}
		}
	})
}
