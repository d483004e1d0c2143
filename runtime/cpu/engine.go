// Package cpu runs graphs on the processor's vector units.
//
// Compiling lowers a graph to the engine's dialect, orders it, fuses its
// elementwise work into loops, cuts every step into tasks, and places all values
// in one arena. Every sum has an order that follows from shapes alone, so
// results do not depend on the number of threads.
package cpu

import (
	"fmt"
	"runtime"

	"github.com/onnx-gwp/onnx-gwp/runtime/cpu/kernels"
	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// Engine compiles graphs for the CPU.
type Engine struct {
	Threads int
	// BF16 rounds the factors of matrix products and direct convolutions to bfloat16. Winograd's
	// transforms would magnify that error, and save more arithmetic in float32.
	BF16 bool
	// Kernels overrides [kernels.Default].
	Kernels *kernels.Set
}

// New returns an engine with that many threads, or one per processor for 0.
func New(threads int) *Engine {
	if threads <= 0 {
		threads = runtime.GOMAXPROCS(0)
	}
	return &Engine{Threads: threads}
}

// Compile implements [engine.Engine].
func (e *Engine) Compile(outputs ...*graph.Node) (_ engine.Program, err error) {
	defer graph.Catch(&err)
	t, err := e.target()
	if err != nil {
		return nil, err
	}
	if outputs, err = foldConstants(t, t.lower(graph.Trim(outputs))); err != nil {
		return nil, err
	}
	return t.Compile(outputs...)
}

func (e *Engine) target() (t target, err error) {
	if t = (target{e.Kernels, e.Threads, e.BF16}); t.Set == nil {
		t.Set, err = kernels.Default()
	}
	if err == nil && e.BF16 && !t.BF16 {
		err = fmt.Errorf("bf16 takes a processor with AVX-512 BF16, or a GPU; the %v kernels in use here have only fp32", t.Set)
	}
	return t, err
}

// Check tells why the engine cannot run on this processor, if it cannot.
func (e *Engine) Check() error {
	_, err := e.target()
	return err
}

// A target compiles graphs that are already lowered.
type target struct {
	*kernels.Set
	threads int
	rounds  bool // to bfloat16
}

func (t target) Compile(outputs ...*graph.Node) (engine.Program, error) {
	outputs = absorbCopies(outputs)
	c := &compiler{target: t, program: &program{inputs: map[*graph.Node]*buffer{}}, buffers: map[*graph.Node]*buffer{}}
	for _, s := range schedule(outputs) {
		c.emit(s)
	}
	for _, n := range outputs {
		c.outputs = append(c.outputs, c.buffer(n))
	}
	if err := c.allocate(); err != nil {
		return nil, err
	}
	for _, fill := range c.setup {
		fill()
	}
	return c.program, nil
}

type program struct {
	passes  []*pass
	workers []*worker
	inputs  map[*graph.Node]*buffer
	outputs []*buffer
	release func()
}

func (p *program) Input(n *graph.Node) []float32 {
	if p.inputs[n] == nil {
		p.inputs[n] = &buffer{data: make([]float32, n.Size())} // nothing reads it
	}
	return p.inputs[n].data
}

func (p *program) Sync() error { return nil }

func (p *program) Output(i int) []float32 { return p.outputs[i].data }

func (p *program) Close() {
	if p.release != nil {
		p.release()
	}
	*p = program{}
}
