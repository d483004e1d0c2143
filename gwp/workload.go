package gwp

import (
	"context"
	"errors"
	"math/rand/v2"

	"github.com/onnx-gwp/onnx-gwp/finetune"
	"github.com/onnx-gwp/onnx-gwp/finetune/adapt"
	"github.com/onnx-gwp/onnx-gwp/finetune/dataset"
	"github.com/onnx-gwp/onnx-gwp/onnxio"
	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
	"github.com/onnx-gwp/onnx-gwp/runtime/ort"
)

// A workload is what is timed.
type workload struct {
	engine  string
	run     func() error
	close   func()
	program engine.Program // nil for onnxruntime
}

func (o BenchOptions) workload(ctx context.Context, e engines) (*workload, error) {
	model, err := onnxio.Read(o.Model)
	if err != nil {
		return nil, err
	}
	stored, err := readRecord(model)
	if err != nil {
		return nil, err
	}
	input, _, err := o.describe(model, stored)
	var batch dataset.Tensors
	switch {
	case errors.Is(err, finetune.ErrNotImages) && !o.Train:
		if batch, err = randomTensors(model, o.Batch, 0); err != nil {
			return nil, err
		}
		batch = batch.Slice(0, min(o.Batch, batch.Len()))
	case err != nil:
		return nil, err
	case o.Train:
		return o.training(ctx, &finetune.Classifier{Model: model, Input: input, Engine: e.exact}, e.fast)
	default:
		batch = dataset.Tensors{{Shape: input.Shape(o.Batch), Data: noise(make([]float32, o.Batch*input.Size()))}}
	}

	if o.Engine == "ort" {
		library, err := ort.Load(o.Runtime)
		if err != nil {
			return nil, err
		}
		r, err := newORTRunner(library, o.Model, o.Threads)
		return &workload{engine: "onnxruntime " + library.Version(), run: running(r, batch), close: r.Close}, err
	}
	var shapes []graph.Shape
	for _, x := range batch {
		shapes = append(shapes, graph.Shape(x.Shape).With(0, o.Batch))
	}
	r, err := newNativeRunner(e.fast, model, shapes...)
	if err != nil {
		return nil, err
	}
	return &workload{run: running(r, batch), close: r.Close, program: r.Program}, nil
}

func running(r runner, batch dataset.Tensors) func() error {
	return func() error {
		_, err := r.run(batch)
		return err
	}
}

func (o BenchOptions) training(ctx context.Context, c *finetune.Classifier, e engine.Engine) (*workload, error) {
	outputs, err := c.Outputs()
	if err != nil {
		return nil, err
	}
	recipe := finetune.Quick
	// One step's worth keeps the measuring of the layers short, and the low rate keeps noise from diverging.
	recipe.Batch, recipe.Steps, recipe.LearningRate = o.Batch, 1, 1e-5
	trainer, err := finetune.NewTrainer(ctx, c, finetune.Task{
		Recipe: recipe, Method: adapt.None, Feed: noiseFeed{}, Classes: graph.Identity(outputs), Engine: e,
	})
	if err != nil {
		return nil, err
	}
	stepper, err := trainer.Compile(finetune.Phase{RateFactor: 1})
	if err != nil {
		return nil, err
	}
	return &workload{run: stepper.Step, close: stepper.Close, program: stepper.Program}, nil
}

// noiseFeed gives random images, which a program's input then keeps.
type noiseFeed map[engine.Program]bool

func (f noiseFeed) Next(p engine.Program, pixels *graph.Node, _ []int) error {
	if !f[p] {
		noise(p.Input(pixels))
		f[p] = true
	}
	return nil
}

func noise(data []float32) []float32 {
	random := rand.New(rand.NewPCG(0, 0))
	for i := range data {
		data[i] = float32(random.NormFloat64())
	}
	return data
}
