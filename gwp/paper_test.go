package gwp_test

import (
	"errors"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/onnx-gwp/onnx-gwp/finetune"
	"github.com/onnx-gwp/onnx-gwp/finetune/adapt"
	"github.com/onnx-gwp/onnx-gwp/fixtures"
	"github.com/onnx-gwp/onnx-gwp/gwp"
	"github.com/onnx-gwp/onnx-gwp/onnxio"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

func TestThePapersRecipeAddsABottleneckAndPrunesOnlyConvolutions(t *testing.T) {
	for _, method := range []adapt.Method{adapt.DANN, adapt.DAN} {
		o := adapting(t, 0).AsInPaper(method)
		o.Steps, o.Batch, o.Eval, o.LearningRate = 64, 16, "plain", 0.01
		result := prune(t, o)
		layers := must(onnxio.Read(o.Output)).Layers()
		for i, l := range layers {
			if isConv := l.Kind == "Conv"; result.Layers[i].Pruned != isConv || isConv && result.Layers[i].Zeros != l.Weight.Size()/2 {
				t.Errorf("%s: %+v", method.Name, result.Layers[i])
			}
		}
		if head := layers[len(layers)-1]; head.Channels != 256 || *result.Models[2].Top1 < 60 {
			t.Errorf("%s: a head on %d features scores %g", method.Name, head.Channels, *result.Models[2].Top1)
		}
	}
}

func TestTransParMovesOnlyItsShareOfTheWeights(t *testing.T) {
	o := adapting(t, 4)
	// With so steep a fall in the rate, only the first step counts.
	o.Rate, o.TransPar, o.WeightDecay, o.Decay, o.Eval = 0, 0.7, 0, 1e30, ""
	prune(t, o)
	before, after := must(onnxio.Parse("", fixtures.Model)).Layers(), must(onnxio.Read(o.Output)).Layers()
	still := 0.0
	head := len(before) - 1 // which no folding rescales
	for i, w := range before[head].Weight.Data {
		if math.Abs(float64(w-after[head].Weight.Data[i])) < 1e-12 {
			still += 1 / float64(before[head].Weight.Size())
		}
	}
	if math.Abs(still-0.7) > 0.02 {
		t.Errorf("%g of the head's weights kept still", still)
	}
}

func TestAdaBNGainsByTheTargetsStatisticsAlone(t *testing.T) {
	accuracy := func(method adapt.Method) float64 {
		o := adapting(t, 4)
		o.Rate, o.Method = 0, method
		return *prune(t, o).Models[1].Top1
	}
	if with, without := accuracy(adapt.AdaBN), accuracy(adapt.None); with < without+10 {
		t.Errorf("%g with the target's statistics, and %g without", with, without)
	}
}

func TestARunThatUnlearnsTheSourceWritesNothing(t *testing.T) {
	o := adapting(t, 64)
	o.Method = adapt.Method{Name: "contrary", Loss: func(b *adapt.Batch) *graph.Node {
		// From some way in, this rewards wrong answers, and stays finite.
		right := graph.Mean(graph.Sum(graph.Mul(graph.LogSoftmax(adapt.Source(b.Logits), 1), b.Labels), 1), 0)
		wrong := adapt.CrossEntropy(adapt.Source(b.Logits), graph.Scale(graph.Sub(graph.Scalar(1), b.Labels), 1.0/9))
		return graph.Mul(graph.Less(graph.Scalar(0.2), b.Progress), graph.Add(right, wrong))
	}}
	_, err := gwp.Prune(t.Context(), o)
	if _, statErr := os.Stat(o.Output); !errors.Is(err, finetune.ErrDiverged) || !strings.Contains(err.Error(), "accuracy on the source fell") || statErr == nil {
		t.Errorf("got %v, and the output gives %v", err, statErr)
	}
}

func TestCollapseOnTheTargetIsReported(t *testing.T) {
	o := adapting(t, 32)
	o.Rate, o.Eval = 0, ""
	o.Method = adapt.Method{Name: "all zeros", Loss: func(b *adapt.Batch) *graph.Node {
		return graph.Scale(adapt.CrossEntropy(adapt.Target(b.Logits), graph.Constant(append([]float32{1}, make([]float32, 9)...), 10)), 3)
	}}
	if warnings := prune(t, o).Warnings; !slices.ContainsFunc(warnings, func(w string) bool { return strings.Contains(w, "collapsed") }) {
		t.Errorf("the warnings are %q", warnings)
	}
}
