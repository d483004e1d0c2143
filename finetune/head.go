package finetune

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/optimize"

	"github.com/onnx-gwp/onnx-gwp/finetune/adapt"
	"github.com/onnx-gwp/onnx-gwp/finetune/dataset"
	"github.com/onnx-gwp/onnx-gwp/onnxio"
	"github.com/onnx-gwp/onnx-gwp/runtime/autodiff"
	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

const (
	probeImages = 256  // to judge a head by
	headImages  = 1000 // to fit one on, or ten for each class
	headPenalty = 20   // on half the squared weights, against the summed cross-entropy
)

// BeatsChance applies [AboveChance] to a sample of the set.
func (c *Classifier) BeatsChance(ctx context.Context, set *dataset.Set, m Matching) (accuracy float64, beats bool, err error) {
	sample, _, err := set.SoundSample(probeImages, 0)
	if err != nil {
		return 0, false, err
	}
	answers, err := c.Predict(ctx, "Trying the head", sample)
	if err != nil {
		return 0, false, err
	}
	accuracy = m.Accuracy(answers, sample)
	return accuracy, AboveChance(accuracy, answers, m, sample), nil
}

// AboveChance reports whether an accuracy is three standard errors above what
// the same answers would score in random order.
func AboveChance(accuracy float64, answers []int, m Matching, set *dataset.Set) bool {
	given, count := map[int]float64{}, float64(set.Len())
	for _, answer := range answers {
		given[answer] += 1 / count
	}
	chance := 0.0
	for _, label := range set.Labels() {
		chance += given[m[label]] / count
	}
	return accuracy > min(0.9, chance+3*math.Sqrt(max(0, chance*(1-chance))/count))
}

func (c *Classifier) lowerWithHead() (*network, error) {
	n, err := c.lower(1)
	if err == nil && (n.head == nil || n.head.Layer.Groups > 1) {
		err = errors.New("the model's scores do not come from one final layer, so its head cannot be replaced")
	}
	return n, err
}

// ReplaceableHead is the layer that gives the scores.
func (c *Classifier) ReplaceableHead() (*onnxio.Layer, error) {
	n, err := c.lowerWithHead()
	if err != nil {
		return nil, err
	}
	return n.head.Layer, nil
}

// FitHead replaces the head by a logistic regression on the frozen features,
// with one output for each class of the source, in order.
func (c *Classifier) FitHead(ctx context.Context, source *dataset.Set, seed uint64) error {
	n, err := c.lowerWithHead()
	if err != nil {
		return err
	}
	classes, head := len(source.Classes()), n.head.Layer
	sample, _, err := source.SoundSample(max(headImages, 10*classes), seed)
	if err != nil {
		return err
	}
	features, err := c.Features(ctx, "Fitting the head", sample)
	if err != nil {
		return err
	}
	weights, bias, err := logisticRegression(c.Engine, graph.Constant(features, sample.Len(), head.Channels), sample.Labels(), classes)
	if err != nil {
		return err
	}
	if err := c.Model.ReplaceHead(head, classes); err != nil {
		return err
	}
	var spread []float32
	for _, w := range weights {
		spread = append(spread, slices.Repeat([]float32{w / float32(head.Taps)}, head.Taps)...)
	}
	copy(head.Weight.Data, head.Stored(spread))
	copy(head.Bias.Data, bias)
	if n.logits.Source() == n.head.Output.Source() {
		return nil
	}
	// A ReLU may follow, as in SqueezeNet. Raising all scores alike keeps it out of the way.
	scores, err := c.compute(ctx, "Levelling the head", sample.Sample(32, seed), func(n *network) *graph.Node { return n.head.Output })
	if err != nil {
		return err
	}
	lowest := slices.Min(scores)
	for i := range head.Bias.Data {
		head.Bias.Data[i] -= lowest
	}
	return nil
}

// logisticRegression returns weights [classes, width] and a bias. It centres and
// scales the features first, so that one penalty suits all models.
func logisticRegression(e engine.Engine, features *graph.Node, labels []int, classes int) (weights, bias []float32, err error) {
	count, width := features.Shape[0], features.Shape[1]
	mean := graph.Mean(features, 0)
	spread := graph.Sqrt(graph.Shift(graph.Mean(graph.Square(graph.Sub(features, graph.Mean(mean, 1))), 0, 1), 1e-12))
	unknowns := graph.Variable("head", graph.Parameter, nil, classes, width+1)
	w, b := graph.Range(unknowns, 1, 0, width), graph.T(graph.Range(unknowns, 1, width, width+1))
	wanted := graph.Constant(make([]float32, count*classes), count, classes)
	oneHot(wanted.Data, labels)
	loss := graph.Add(
		adapt.CrossEntropy(graph.Add(graph.MatMul(graph.Div(graph.Sub(features, mean), spread), graph.T(w)), b), wanted),
		graph.Scale(graph.Sum(graph.Square(w), 0, 1), headPenalty/2.0/float32(max(count, headImages))))
	program, err := e.Compile(loss, autodiff.Gradients(loss, unknowns)[0])
	if err != nil {
		return nil, nil, err
	}
	defer program.Close()

	var failure error
	lossAt := func(x []float64) float64 {
		for i, value := range x {
			unknowns.Data[i] = float32(value)
		}
		failure = cmp.Or(failure, engine.Repeat(program, 1))
		return float64(program.Output(0)[0])
	}
	// The search ends when float32 can show no more progress, which it reports as an error.
	best, err := optimize.Minimize(optimize.Problem{Func: lossAt, Grad: func(gradient, x []float64) {
		lossAt(x)
		for i, value := range program.Output(1) {
			gradient[i] = float64(value)
		}
	}}, make([]float64, unknowns.Size()), &optimize.Settings{MajorIterations: 200, GradientThreshold: 1e-4}, &optimize.LBFGS{})
	if best == nil {
		return nil, nil, err
	}
	if math.IsNaN(lossAt(best.X)) || failure != nil {
		return nil, nil, cmp.Or(failure, errors.New("the model's features are not finite: check --preprocess"))
	}
	w = graph.Div(w, spread)
	values, err := engine.Evaluate(e, nil, w, graph.Sub(b, graph.MatMul(mean, graph.T(w))))
	if err != nil {
		return nil, nil, err
	}
	return values[0], values[1], nil
}

func oneHot(rows []float32, labels []int) {
	clear(rows)
	for i, label := range labels {
		rows[i*len(rows)/len(labels)+label] = 1
	}
}
