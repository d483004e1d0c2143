package gwp

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/onnx-gwp/onnx-gwp/finetune"
	"github.com/onnx-gwp/onnx-gwp/finetune/adapt"
	"github.com/onnx-gwp/onnx-gwp/finetune/dataset"
	"github.com/onnx-gwp/onnx-gwp/onnxio"
	"github.com/onnx-gwp/onnx-gwp/progress"
	"github.com/onnx-gwp/onnx-gwp/runtime/cpu"
	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
	"github.com/onnx-gwp/onnx-gwp/runtime/ort"
)

// BenchOptions are the settings of [Bench].
type BenchOptions struct {
	Model string
	Train bool // time a training step of Prune, and not inference
	Batch int
	Images
	Engine   string // native or ort
	Duration time.Duration
	Threads  int
	Runtime  string
}

// A Speed is the result of [Bench], from its fastest run.
type Speed struct {
	ImagesPerSecond float64 `json:"images_per_second"`
	Batch           int     `json:"batch"`
	Runs            int     `json:"runs"`
	Engine          string  `json:"engine"`
	Threads         int     `json:"threads"`
	// PeakBytes is the most memory that the process has held, or 0 if the system does not say.
	PeakBytes int64 `json:"peak_bytes"`
	// GFLOPS counts convolutions as the direct method does them, so it can pass
	// PeakGFLOPS, which is what the matrix kernel reaches on data in cache.
	GFLOPS     float64 `json:"gflops,omitempty"`
	PeakGFLOPS float64 `json:"peak_gflops,omitempty"`
	// Profile is the stages of the native engine.
	Profile []engine.Timing `json:"-"`
}

// Bench times a model on random inputs, after one run to warm up.
func Bench(ctx context.Context, o BenchOptions) (_ *Speed, err error) {
	defer graph.Catch(&err)
	switch err := Choice("--engine", o.Engine, "native", "ort"); {
	case err != nil:
		return nil, err
	case o.Batch < 1 || o.Threads < 0 || o.Threads > maxThreads:
		return nil, usage("--batch must be at least 1, and --threads from 1 to %d", maxThreads)
	case o.Train && o.Engine == "ort":
		return nil, usage("onnxruntime does not train: leave out --engine or --train")
	}
	native := cpu.New(o.Threads)
	w, err := o.workload(ctx, native)
	if err != nil {
		return nil, err
	}
	defer w.close()

	speed := &Speed{Batch: o.Batch, Engine: w.engine, Threads: native.Threads, Runs: -1}
	for began := time.Now(); speed.Runs < 3 || time.Since(began) < o.Duration; speed.Runs++ {
		if err := progress.Advance(ctx, "Timing", int(min(99, 100*time.Since(began)/max(1, o.Duration))), 100); err != nil {
			return nil, err
		}
		start := time.Now()
		if err := w.run(); err != nil {
			return nil, err
		}
		if rate := float64(o.Batch) / time.Since(start).Seconds(); speed.Runs >= 0 && rate > speed.ImagesPerSecond {
			if speed.ImagesPerSecond = rate; w.program != nil {
				speed.Profile = w.program.Profile()
			}
		}
	}
	speed.PeakBytes = peakMemory()
	for _, stage := range speed.Profile {
		speed.GFLOPS += 2e-9 * float64(stage.MultiplyAdds) * speed.ImagesPerSecond / float64(o.Batch)
	}
	if w.program != nil {
		kernels, peak, err := native.Peak()
		if err != nil {
			return nil, err
		}
		speed.Engine, speed.PeakGFLOPS = fmt.Sprintf("native (%s)", kernels), peak
	}
	return speed, progress.Advance(ctx, "Timing", 100, 100)
}

// A workload is what is timed.
type workload struct {
	engine  string
	run     func() error
	close   func()
	program engine.Program // nil for onnxruntime
}

func (o BenchOptions) workload(ctx context.Context, e engine.Engine) (*workload, error) {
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
		return o.training(ctx, &finetune.Classifier{Model: model, Input: input, Engine: e})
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
	r, err := newNativeRunner(e, model, shapes...)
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

func (o BenchOptions) training(ctx context.Context, c *finetune.Classifier) (*workload, error) {
	outputs, err := c.Outputs()
	if err != nil {
		return nil, err
	}
	recipe := finetune.Quick
	// One step's worth keeps the measuring of the layers short, and the low rate keeps noise from diverging.
	recipe.Batch, recipe.Steps, recipe.LearningRate = o.Batch, 1, 1e-5
	trainer, err := finetune.NewTrainer(ctx, c, finetune.Task{
		Recipe: recipe, Method: adapt.None, Feed: noiseFeed{}, Classes: graph.Identity(outputs),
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
type noiseFeed struct{}

func (noiseFeed) Next(pixels []float32, _ []int) error {
	if pixels[0] == 0 {
		noise(pixels)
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
