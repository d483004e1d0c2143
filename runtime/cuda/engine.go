// Package cuda runs graphs on an NVIDIA GPU.
//
// cuDNN and cuBLAS do the products. Everything between them is fused into kernels
// that are generated from the graph and compiled by NVRTC. All values share one
// arena, and a run is the replay of one CUDA graph.
package cuda

import (
	"fmt"
	"sync"

	"github.com/onnx-gwp/onnx-gwp/runtime/cuda/device"
	"github.com/onnx-gwp/onnx-gwp/runtime/cuda/fusion"
	"github.com/onnx-gwp/onnx-gwp/runtime/cuda/kernel"
	"github.com/onnx-gwp/onnx-gwp/runtime/cuda/nvidia"
	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// A GPU is a device, with the routines that have been compiled and chosen for it.
type GPU struct {
	device.Properties
	device device.Device
	// exclusive guards the routines, and a capture: freeing memory meanwhile would spoil it.
	exclusive sync.Mutex
	kernels   map[kernel.Code]device.Routine
	products  map[choice]device.Routine
}

// Open returns the first GPU that CUDA_VISIBLE_DEVICES allows. It stays open until the process ends.
func Open() (*GPU, error) { return open() }

var open = sync.OnceValues(func() (*GPU, error) {
	d, err := nvidia.Open()
	if err != nil {
		return nil, err
	}
	return On(d), nil
})

// On uses any implementation of a device.
func On(d device.Device) *GPU {
	return &GPU{Properties: d.Properties(), device: d, kernels: map[kernel.Code]device.Routine{}, products: map[choice]device.Routine{}}
}

// Supports reports a precision that the GPU has no hardware for.
func (g *GPU) Supports(p engine.Precision) error {
	if p != engine.FP32 && g.Capability < 80 {
		return fmt.Errorf("%s needs compute capability 8.0, and the %s has %d.%d", p, g.Name, g.Capability/10, g.Capability%10)
	}
	return nil
}

// Engine compiles graphs for a GPU.
type Engine struct {
	*GPU
	Precision engine.Precision
	// Tune times the libraries' routines for each product, and does not just trust
	// their ranking. That pays for programs that run many times.
	Tune bool
}

// Compile implements [engine.Engine].
func (e Engine) Compile(outputs ...*graph.Node) (_ engine.Program, err error) {
	defer graph.Catch(&err)
	if err := e.Supports(e.Precision); err != nil {
		return nil, err
	}
	plan := fusion.New(outputs, e.Precision)
	p := &program{gpu: e.GPU, buffers: map[*fusion.Value]*buffer{}, inputs: map[*graph.Node]*input{}, stale: true}
	if err := p.build(e, plan); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}
