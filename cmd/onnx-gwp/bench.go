package main

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/onnx-gwp/onnx-gwp/gwp"
	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
)

var benchCommand = command{
	name: "bench", arguments: "MODEL", summary: "Measure speed and peak memory on this machine.",
	examples: `
  onnx-gwp bench model.onnx --batch 1    # inference
  onnx-gwp bench model.onnx --train      # the step that prune takes`,
	define: func(f *flags) action {
		var o gwp.BenchOptions
		g := f.group("What to time")
		g.BoolVar(&o.Train, "train", false, "time forward, backward and update, and not inference")
		g.IntVar(&o.Batch, "batch", 32, "images in a run")
		sizeFlag(g, &o.Images)
		precisionFlag(g, &o.Hardware)
		g.StringVar(&o.Engine, "engine", "native", "`name`: native, or ort for onnxruntime")
		g.DurationVar(&o.Duration, "time", 3*time.Second, "how long to keep timing; there are at least three runs")
		profile := g.Bool("profile", false, "list the time of every stage")
		deviceFlag(machineFlags(f, &o.Threads, &o.Runtime), &o.Hardware)
		return func(ctx context.Context, arguments []string) (report, error) {
			o.Model = arguments[0]
			speed, err := gwp.Bench(ctx, o)
			if err != nil || !*profile {
				return benchReport{Speed: speed}, err
			}
			return benchReport{speed, speed.Profile}, nil
		}
	},
}

type benchReport struct {
	*gwp.Speed
	Stages []engine.Timing `json:"stages,omitempty"`
}

func (r benchReport) print(w io.Writer) {
	if r.Stages != nil {
		rows := [][]string{{"ms", "tasks", "GFLOPS", "stage"}}
		for _, s := range r.Stages {
			rows = append(rows, []string{fmt.Sprintf("%.3f", 1e3*s.Took.Seconds()), fmt.Sprint(s.Tasks),
				fmt.Sprintf("%.0f", 2*float64(s.MultiplyAdds)/float64(max(1, s.Took))), s.Kind + " " + s.Detail})
		}
		printTable(w, rows)
	}
	fmt.Fprintf(w, "%.1f images/s at batch %d: the best of %d runs, %s, %d threads\n", r.ImagesPerSecond, r.Batch, r.Runs, r.Engine, r.Threads)
	if r.PeakGFLOPS > 0 {
		fmt.Fprintf(w, "%.0f GFLOPS as direct convolution counts them, %.0f%% of the measured peak\n", r.GFLOPS, 100*r.GFLOPS/r.PeakGFLOPS)
	}
	if r.DeviceBytes > 0 {
		fmt.Fprintf(w, "%s of GPU memory\n", humanize.BytesN(uint64(r.DeviceBytes), 3))
	}
	if r.PeakBytes > 0 {
		fmt.Fprintf(w, "%s of memory at most\n", humanize.BytesN(uint64(r.PeakBytes), 3))
	}
}
