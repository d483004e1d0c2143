package gwp

import (
	"context"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/onnx-gwp/onnx-gwp/finetune"
	"github.com/onnx-gwp/onnx-gwp/finetune/dataset"
	"github.com/onnx-gwp/onnx-gwp/progress"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// An exam is the inputs that every model of a run is measured on.
type exam struct {
	count  int
	shapes []graph.Shape // of one batch
	// batches yields each batch with the number of real examples at its start.
	batches iter.Seq2[examBatch, error]

	labelled *dataset.Set // or nil
	classes  finetune.Matching
	// start is what the starting model gave.
	start *answers
}

type examBatch struct {
	dataset.Tensors
	count int
}

// answers is what a model gave in an exam.
type answers struct {
	top     []int
	outputs [][]float32 // for as many examples as keptFloats allows
}

const keptFloats = 16 << 20

// examBatchSize is the file's own, which is all that onnxruntime will take, or else 1.
func (j *job) examBatchSize() int {
	if dims := j.model.Inputs()[0].Dims; len(dims) > 0 {
		return max(1, dims[0])
	}
	return 1
}

func (j *job) examineOnEval(ctx context.Context) error {
	return j.examineOnLabels(ctx, j.eval, fmt.Sprintf("%d images of %v", j.eval.Len(), j.eval))
}

func (j *job) examineOnLabels(ctx context.Context, set *dataset.Set, about string) error {
	classes, err := j.Match(ctx, set, j.names)
	batch := j.examBatchSize()
	j.result.MeasuredOn = about
	j.exam = &exam{count: set.Len(), shapes: []graph.Shape{j.Input.Shape(batch)}, batches: imageBatches(set, j.Input, batch), labelled: set, classes: classes}
	return err
}

// imageBatches decodes at least 16 images at a time, which keeps that ahead of the model.
func imageBatches(set *dataset.Set, input finetune.ImageInput, batch int) iter.Seq2[examBatch, error] {
	decoded := batch * max(1, 16/batch)
	return func(yield func(examBatch, error) bool) {
		for b, err := range set.Batches(input.Format, decoded) {
			if err != nil {
				yield(examBatch{}, err)
				return
			}
			images := dataset.Tensors{{Shape: input.Shape(decoded), Data: b.Pixels}}
			for from := 0; from < b.Count; from += batch {
				if !yield(examBatch{images.Slice(from, from+batch), min(batch, b.Count-from)}, nil) {
					return
				}
			}
		}
	}
}

func (j *job) examineOn(examples dataset.Tensors, about string) {
	batch := j.examBatchSize()
	j.result.MeasuredOn = about
	j.exam = &exam{count: examples.Len()}
	for _, x := range examples {
		j.exam.shapes = append(j.exam.shapes, graph.Shape(x.Shape).With(0, batch))
	}
	j.exam.batches = func(yield func(examBatch, error) bool) {
		for from := 0; from < examples.Len(); from += batch {
			indices := make([]int, batch)
			for i := range indices {
				indices[i] = (from + i) % examples.Len()
			}
			if !yield(examBatch{examples.Pick(indices), min(batch, examples.Len()-from)}, nil) {
				return
			}
		}
	}
}

func (e *exam) sit(ctx context.Context, stage string, r runner) (*answers, error) {
	a, kept := &answers{}, 0
	for b, err := range e.batches {
		if err == nil {
			err = progress.Advance(ctx, stage, len(a.top), e.count)
		}
		if err != nil {
			return nil, err
		}
		outputs, err := r.run(b.Tensors)
		if err != nil {
			return nil, err
		}
		a.top = append(a.top, finetune.TopAnswers(outputs[0], b.Len())[:b.count]...)
		if kept < keptFloats {
			a.outputs = append(a.outputs, slices.Concat(outputs...))
			kept += len(a.outputs[len(a.outputs)-1])
		}
	}
	return a, progress.Advance(ctx, stage, e.count, e.count)
}

func (a *answers) agreement(with *answers) float64 {
	same := 0
	for i, answer := range a.top {
		if answer == with.top[i] {
			same++
		}
	}
	return float64(same) / float64(len(a.top))
}

// relativeError is the norm of the difference against that of want.
func relativeError(got, want [][]float32) float64 {
	difference, norm := 0.0, 1e-30
	for i := range want {
		for k, x := range want[i] {
			d := float64(got[i][k]) - float64(x)
			difference, norm = difference+d*d, norm+float64(x)*float64(x)
		}
	}
	return math.Sqrt(difference / norm)
}
