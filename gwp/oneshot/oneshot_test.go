package oneshot

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/onnx-gwp/onnx-gwp/finetune/dataset"
	"github.com/onnx-gwp/onnx-gwp/gwp/mask"
	"github.com/onnx-gwp/onnx-gwp/onnxio"
	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxbuild"
	"github.com/onnx-gwp/onnx-gwp/runtime/cpu"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
	"github.com/onnx-gwp/onnx-gwp/runtime/reference"
)

// Each run of four input channels is one value, so two weights of four can do the
// work of all. That takes the right pixel for every tap, group and row.
func TestRefittingMakesUpForRedundantWeights(t *testing.T) {
	for name, c := range map[string]struct {
		op             string
		input, weights []int
		attributes     onnxbuild.Attrs
	}{
		"strided":    {"Conv", []int{8, 7, 6}, []int{5, 8, 3, 2}, onnxbuild.Attrs{"strides": []int{2, 1}, "pads": []int{1, 0, 1, 2}, "dilations": []int{1, 2}}},
		"grouped":    {"Conv", []int{16, 5, 5}, []int{6, 8, 3, 3}, onnxbuild.Attrs{"group": 2}},
		"transposed": {"ConvTranspose", []int{8, 4, 4}, []int{8, 3, 3, 3}, onnxbuild.Attrs{"strides": []int{2, 2}, "pads": []int{1, 1, 0, 0}}},
		"wide":       {"Conv", []int{128, 7, 7}, []int{2, 128, 3, 3}, onnxbuild.Attrs{}},
		"no bias":    {"MatMul", []int{8}, []int{8, 5}, onnxbuild.Attrs{}},
	} {
		b := onnxbuild.New(17)
		b.Output(b.Op(c.op, b.Input("x", append([]int{-1}, c.input...)...), b.Random("w", c.weights...), c.attributes))
		model, err := onnxio.Parse(name, b.Bytes())
		if err != nil {
			t.Fatal(err)
		}
		examples, random := dataset.Tensor{Shape: append([]int{260}, c.input...)}, rand.New(rand.NewPCG(0, 0))
		for range 260 * c.input[0] / 4 {
			plane := make([]float32, graph.Shape(c.input[1:]).Size())
			for i := range plane {
				plane[i] = float32(1 + random.NormFloat64())
			}
			examples.Data = append(examples.Data, slices.Repeat(plane, 4)...)
		}
		all := dataset.Tensors{examples}
		unseen := all.Slice(256, 260)[0]
		want, layer := outputsOf(t, model, unseen), model.Layers()[0]

		p := &Pruner{
			Model: model, Engine: cpu.New(0), Examples: all.Slice(0, 256),
			Rule: mask.Rule{Score: mask.Magnitude, Pattern: mask.Pattern{N: 2, M: 4}}, Targets: []*mask.Target{{Layer: layer, Rate: 0.5}},
		}
		if err := p.Refit(t.Context()); err != nil {
			t.Fatal(err)
		}
		kept := slices.DeleteFunc(slices.Clone(layer.Weight.Data), func(w float32) bool { return w == 0 })
		if e := floats.Distance(outputsOf(t, model, unseen), want, 2) / floats.Norm(want, 2); e > 0.04 || 2*len(kept) != layer.Weight.Size() {
			t.Errorf("%s: a relative error of %.3f with %d of %d weights", name, e, len(kept), layer.Weight.Size())
		}
	}
}

// Only the first token reaches the output. Its two halves are equal, which lets
// half the weights do the work, while the other tokens would teach the opposite.
func TestRefittingServesTheTokenThatCounts(t *testing.T) {
	const count, tokens, width = 128, 20, 8
	b := onnxbuild.New(17)
	hidden := b.Op("MatMul", b.Input("x", -1, tokens, width), b.Random("w", width, 6))
	b.Output(b.Op("Gather", hidden, []int{0}, onnxbuild.Attrs{"axis": 1}))
	model, err := onnxio.Parse("model", b.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	examples, random := dataset.Tensor{Shape: []int{count, tokens, width}}, rand.New(rand.NewPCG(0, 0))
	for i := range count * tokens * width / 2 {
		x, sign := float32(random.NormFloat64()), float32(-1)
		if i/(width/2)%tokens == 0 {
			sign = 1
		}
		examples.Data = append(examples.Data, x, sign*x)
	}
	all := dataset.Tensors{examples}
	want := outputsOf(t, model, all.Slice(0, 16)[0])
	p := &Pruner{
		Model: model, Engine: cpu.New(0), Examples: all,
		Rule: mask.Rule{Score: mask.GWP, Pattern: mask.Pattern{N: 1, M: 2}}, Targets: []*mask.Target{{Layer: model.Layers()[0], Rate: 0.5}},
	}
	if err := cmp.Or(p.MeasureGradients(t.Context()), p.Refit(t.Context())); err != nil {
		t.Fatal(err)
	}
	if e := floats.Distance(outputsOf(t, model, all.Slice(0, 16)[0]), want, 2) / floats.Norm(want, 2); e > 0.2 {
		t.Errorf("a relative error of %.3f", e)
	}
}

func outputsOf(t *testing.T, model *onnxio.Model, x dataset.Tensor) []float64 {
	network, err := model.Lower(x.Shape)
	if err != nil {
		t.Fatal(err)
	}
	values := reference.Values{}
	values.Feed(network.Inputs[0], x.Data)
	return values.Of(network.Outputs[0])
}
