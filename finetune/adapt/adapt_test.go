package adapt

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/onnx-gwp/onnx-gwp/runtime/autodiff"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
	"github.com/onnx-gwp/onnx-gwp/runtime/reference"
)

func expect(t *testing.T, what string, n *graph.Node, want float64) {
	t.Helper()
	if got := (reference.Values{}).Of(n)[0]; !(math.Abs(got-want) < 1e-4) {
		t.Errorf("%s is %g, want %g", what, got, want)
	}
}

func TestMutualInformation(t *testing.T) {
	withTarget := func(logits ...float32) *graph.Node {
		return MI.Loss(&Batch{Logits: graph.Constant(append([]float32{5, 1, 2, 7}, logits...), 4, 2)})
	}
	expect(t, "the loss of confident and varied answers", withTarget(30, 0, 0, 30), -math.Ln2)
	expect(t, "the loss of one answer for all", withTarget(30, 0, 30, 0), 0)
	expect(t, "the loss of no answer", withTarget(1, 1, 2, 2), 0)
}

func TestCrossEntropy(t *testing.T) {
	logits, labels := graph.Constant([]float32{0, 0, 0, 1}, 2, 2), graph.Constant([]float32{1, 0, 0, 1}, 2, 2)
	expect(t, "the loss", CrossEntropy(logits, labels), (math.Ln2+math.Log(1+1/math.E))/2)
}

// The features get the true gradient of the discriminator's loss, times -tanh(5 progress).
func TestDANNReversesTheGradient(t *testing.T) {
	features := graph.Variable("features", graph.Parameter, []float32{1, 2, -1, 0.5, 3, -2, 0, 1}, 4, 2)
	loss := DANN.Loss(&Batch{Features: features, Progress: graph.Scalar(0.1), Random: rand.New(rand.NewPCG(1, 1))})
	lossAt := func(shift float64) float64 {
		values := reference.Values{}
		values.Of(features)[0] += shift
		return values.Of(loss)[0]
	}
	slope := (lossAt(1e-6) - lossAt(-1e-6)) / 2e-6
	if math.Abs(slope) < 1e-3 {
		t.Fatalf("a slope of %g would prove nothing", slope)
	}
	expect(t, "the gradient", autodiff.Gradients(loss, features)[0], -math.Tanh(0.5)*slope)
}
