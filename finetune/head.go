package finetune

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/onnx-gwp/onnx-gwp/finetune/dataset"
	"github.com/onnx-gwp/onnx-gwp/finetune/shallow"
	"github.com/onnx-gwp/onnx-gwp/onnxio"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// A head is judged by so many images.
const probeImages = 256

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
// with one output for each class of the source, in order. If there is a target,
// the head learns its images too, from labels that are guessed.
func (c *Classifier) FitHead(ctx context.Context, source, target *dataset.Set, seed uint64) error {
	n, err := c.lowerWithHead()
	if err != nil {
		return err
	}
	classes, head := len(source.Classes()), n.head.Layer
	x, sample, err := c.headExamples(ctx, source, target, seed)
	if err != nil {
		return err
	}
	weights, bias, err := shallow.Logistic(ctx, c.Engine, x.features, x.labels)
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
