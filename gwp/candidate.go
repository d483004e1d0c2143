package gwp

import (
	"context"
	"fmt"
	"slices"

	"github.com/onnx-gwp/onnx-gwp/finetune"
	"github.com/onnx-gwp/onnx-gwp/finetune/dataset"
	"github.com/onnx-gwp/onnx-gwp/onnxio"
	"github.com/onnx-gwp/onnx-gwp/progress"
	"github.com/onnx-gwp/onnx-gwp/runtime/cpu"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
	"github.com/onnx-gwp/onnx-gwp/runtime/ort"
)

// Images in a batch, where the engine gains by more than one and the file allows it.
const nativeBatch, cudaBatch = 16, 64

// Inputs up to this size run side by side in onnxruntime. Larger ones might not fit in memory so.
const spreadFloats = 1 << 19

// A candidate is one model of an evaluation. It is a job that only sits its exam.
type candidate struct {
	*job
	// classifies is whether its first output is one score for each class.
	classifies bool
	spreads    bool // whether its exam is for a spreadRunner
	answers    *answers
	width      int // of that output
}

func (o EvalOptions) enrol(ctx context.Context, path string, library *ort.Library, earlier []*candidate) (*candidate, error) {
	model, err := onnxio.Read(path)
	if err != nil {
		return nil, err
	}
	c := &candidate{job: &job{
		Options:    Options{Model: path, Classes: o.Classes, Images: o.Images, Threads: o.Threads},
		Classifier: finetune.Classifier{Model: model, Engine: cpu.New(o.Threads)},
		model:      model, runtime: library, result: &Result{},
	}}
	// A model that was given a new head knows its classes, and may stand beside the one it came from.
	if stored, _ := readRecord(model); stored.Classes != nil && o.Classes != "" {
		if given, err := dataset.ReadClasses(o.Classes); err == nil && len(given) != len(stored.Classes) {
			c.Classes = ""
		}
	}
	if c.cannotRun = model.Check(); c.cannotRun != nil && library == nil {
		return nil, c.cannotRun
	}
	if dataset.IsTensorFile(o.Data) {
		err = c.takeArrays(o.Data)
	} else {
		err = c.takeImages(ctx, o)
	}
	if err != nil {
		return nil, err
	}
	return c, c.settleClasses(ctx, earlier)
}

func (c *candidate) takeArrays(path string) error {
	var names []string
	for _, input := range c.model.Inputs() {
		names = append(names, input.Name)
	}
	arrays, err := dataset.ReadTensors(path, names)
	if err == nil {
		c.examineOn(arrays, path)
		c.result.Input = "the arrays of " + path
	}
	return err
}

func (c *candidate) takeImages(ctx context.Context, o EvalOptions) error {
	c.Eval = o.Data
	if err := c.describeInput(ctx); err != nil {
		return err
	}
	set, err := dataset.Open(o.Data)
	if err != nil {
		return err
	}
	batch, pieces := c.examBatchSize(), 1
	switch {
	case c.runtime == nil:
		if _, err := c.model.Lower(c.Input.Shape(nativeBatch)); err == nil {
			batch = min(nativeBatch, set.Len())
		}
	case o.Provider == ort.CUDA:
		if c.model.Inputs()[0].Dims[0] <= 0 {
			batch = cudaBatch
		}
	case batch*c.Input.Size() <= spreadFloats && set.Len() >= batch*c.threads():
		pieces, c.spreads = min(16*c.threads(), 256, set.Len()/batch), true
	}
	c.exam = &exam{count: set.Len(), shapes: []graph.Shape{c.Input.Shape(batch)}, batches: imageBatches(set, c.Input, pieces*batch)}
	if set.Labelled() {
		c.exam.labelled = set
	} else {
		progress.Note(ctx, "Accuracy is left out: %v.", set.RequireLabels())
	}
	return nil
}

// settleClasses needs the model as a graph. One that only onnxruntime can run,
// such as a quantised one, is taken to have the outputs of the first.
func (c *candidate) settleClasses(ctx context.Context, earlier []*candidate) error {
	network, err := c.model.Lower(c.exam.shapes...)
	switch {
	case err == nil:
	case c.runtime == nil:
		return err
	case len(earlier) > 0:
		c.classifies, c.exam.classes = earlier[0].classifies, earlier[0].exam.classes
		return nil
	case c.exam.labelled != nil:
		return fmt.Errorf("%w; onnxruntime can still measure it, if the model that it was made from comes first", err)
	default:
		return nil
	}
	scores := finetune.Logits(network)
	if c.classifies = scores != nil; !c.classifies {
		c.exam.labelled = nil
	}
	if c.exam.labelled == nil {
		return nil
	}
	if c.names != nil && len(c.names) != scores.Shape[1] {
		return fmt.Errorf("%d classes are named, but %s has %d outputs", len(c.names), c.Options.Model, scores.Shape[1])
	}
	if c.exam.classes, err = c.Match(ctx, c.exam.labelled, c.names); err != nil {
		return fmt.Errorf("%s: %w", c.Options.Model, err)
	}
	return nil
}

func (c *candidate) open(shapes ...graph.Shape) (runner, error) {
	if c.runtime != nil {
		return newORTRunner(c.runtime, c.Options.Model, c.Threads)
	}
	return newNativeRunner(c.Engine, c.model, shapes...)
}

func (c *candidate) threads() int { return cpu.New(c.Threads).Threads }

func (c *candidate) openForExam() (runner, error) {
	if !c.spreads {
		return c.open(c.exam.shapes...)
	}
	r, err := newORTRunner(c.runtime, c.Options.Model, 1)
	return spreadRunner{r, c.examBatchSize(), c.threads()}, err
}

func (c *candidate) evaluate(ctx context.Context, first *candidate) (*Evaluated, error) {
	path, e := c.Options.Model, c.exam
	r, err := c.openForExam()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	marker := &marker{runner: r, classes: e.classes}
	if e.labelled != nil {
		marker.labels = e.labelled.Labels()
	}
	if c.answers, err = e.sit(ctx, "Measuring "+path, marker); err != nil {
		return nil, err
	}
	c.width = marker.width

	var size Model
	if err := measureFiles(&size, c.model.Files()); err != nil {
		return nil, err
	}
	m := &Evaluated{Path: path, Input: c.result.Input, Bytes: size.Bytes, GzipBytes: size.GzipBytes}
	if c.countZeros(&size) != nil {
		m.Zeros = &size.Zeros
	}
	if e.labelled != nil {
		m.Accuracy = newAccuracy(marker.ranks, marker.labels)
		if !finetune.AboveChance(m.Top1/100, c.answers.top, e.classes, e.labelled) {
			progress.Note(ctx, "%s is at chance. If it was not pruned to that, see --classes and --preprocess.", path)
		}
	}
	sameLength := func(a, b []float32) bool { return len(a) == len(b) }
	switch {
	case c == first || c.width != first.width || !slices.Equal(e.classes, first.exam.classes):
	case c.classifies:
		m.Agreement = new(100 * c.answers.agreement(first.answers))
	case slices.EqualFunc(c.answers.outputs, first.answers.outputs, sameLength):
		m.OutputError = new(100 * relativeError(c.answers.outputs, first.answers.outputs))
	}
	m.Latency, err = c.latency(ctx, r)
	return m, err
}

// latency times the least batch that the file takes, on the exam's first example.
func (c *candidate) latency(ctx context.Context, r runner) (_ Latency, err error) {
	var batch dataset.Tensors
	for b, err := range c.exam.batches {
		if err != nil {
			return Latency{}, err
		}
		batch = b.Pick(make([]int, c.examBatchSize()))
		break
	}
	if c.spreads || c.runtime == nil && batch.Len() != c.exam.shapes[0][0] {
		if r, err = c.open(c.Input.Shape(batch.Len())); err != nil {
			return Latency{}, err
		}
		defer r.Close()
	}
	return timeRuns(ctx, r, batch)
}
