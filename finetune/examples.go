package finetune

import (
	"context"

	"github.com/onnx-gwp/onnx-gwp/finetune/dataset"
	"github.com/onnx-gwp/onnx-gwp/finetune/shallow"
	"github.com/onnx-gwp/onnx-gwp/progress"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

const (
	headImages  = 1000 // to fit a head on, or ten for each class
	guessImages = 2048 // of each domain, where it is fitted to both
)

// Examples to fit a head to have a row of features, and a one-hot label, for each image.
type examples struct{ features, labels *graph.Node }

func (c *Classifier) labelledExamples(ctx context.Context, set *dataset.Set) (examples, error) {
	rows, err := c.Features(ctx, "Fitting the head", set)
	if err != nil {
		return examples{}, err
	}
	count, classes := set.Len(), len(set.Classes())
	labels := make([]float32, count*classes)
	oneHot(labels, set.Labels())
	return examples{graph.Constant(rows, count, len(rows)/count), graph.Constant(labels, count, classes)}, nil
}

// withGuesses adds a sample of the target to the source's examples. It gives nil if it cannot guess their labels.
func (c *Classifier) withGuesses(ctx context.Context, source examples, target *dataset.Set, seed uint64) (*examples, error) {
	target, err := target.Unlabelled()
	if err != nil {
		return nil, err
	}
	if target, _, err = target.SoundSample(guessImages, seed); err != nil {
		return nil, err
	}
	rows, err := c.Features(ctx, "Guessing the target's labels", target)
	if err != nil {
		return nil, err
	}
	features := graph.Concat(0, source.features, graph.Constant(rows, target.Len(), source.features.Shape[1]))
	guesses, err := shallow.Guess(ctx, c.Engine, features, source.labels)
	if guesses == nil {
		return nil, err
	}
	return &examples{features, graph.Concat(0, source.labels, guesses)}, nil
}

// headExamples also returns the source's images among them.
func (c *Classifier) headExamples(ctx context.Context, source, target *dataset.Set, seed uint64) (*examples, *dataset.Set, error) {
	enough := max(headImages, 10*len(source.Classes()))
	wanted := enough
	if target != nil {
		wanted = max(enough, guessImages)
	}
	sample, _, err := source.SoundSample(wanted, seed)
	if err != nil {
		return nil, nil, err
	}
	known, err := c.labelledExamples(ctx, sample)
	if err != nil || target == nil {
		return &known, sample, err
	}
	if both, err := c.withGuesses(ctx, known, target, seed); both != nil || err != nil {
		return both, sample, err
	}
	progress.Note(ctx, "The images of %v do not fall into groups for most classes, so the head learns the source alone.", target)
	// More images would make a surer head than the one that [adapt.Batch.Trust] was set for.
	enough = min(enough, sample.Len())
	return &examples{graph.Range(known.features, 0, 0, enough), graph.Range(known.labels, 0, 0, enough)}, sample.Slice(0, enough), nil
}

func oneHot(rows []float32, labels []int) {
	clear(rows)
	for i, label := range labels {
		rows[i*len(rows)/len(labels)+label] = 1
	}
}
