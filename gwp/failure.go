package gwp

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/onnx-gwp/onnx-gwp/finetune"
)

// These signs of failure need no labels of the target.

// checkLearning fails if training alone, before any pruning, has unlearnt the source.
func (j *job) checkLearning(accuracies []float32) error {
	// Means over so many images are good to a few points.
	steps := 1 + 256/j.Batch
	mean := func(values []float32) (sum float64) {
		for _, x := range values {
			sum += float64(x) / float64(len(values))
		}
		return sum
	}
	best, last := 0.0, 0.0
	for end := steps; end <= len(accuracies); end++ {
		last = mean(accuracies[end-steps : end])
		best = max(best, last)
	}
	if chance := 100 / float64(len(j.source.Classes())); best-chance > 30 && last-chance < (best-chance)/4 {
		return fmt.Errorf("%w: accuracy on the source fell from %.0f%% to %.0f%%; lower --lr, or try another --method", finetune.ErrDiverged, best, last)
	}
	return nil
}

func (j *job) sampleTarget() error {
	const images = 128
	if j.target == nil {
		return nil
	}
	target, err := j.target.Unlabelled()
	if err == nil {
		j.targetSample, _, err = target.SoundSample(images, j.Seed)
	}
	return err
}

// variety is how many classes the model's answers on the target amount to, or nil without a target.
func (j *job) variety(ctx context.Context) (*float64, error) {
	if j.targetSample == nil {
		return nil, nil
	}
	answers, err := j.Predict(ctx, "Looking for collapse", j.targetSample)
	shares := []float64{}
	for _, answer := range answers {
		shares = append(shares, make([]float64, max(0, answer+1-len(shares)))...)
		shares[answer] += 1 / float64(len(answers))
	}
	return new(math.Exp(stat.Entropy(shares))), err
}
