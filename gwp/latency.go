package gwp

import (
	"context"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/onnx-gwp/onnx-gwp/finetune/dataset"
)

// Latency is the time of one run, with nothing decoded alongside.
type Latency struct {
	MedianMillis float64 `json:"median_ms"`
	// P99Millis is the slowest run if there are fewer than 100.
	P99Millis float64 `json:"p99_ms"`
	Runs      int     `json:"runs"`
	Batch     int     `json:"batch"`
}

func timeRuns(ctx context.Context, r runner, batch dataset.Tensors) (Latency, error) {
	const fewest, most, patience = 10, 200, time.Second
	if _, err := r.run(batch); err != nil { // to warm up
		return Latency{}, err
	}
	var millis []float64
	for began := time.Now(); len(millis) < fewest || len(millis) < most && time.Since(began) < patience; {
		if err := ctx.Err(); err != nil {
			return Latency{}, err
		}
		start := time.Now()
		if _, err := r.run(batch); err != nil {
			return Latency{}, err
		}
		millis = append(millis, 1e3*time.Since(start).Seconds())
	}
	slices.Sort(millis)
	quantile := func(p float64) float64 { return stat.Quantile(p, stat.Empirical, millis, nil) }
	return Latency{quantile(0.5), quantile(0.99), len(millis), batch.Len()}, nil
}
