package cpu

import (
	"slices"
	"sync"
	"time"

	"github.com/onnx-gwp/onnx-gwp/runtime/cpu/kernels"
)

// Peak names the kernels in use, and measures the GFLOPS that all threads reach
// together on matrices that stay in cache.
func (e *Engine) Peak() (name string, gflops float64, err error) {
	t, err := e.target()
	if err != nil {
		return "", 0, err
	}
	const rows, columns, depth, repeats = 48, 64, 128, 500
	ones := func(count, pitch int) kernels.Matrix {
		return kernels.Rows(slices.Repeat([]float32{1}, count*pitch), pitch)
	}
	for range 20 {
		began := time.Now()
		var all sync.WaitGroup
		for range t.threads {
			all.Go(func() {
				p := &kernels.Product{C: ones(rows, columns), A: ones(rows, depth), B: ones(depth, columns), Rows: rows, Columns: columns, Depth: depth, Paired: t.rounds}
				for range repeats {
					t.Multiply(p)
				}
			})
		}
		all.Wait()
		gflops = max(gflops, float64(2*rows*columns*depth*repeats*t.threads)/float64(time.Since(began).Nanoseconds()))
	}
	if t.rounds {
		return t.Name + ", bf16", 2 * gflops, nil
	}
	return t.Name, gflops, nil
}
