package adapt

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/onnx-gwp/onnx-gwp/runtime/autodiff"
	"github.com/onnx-gwp/onnx-gwp/runtime/cpu"
	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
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
	withTarget := func(seen []float32, logits ...float32) *graph.Node {
		b := &Batch{Logits: graph.Constant(append([]float32{9, 0, 0, 9}, logits...), 4, 2), Labels: graph.Constant([]float32{1, 0, 0, 1}, 2, 2)}
		b.Features = b.Logits
		loss := MI.Loss(b)
		copy(b.Updates[0].Inputs[0].Data, seen)
		copy(b.Updates[1].Inputs[0].Data, []float32{256, 256, 1, 1}) // full trust
		return loss
	}
	both, first := []float32{12, 8}, []float32{20, 0}
	expect(t, "the loss of confident and varied answers", withTarget(both, 30, 0, 0, 30), 0)
	expect(t, "the loss of one answer for all", withTarget(both, 30, 0, 30, 0), math.Ln2)
	expect(t, "the loss of no answer", withTarget(both, 1, 1, 2, 2), math.Ln2)
	expect(t, "the loss of the only class that the target has", withTarget(first, 30, 0, 30, 0), 0)
}

func TestTrustNeedsALearntSourceAndAnInformativeTarget(t *testing.T) {
	trust := func(logits ...float32) *graph.Node {
		return (&Batch{Logits: graph.Constant(logits, 4, 2), Labels: graph.Constant([]float32{1, 0, 0, 1}, 2, 2)}).Trust()
	}
	expect(t, "the trust in clear answers", trust(9, 0, 0, 9, 0, 9, 9, 0), 1)
	expect(t, "the trust in one answer for the whole target", trust(9, 0, 0, 9, 9, 0, 9, 0), 0)
	expect(t, "the trust in a head that is wrong on the source", trust(0, 9, 9, 0, 0, 9, 9, 0), 0)
}

func TestCrossEntropy(t *testing.T) {
	logits, labels := graph.Constant([]float32{0, 0, 0, 1}, 2, 2), graph.Constant([]float32{1, 0, 0, 1}, 2, 2)
	expect(t, "the loss", CrossEntropy(logits, labels), (math.Ln2+math.Log(1+1/math.E))/2)
}

// The features get the true gradient of the discriminator's loss, times -Warmth.
func TestDANNReversesTheGradient(t *testing.T) {
	features := graph.Variable("features", graph.Parameter, []float32{1, 2, -1, 0.5, 3, -2, 0, 1}, 4, 2)
	loss := DANN.Loss(&Batch{Features: features, Warmth: graph.Scalar(0.4), Random: rand.New(rand.NewPCG(1, 1))})
	lossAt := func(shift float64) float64 {
		values := reference.Values{}
		values.Of(features)[0] += shift
		return values.Of(loss)[0]
	}
	slope := (lossAt(1e-6) - lossAt(-1e-6)) / 2e-6
	if math.Abs(slope) < 1e-3 {
		t.Fatalf("a slope of %g would prove nothing", slope)
	}
	expect(t, "the gradient", autodiff.Gradients(loss, features)[0], -0.4*slope)
}

// A trial is one step of a method on a linear head.
type trial struct {
	*Batch
	features, weights, bias, loss *graph.Node
	noise                         map[*graph.Node][]float32
}

func newTrial(m Method, labels []int, width, classes int, draw func(*rand.Rand) float32) *trial {
	random := rand.New(rand.NewPCG(3, 4))
	filled := func(name string, draw func(*rand.Rand) float32, shape ...int) *graph.Node {
		v := graph.Variable(name, graph.Parameter, nil, shape...)
		for i := range v.Data {
			v.Data[i] = draw(random)
		}
		return v
	}
	t := &trial{
		features: filled("features", draw, 2*len(labels), width), noise: map[*graph.Node][]float32{},
		weights: filled("head", normal(4/math.Sqrt(float64(width))), classes, width), bias: filled("offsets", normal(1), classes),
	}
	head := Head{t.weights, t.bias}
	t.Batch = &Batch{
		Features: t.features, Logits: head.Apply(t.features), Head: func() Head { return head },
		Labels:   matrix(len(labels), classes, func(row, class int) float32 { return 1 - min(1, float32(math.Abs(float64(labels[row]-class)))) }),
		Progress: graph.Scalar(0.6), Warmth: graph.Scalar(0.7), Random: random,
	}
	t.loss = m.Loss(t.Batch)
	for _, noise := range t.Noises {
		t.noise[noise] = filled("", (*rand.Rand).Float32, noise.Shape...).Data
	}
	return t
}

func normal(deviation float64) func(*rand.Rand) float32 {
	return func(r *rand.Rand) float32 { return float32(deviation * r.NormFloat64()) }
}

// results is the loss, and then its gradient for each of the variables.
func (t *trial) results(variables []*graph.Node) ([][]float32, error) {
	outputs := []*graph.Node{t.loss}
	for i, gradient := range autodiff.Gradients(t.loss, variables...) {
		if gradient == nil {
			gradient = graph.Broadcast(graph.Scalar(0), variables[i].Shape...)
		}
		outputs = append(outputs, gradient)
	}
	return engine.Evaluate(cpu.New(1), t.noise, outputs...)
}

func TestLossesStayFiniteOnOddBatches(t *testing.T) {
	for _, m := range Methods {
		for name, trial := range map[string]*trial{
			"identical images":          newTrial(m, []int{0, 1, 2}, 8, 3, func(*rand.Rand) float32 { return 1 }),
			"dead features":             newTrial(m, []int{0, 1}, 8, 3, func(*rand.Rand) float32 { return 0 }),
			"one class of many":         newTrial(m, []int{7, 7, 7, 7, 7}, 8, 50, normal(1)),
			"certainty, right or wrong": newTrial(m, []int{0, 1, 1}, 8, 3, normal(300)),
		} {
			results, err := trial.results([]*graph.Node{trial.features, trial.weights, trial.bias})
			if err != nil || slices.ContainsFunc(slices.Concat(results...), func(x float32) bool { return !(math.Abs(float64(x)) < 1e12) }) {
				t.Errorf("%s on %s: %v, %v", m.Name, name, results, err)
			}
		}
	}
}
