// Package cudatest runs tests on a real GPU where there is one, and on a simulated
// one, which checks everything but the calls to NVIDIA's libraries.
package cudatest

import (
	"sync"
	"testing"

	"github.com/onnx-gwp/onnx-gwp/runtime/cuda"
)

// Simulated is the name of the simulated GPU.
const Simulated = "simulated GPU"

var (
	once      sync.Once
	simulated *cuda.GPU // shared, so that each kernel is compiled once
)

// OnEachGPU runs a test on both, and skips what the machine cannot do.
func OnEachGPU(t *testing.T, test func(t *testing.T, gpu *cuda.GPU)) {
	t.Run("real", func(t *testing.T) {
		gpu, err := cuda.Open()
		if err != nil {
			t.Skip("no GPU:", err)
		}
		test(t, gpu)
	})
	t.Run("simulated", func(t *testing.T) {
		simulator := NewSimulator(t)
		once.Do(func() { simulated = cuda.On(simulator) })
		test(t, simulated)
	})
}
