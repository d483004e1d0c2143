package gwp

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/onnx-gwp/onnx-gwp/progress"
	"github.com/onnx-gwp/onnx-gwp/runtime/cpu"
	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// BenchOptions are the settings of [Bench].
type BenchOptions struct {
	Model string
	Train bool // time a training step of Prune, and not inference
	Batch int
	Images
	Hardware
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
	// DeviceBytes is the GPU memory that holds the weights and all that a run computes.
	DeviceBytes int64 `json:"device_bytes,omitempty"`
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
	case o.Device == "cuda" && o.Engine == "ort":
		return nil, usage("--device cuda is for the native engine: leave out --engine")
	}
	engines, err := o.open(o.Threads)
	if err != nil {
		return nil, err
	}
	w, err := o.workload(ctx, engines)
	if err != nil {
		return nil, err
	}
	defer w.close()

	speed := &Speed{Batch: o.Batch, Engine: cmp.Or(engines.gpu, w.engine), Threads: cpu.New(o.Threads).Threads}
	if err := speed.time(ctx, w, o); err != nil {
		return nil, err
	}
	speed.PeakBytes = peakMemory()
	for _, stage := range speed.Profile {
		speed.GFLOPS += 2e-9 * float64(stage.MultiplyAdds) * speed.ImagesPerSecond / float64(o.Batch)
	}
	if onDevice, ok := w.program.(interface{ Memory() int64 }); ok {
		speed.DeviceBytes = onDevice.Memory()
	}
	if native, ok := engines.fast.(*cpu.Engine); ok && w.program != nil {
		kernels, peak, err := native.Peak()
		if err != nil {
			return nil, err
		}
		speed.Engine, speed.PeakGFLOPS = fmt.Sprintf("native (%s)", kernels), peak
	}
	return speed, progress.Advance(ctx, "Timing", 100, 100)
}

// A GPU's runs are so short that the fastest would flatter it. They are timed this many at once.
const gpuBurst = 20

func (s *Speed) time(ctx context.Context, w *workload, o BenchOptions) error {
	burst := 1
	if o.Device == "cuda" {
		burst = gpuBurst
	}
	if err := w.run(); err != nil {
		return err
	}
	for began := time.Now(); s.Runs < 3*burst || time.Since(began) < o.Duration; s.Runs += burst {
		if err := progress.Advance(ctx, "Timing", int(min(99, 100*time.Since(began)/max(1, o.Duration))), 100); err != nil {
			return err
		}
		start := time.Now()
		for range burst {
			if err := w.run(); err != nil {
				return err
			}
		}
		if rate := float64(burst*o.Batch) / time.Since(start).Seconds(); rate > s.ImagesPerSecond {
			// A GPU's profile takes a run of its own, so one will do.
			if s.ImagesPerSecond = rate; w.program != nil && (burst == 1 || s.Profile == nil) {
				s.Profile = w.program.Profile()
			}
		}
	}
	return nil
}
