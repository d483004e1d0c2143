// Package engine is the contract between graphs and the devices that run them.
package engine

import (
	"slices"
	"time"

	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// An Engine compiles graphs for one device.
type Engine interface {
	// Compile plans the computation of the outputs, assignments included.
	Compile(outputs ...*graph.Node) (Program, error)
}

// A Program is a compiled graph with its memory. It is not safe for concurrent use.
//
// A device with memory of its own works on copies. It copies the variables at the
// first Run, and from then until Sync their Data is neither read nor current.
type Program interface {
	// Input is the buffer to fill for the next Run. It keeps its contents, but
	// must be asked for again before each change.
	Input(n *graph.Node) []float32
	// Run computes the outputs and carries out the assignments.
	Run() error
	// Sync brings the Data of assigned variables up to date, and has the next Run
	// read all variables afresh.
	Sync() error
	// Output is the value of the i-th output, valid until the next Run or Close.
	Output(i int) []float32
	// Profile says where the time of the last Run went.
	Profile() []Timing
	// Close frees the program's memory, and with it every buffer handed out.
	Close()
}

// A Timing describes one stage of a run. Stages follow each other, and the tasks
// of one stage run in parallel.
type Timing struct {
	Kind         string        `json:"kind"`
	Detail       string        `json:"detail"`
	Tasks        int           `json:"tasks"`
	MultiplyAdds int           `json:"multiply_adds"`
	Took         time.Duration `json:"nanoseconds"`
}

// Repeat runs a program so many times, from the variables' Data and back to it.
func Repeat(p Program, times int) error {
	for range times {
		if err := p.Run(); err != nil {
			return err
		}
	}
	return p.Sync()
}

// Evaluate computes the outputs once.
func Evaluate(e Engine, inputs map[*graph.Node][]float32, outputs ...*graph.Node) ([][]float32, error) {
	program, err := e.Compile(outputs...)
	if err != nil {
		return nil, err
	}
	defer program.Close()
	for n, data := range inputs {
		copy(program.Input(n), data)
	}
	if err := Repeat(program, 1); err != nil {
		return nil, err
	}
	values := make([][]float32, len(outputs))
	for i := range values {
		values[i] = slices.Clone(program.Output(i))
	}
	return values, nil
}
