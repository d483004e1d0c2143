package gwp

import (
	"slices"

	"github.com/onnx-gwp/onnx-gwp/finetune/dataset"
	"github.com/onnx-gwp/onnx-gwp/onnxio"
	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
	"github.com/onnx-gwp/onnx-gwp/runtime/ort"
)

// A runner gives a model's outputs for a batch of the size that it was made for.
type runner interface {
	run(batch dataset.Tensors) ([][]float32, error)
	Close()
}

// nativeRunner runs a model's variables as they were when it was made.
type nativeRunner struct {
	engine.Program
	network *onnxio.Network
}

func newNativeRunner(e engine.Engine, m *onnxio.Model, shapes ...graph.Shape) (*nativeRunner, error) {
	network, err := m.Lower(shapes...)
	if err != nil {
		return nil, err
	}
	program, err := e.Compile(graph.Freeze(network.Outputs...)...)
	return &nativeRunner{program, network}, err
}

func (r *nativeRunner) run(batch dataset.Tensors) (outputs [][]float32, _ error) {
	for i, x := range batch {
		copy(r.Input(r.network.Inputs[i]), x.Data)
	}
	if err := r.Run(); err != nil {
		return nil, err
	}
	for i := range r.network.Outputs {
		outputs = append(outputs, slices.Clone(r.Output(i)))
	}
	return outputs, nil
}

// ortRunner runs a file in onnxruntime.
type ortRunner struct{ session *ort.Session }

func newORTRunner(library *ort.Library, path string, threads int) (ortRunner, error) {
	session, err := library.Open(path, threads)
	return ortRunner{session}, err
}

func (r ortRunner) run(batch dataset.Tensors) (outputs [][]float32, _ error) {
	inputs := make([]ort.Tensor, len(batch))
	for i, x := range batch {
		inputs[i] = ort.Tensor(x)
	}
	results, err := r.session.Run(inputs...)
	for _, y := range results {
		outputs = append(outputs, y.Data)
	}
	return outputs, err
}

func (r ortRunner) Close() { _ = r.session.Close() }
