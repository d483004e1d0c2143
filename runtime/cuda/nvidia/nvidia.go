// Package nvidia drives a GPU through NVIDIA's driver, cuDNN, cuBLAS and NVRTC,
// which it loads at run time. The constants are those of their C headers.
package nvidia

import (
	"bytes"
	"fmt"
	"runtime"
	"unsafe"

	"github.com/onnx-gwp/onnx-gwp/runtime/cuda/device"
	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
)

const (
	attributeMultiprocessors = 16
	attributeMajor           = 75
	attributeMinor           = 76
	errorOutOfMemory         = 2
)

type gpu struct {
	driver, cudnn, cublas, nvrtc library
	context                      handle
	properties                   device.Properties
	lanes                        [device.Lanes]*stream // to capture in
}

// Open loads the libraries and prepares the first GPU that CUDA_VISIBLE_DEVICES allows.
func Open() (_ device.Device, err error) {
	defer catch(&err)
	g := &gpu{}
	g.openDriver()
	g.loadLibraries()
	return g, g.do(func() {
		for lane := range g.lanes {
			s := g.newStream(lane == 0)
			s.cudnn, s.cublas = g.cudnn.create("cudnnCreate"), g.cublas.create("cublasLtCreate")
			g.cudnn.must("cudnnSetStream", s.cudnn, s.handle)
			g.lanes[lane] = s
		}
	})
}

func (g *gpu) openDriver() {
	g.driver = library{load("libcuda.so.1", "NVIDIA's driver", "install it, or in a container pass the GPU in"), func(status int32) string {
		var message uintptr
		g.driver.try("cuGetErrorString", status, &message)
		return fmt.Sprintf("%s (error %d)", text(message), status)
	}}
	g.driver.must("cuInit", 0)
	var number int32
	g.driver.must("cuDeviceGet", &number, 0)
	g.context = g.driver.create("cuDevicePrimaryCtxRetain", number)
	attribute := func(which int) int {
		var value int32
		g.driver.must("cuDeviceGetAttribute", &value, which, number)
		return int(value)
	}
	name := make([]byte, 256)
	g.driver.must("cuDeviceGetName", name, len(name), number)
	g.properties = device.Properties{
		Name: terminated(name), Multiprocessors: attribute(attributeMultiprocessors),
		Capability: 10*attribute(attributeMajor) + attribute(attributeMinor),
	}
}

// loadLibraries takes cuBLAS and NVRTC from the release of CUDA that cuDNN was built for.
func (g *gpu) loadLibraries() {
	var version int32
	g.driver.must("cuDriverGetVersion", &version)
	supported := int(version / 1000)
	if supported < 12 {
		panic(failure{fmt.Errorf("the driver supports CUDA %d, and 12 is needed: update it", supported)})
	}
	g.loadCUDNN(installation(supported))
	release := int(g.cudnn.result("cudnnGetCudartVersion") / 1000)
	if release > supported {
		panic(failure{fmt.Errorf("cuDNN is built for CUDA %d, and the driver supports %d: update the driver, or %s", release, supported, installation(supported))})
	}
	g.loadCUBLAS(release)
	g.nvrtc = loadNVRTC(release)
	cudnn := g.cudnn.result("cudnnGetVersion")
	g.properties.Libraries = fmt.Sprintf("CUDA %d, cuDNN %d.%d", release, cudnn/10000, cudnn/100%100)
}

func installation(release int) string {
	if release == 12 {
		return "run 'pip install nvidia-cudnn-cu12 nvidia-cuda-nvrtc-cu12'"
	}
	return "run 'pip install nvidia-cudnn-cu13 nvidia-cuda-nvrtc'"
}

func terminated(buffer []byte) string {
	before, _, _ := bytes.Cut(buffer, []byte{0})
	return string(before)
}

// do runs calls to the libraries, which find the GPU by the thread that they are on.
func (g *gpu) do(calls func()) (err error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer catch(&err)
	g.driver.must("cuCtxSetCurrent", g.context)
	calls()
	return nil
}

// release frees something. That fails only after a fault, which has been reported.
func (g *gpu) release(function string, what any) {
	_ = g.do(func() { g.driver.must(function, what) })
}

func (g *gpu) Properties() device.Properties { return g.properties }

func (g *gpu) Allocate(size int) (p device.Pointer, err error) {
	err = g.do(func() {
		status := g.driver.try("cuMemAlloc_v2", &p, max(1, size))
		if status == errorOutOfMemory {
			var free, total int64
			g.driver.must("cuMemGetInfo_v2", &free, &total)
			panic(failure{fmt.Errorf("%s: %w", g.properties.Name, engine.MemoryError{Needed: int64(size), Available: free})})
		}
		g.driver.check("cuMemAlloc", status)
		g.driver.must("cuMemsetD8_v2", p, 0, size)
		g.driver.must("cuStreamSynchronize", nil)
	})
	return p, err
}

func (g *gpu) Free(p device.Pointer) { g.release("cuMemFree_v2", p) }

func (g *gpu) Pin(size int) (memory []byte, err error) {
	err = g.do(func() {
		var start *byte
		g.driver.must("cuMemAllocHost_v2", &start, size)
		memory = unsafe.Slice(start, size)
	})
	return memory, err
}

func (g *gpu) Unpin(memory []byte) { g.release("cuMemFreeHost", memory) }
