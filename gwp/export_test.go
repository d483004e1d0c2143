package gwp

import (
	"testing"

	"github.com/onnx-gwp/onnx-gwp/runtime/cuda"
)

// UseGPU makes --device cuda mean the given one, until the test ends.
func UseGPU(t *testing.T, gpu *cuda.GPU) {
	openGPU = func() (*cuda.GPU, error) { return gpu, nil }
	t.Cleanup(func() { openGPU = cuda.Open })
}
