// Package device is what the CUDA engine needs of a GPU: memory, a compiler,
// routines for products, and queues to run them in.
package device

import (
	"iter"
	"time"
	"unsafe"

	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// A Device is one GPU.
type Device interface {
	Properties() Properties
	// Allocate returns zeroed memory, or an [engine.MemoryError].
	Allocate(bytes int) (Pointer, error)
	Free(Pointer)
	// Pin returns host memory that uploads read without holding up the caller.
	Pin(bytes int) ([]byte, error)
	Unpin([]byte)

	// Compile turns CUDA C++ into a routine for each of its kernels. It is safe for concurrent use.
	Compile(source string, kernels []Kernel) ([]Routine, error)
	// Convolutions and Products yield the libraries' ways to compute something,
	// the most promising first. They take two operands, the result and a workspace.
	Convolutions(Convolution) iter.Seq2[Routine, error]
	Products(Product) iter.Seq2[Routine, error]

	// Capture records calls, so that they can be replayed at the cost of one. If
	// timed, they run one after another whatever their lanes.
	Capture(calls []Call, timed bool) (Graph, error)
	NewQueue() (Queue, error)
}

// Properties describe a device.
type Properties struct {
	Name            string
	Libraries       string // with their versions
	Multiprocessors int
	Capability      int // 90 for 9.0
}

// A Pointer is an address on the device.
type Pointer uintptr

// Plus is the address so many bytes further on.
func (p Pointer) Plus(bytes int) Pointer { return p + Pointer(bytes) }

// A Queue does work in order, in the background. It is safe for concurrent use.
// Once something fails, it does nothing more.
type Queue interface {
	// Upload is done with src when it returns, unless src is pinned.
	Upload(dst Pointer, src []byte)
	Download(dst []byte, src Pointer)
	Copy(dst, src Pointer, bytes int)
	// Launch takes the routine of a kernel.
	Launch(r Routine, arguments ...Pointer)
	Replay(Graph)
	// Wait returns when the queue is empty, with its first failure.
	Wait() error
	Close()
}

// A Kernel is a function of pointers, and the threads that run it.
type Kernel struct {
	Name            string
	Blocks, Threads int
}

// A Routine is work that the device which made it can launch.
type Routine interface {
	// Workspace is the number of bytes that it needs besides its operands.
	Workspace() int
	String() string
}

// Lanes is the number of calls that can be under way at once. Lane 0 has priority.
const Lanes = 2

// A Call follows the earlier calls in its lane, and those whose numbers are in After.
type Call struct {
	Routine   Routine
	Arguments []Pointer
	Lane      int
	After     []int
}

// A Graph is captured calls.
type Graph interface {
	// Times gives the length of each call in the last replay of a timed graph.
	Times() ([]time.Duration, error)
	Close()
}

// A Type is a way to store numbers.
type Type uint8

// The types. Byte holds whole numbers.
const (
	Float32 Type = iota
	BFloat16
	Byte
)

// Size is that of one number in bytes.
func (t Type) Size() int { return [...]int{4, 2, 1}[t] }

// Operands is the type that products read at a precision.
func Operands(p engine.Precision) Type {
	if p == engine.BF16 {
		return BFloat16
	}
	return Float32
}

// A Convolution is one of the three operations of that family in package graph,
// with the same padding on opposite sides. All three tensors are channels-last,
// and have the type of the precision's operands.
type Convolution struct {
	Op                       graph.Op
	Images, Weights, Outputs [4]int
	Window                   graph.Window
	Precision                engine.Precision
}

// A Product multiplies row-major matrices, Batch times.
type Product struct {
	Batch, Rows, Depth, Columns int
	Left, Right                 Factor
	Result                      Type
	Precision                   engine.Precision
}

// A Factor says how an operand of a [Product] is stored.
type Factor struct {
	Transposed bool
	Shared     bool // one matrix serves the whole batch
}

// Bytes is the memory of a slice of numbers.
func Bytes(values []float32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), 4*len(values))
}
