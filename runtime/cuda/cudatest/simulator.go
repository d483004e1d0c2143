package cudatest

import (
	"bytes"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"unsafe"

	"github.com/onnx-gwp/onnx-gwp/internal/dynamic"
	"github.com/onnx-gwp/onnx-gwp/runtime/cuda/device"
	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
)

//go:embed gpu.cuh
var header string

// A Simulator is a device that runs one thing at a time. g++ compiles its kernels,
// and the CPU engine does its products.
type Simulator struct {
	// Capacity is the size of the largest allocation that succeeds.
	Capacity int

	mutex  sync.Mutex
	memory map[device.Pointer][]byte
}

// NewSimulator returns one with a gigabyte of memory, or skips the test.
func NewSimulator(t *testing.T) *Simulator {
	if _, err := exec.LookPath("g++"); err != nil || runtime.GOOS != "linux" {
		t.Skip("simulating a GPU needs Linux and g++")
	}
	return &Simulator{Capacity: 1 << 30, memory: map[device.Pointer][]byte{}}
}

// Properties implements [device.Device].
func (*Simulator) Properties() device.Properties {
	return device.Properties{Name: Simulated, Multiprocessors: 2, Capability: 90}
}

// Allocate implements [device.Device].
func (d *Simulator) Allocate(size int) (device.Pointer, error) {
	if size > d.Capacity {
		return 0, engine.MemoryError{Needed: int64(size), Available: int64(d.Capacity)}
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	memory := make([]byte, size+1<<15) // Go aligns large blocks to pages.
	p := device.Pointer(unsafe.Pointer(&memory[0]))
	d.memory[p] = memory[:size]
	return p, nil
}

// Free implements [device.Device].
func (d *Simulator) Free(p device.Pointer) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	delete(d.memory, p)
}

// Allocations counts those that have not been freed.
func (d *Simulator) Allocations() int { return len(d.memory) }

// Pin implements [device.Device].
func (*Simulator) Pin(size int) ([]byte, error) { return make([]byte, size), nil }

// Unpin implements [device.Device].
func (*Simulator) Unpin([]byte) {}

func (d *Simulator) at(p device.Pointer, size int) []byte {
	for start, memory := range d.memory {
		if p >= start && int(p-start)+size <= len(memory) {
			return memory[p-start:][:size]
		}
	}
	panic(fmt.Sprintf("%d bytes at %#x are not allocated", size, p))
}

type routine func(arguments []device.Pointer) error

func (routine) Workspace() int { return 0 }

func (routine) String() string { return "simulated" }

// Compile implements [device.Device]. A misaligned load traps, as it does on a GPU.
func (*Simulator) Compile(source string, kernels []device.Kernel) (routines []device.Routine, err error) {
	folder, err := os.MkdirTemp("", "simulator")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	for _, k := range kernels {
		source += fmt.Sprintf("\nLAUNCHER(%s, %d, %d)", k.Name, k.Blocks, k.Threads)
	}
	path := filepath.Join(folder, "kernels.so")
	compiler := exec.Command("g++", "-std=c++17", "-shared", "-fPIC", "-w", "-fno-exceptions", "-fno-gnu-unique", "-U_FORTIFY_SOURCE",
		"-fsanitize=alignment", "-fsanitize-undefined-trap-on-error", "-o", path, "-x", "c++", "-")
	compiler.Stdin = strings.NewReader(header + source)
	if log, err := compiler.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("g++: %w: %.2000s", err, bytes.TrimSpace(log))
	}
	library, err := dynamic.Open(path)
	if err != nil {
		return nil, err
	}
	for _, k := range kernels {
		routines = append(routines, routine(func(arguments []device.Pointer) error {
			_, err := library.Call("launch_"+k.Name, arguments)
			return err
		}))
	}
	return routines, nil
}
