package finetune

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/onnx-gwp/onnx-gwp/finetune/dataset"
	"github.com/onnx-gwp/onnx-gwp/progress"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// ErrClasses reports classes that cannot be matched with a model's outputs.
var ErrClasses = errors.New("the classes do not match the model's outputs")

// A Matching says which output stands for each class of a set.
type Matching []int

// Accuracy is the share of answers that name the set's label.
func (m Matching) Accuracy(answers []int, set *dataset.Set) float64 {
	right := 0
	for i, label := range set.Labels() {
		if answers[i] == m[label] {
			right++
		}
	}
	return float64(right) / float64(set.Len())
}

// Names lists the outputs by their classes, with "" for an output that has none.
func (m Matching) Names(set *dataset.Set, outputs int) []string {
	names := make([]string, outputs)
	for class, output := range m {
		names[output] = set.Classes()[class]
	}
	return names
}

// Match finds the output for each class of a set: by name if the outputs have
// names, and otherwise in sorted order. Classes that are numbers may also mean
// themselves; then the model's own answers decide.
func (c *Classifier) Match(ctx context.Context, set *dataset.Set, names []string) (Matching, error) {
	outputs, err := c.Outputs()
	if err != nil {
		return nil, err
	}
	byValue := numbers(set.Classes(), outputs)
	if names != nil {
		byName, err := set.MapTo(names)
		if err != nil && (byValue == nil || slices.ContainsFunc(names, isNumber)) {
			return nil, fmt.Errorf("%w: %w", ErrClasses, err)
		} else if err != nil {
			return byValue, nil
		}
		return byName, nil
	}
	inOrder := Matching(graph.Identity(len(set.Classes())))
	switch {
	case len(inOrder) != outputs && byValue == nil:
		return nil, fmt.Errorf("%w: %v has %d classes and the model %d outputs, so name those with --classes", ErrClasses, set, len(inOrder), outputs)
	case len(inOrder) != outputs:
		return byValue, nil
	case byValue == nil || slices.Equal(byValue, inOrder):
		return inOrder, nil
	}
	sample, _, err := set.SoundSample(probeImages, 0)
	if err != nil {
		return nil, err
	}
	answers, err := c.Predict(ctx, "Matching classes", sample)
	if err != nil {
		return nil, err
	}
	if inOrder.Accuracy(answers, sample) > byValue.Accuracy(answers, sample) {
		progress.Note(ctx, "The classes of %v are taken in text order (10 before 2), which fits the model's answers best.", set)
		return inOrder, nil
	}
	progress.Note(ctx, "The classes of %v are taken as output numbers, which fits the model's answers best.", set)
	return byValue, nil
}

func isNumber(name string) bool {
	_, err := strconv.Atoi(name)
	return err == nil
}

// numbers reads class names as output numbers, or returns nil if they are not.
func numbers(classes []string, outputs int) (m Matching) {
	for _, name := range classes {
		output, err := strconv.Atoi(name)
		if err != nil || output < 0 || output >= outputs || slices.Contains(m, output) {
			return nil
		}
		m = append(m, output)
	}
	return m
}
