package gwp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gofrs/flock"

	"github.com/onnx-gwp/onnx-gwp/finetune"
	"github.com/onnx-gwp/onnx-gwp/finetune/dataset"
	"github.com/onnx-gwp/onnx-gwp/gwp/mask"
	"github.com/onnx-gwp/onnx-gwp/onnxio"
	"github.com/onnx-gwp/onnx-gwp/progress"
	"github.com/onnx-gwp/onnx-gwp/runtime/ort"
)

// A job is one run of [Prune].
type job struct {
	Options
	asked               Options // before any defaults were filled in
	finetune.Classifier         // as which only some models can be used
	model               *onnxio.Model
	notImages           error // why Input is empty
	assumed             bool  // whether its preprocessing is only a convention
	untrained           bool  // whether Init drew all of its layers
	cannotRun           error // why the native engine cannot run the model
	engines             engines
	runtime             *ort.Library

	source, target, eval *dataset.Set
	names                []string // of the outputs, if known
	targets              []*mask.Target
	channels             *mask.Channels // nil unless whole ones are removed

	silent bool
	// targetSample is what collapse is looked for on.
	targetSample *dataset.Set
	locks        []*flock.Flock
	keeper       *keeper   // nil without training
	reporter     *reporter // nil without a report
	exam         *exam
	result       *Result
}

// newJob finds every mistake that can be found without long work. The caller
// must release the job's outputs.
func newJob(ctx context.Context, o Options) (*job, error) { return openJob(ctx, o, false) }

// newSilentJob makes one that measures its models, and writes nothing.
func newSilentJob(ctx context.Context, o Options) (*job, error) { return openJob(ctx, o, true) }

func openJob(ctx context.Context, o Options, silent bool) (j *job, err error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	j = &job{Options: o, asked: o, silent: silent, result: &Result{}}
	if j.engines, err = o.open(o.Threads); err != nil {
		return nil, err
	}
	if j.model, err = onnxio.Read(o.Model); err != nil {
		return nil, err
	}
	j.Classifier = finetune.Classifier{Model: j.model, Engine: j.engines.exact}
	steps := []func(context.Context) error{
		j.checkOperators, j.describeInput, j.checkModel, j.addBottleneck, j.chooseLayers, j.openData, j.settleTraining, j.checkMemory,
	}
	if !silent {
		steps = append(slices.Insert(steps, 0, j.claimOutputs), j.openCheckpoint, j.loadRuntime, j.openReport)
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			j.releaseOutputs()
			return nil, err
		}
	}
	return j, nil
}

func (j *job) openReport(context.Context) (err error) {
	j.reporter, err = newReporter(j, j.Report, j.Command, j.Features)
	return err
}

func (j *job) replacesHead() bool { return j.Head != "auto" && j.Head != "keep" || j.Bottleneck > 0 }

func (j *job) regrows() bool { return j.Source != "" && j.Rate > 0 && j.Regrow != "none" }

func (j *job) describeInput(context.Context) (err error) {
	stored, err := readRecord(j.model)
	if err != nil {
		return fmt.Errorf("%s: %w", j.Options.Model, err)
	}
	j.untrained = stored.Untrained
	if j.names = stored.Classes; j.Classes != "" {
		if j.names, err = dataset.ReadClasses(j.Classes); err != nil {
			return err
		}
	}
	if j.Input, j.assumed, err = j.describe(j.model, stored); err == nil {
		j.result.Input = fmt.Sprintf("%dx%d, %v", j.Input.Height, j.Input.Width, j.Input.Preprocessing)
		if j.assumed {
			j.result.Input += ", assumed: set it with --preprocess"
		}
	}
	if errors.Is(err, finetune.ErrNotImages) && j.Source == "" && j.Eval == "" && (j.Target == "" || dataset.IsTensorFile(j.Target)) {
		j.notImages, err = err, nil
	}
	return err
}

func (j *job) checkOperators(context.Context) error { return j.tolerate(j.model.Check()) }

// tolerate notes why the model cannot be run, which is an error unless nothing is to be run.
func (j *job) tolerate(err error) error {
	switch j.cannotRun = cmp.Or(j.cannotRun, err); {
	case err == nil || len(j.model.Layers()) == 0:
		return err
	case j.Source != "" || j.Eval != "" || j.needsExamples():
		return fmt.Errorf("%w; --score magnitude --repair none still works, as it runs nothing", err)
	}
	return nil
}

func (j *job) checkModel(context.Context) error {
	if j.cannotRun != nil || j.notImages != nil {
		return nil
	}
	if _, err := j.model.Lower(j.Input.Shape(j.examBatchSize())); err != nil || j.Source == "" && j.Eval == "" {
		return j.tolerate(err)
	}
	outputs, err := j.Outputs()
	if err == nil && j.names != nil && len(j.names) != outputs && !j.replacesHead() {
		return fmt.Errorf("%d classes are named, but %s has %d outputs", len(j.names), j.Options.Model, outputs)
	}
	return err
}

func (j *job) openData(ctx context.Context) (err error) {
	open := func(path string, labelled bool) (set *dataset.Set) {
		if path == "" || err != nil {
			return nil
		}
		if j.Files != nil {
			set, err = dataset.OpenFS(j.Files, path)
		} else {
			set, err = dataset.Open(path)
		}
		if err == nil && labelled {
			err = set.RequireLabels()
			if one, other := set.Lookalikes(); one != "" {
				progress.Note(ctx, "%v has the classes %q and %q. If they are one class, give them one name.", set, one, other)
			}
		}
		return set
	}
	j.source, j.eval = open(j.Source, true), open(j.Eval, true)
	if !dataset.IsTensorFile(j.Target) {
		j.target = open(j.Target, false)
	} else if err == nil {
		err = dataset.CheckTensorFile(j.Target)
	}
	if err == nil && j.source != nil && len(j.source.Classes()) < 2 {
		return fmt.Errorf("%v has one class, and training needs at least two", j.source)
	}
	return err
}

// loadRuntime does without onnxruntime if it is absent, or cannot load even the input,
// unless its CUDA provider was asked for.
func (j *job) loadRuntime(ctx context.Context) error {
	library, err := ort.Load(j.Runtime)
	if errors.Is(err, ort.ErrNotFound) && j.Provider != ort.CUDA {
		return nil
	} else if err != nil {
		return err
	}
	if library, err = library.On(j.Provider); err != nil {
		return err
	}
	session, err := library.Open(j.Options.Model, j.Threads)
	if err != nil && j.Provider == ort.CUDA {
		return fmt.Errorf("%v cannot load %s: %w", library, j.Options.Model, err)
	} else if err != nil {
		progress.Note(ctx, "onnxruntime %s cannot load the input, so it will check nothing: %v", library.Version(), err)
		return nil
	}
	j.runtime = library
	return session.Close()
}
