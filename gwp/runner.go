package gwp

import (
	"slices"

	"golang.org/x/sync/errgroup"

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

// spreadRunner gives each thread its own pieces of a batch. That keeps them busier than
// sharing each layer of one image does. The runner within must allow concurrent runs.
type spreadRunner struct {
	runner
	piece, threads int
}

func (r spreadRunner) run(batch dataset.Tensors) (outputs [][]float32, _ error) {
	var all errgroup.Group
	all.SetLimit(r.threads)
	pieces := make([][][]float32, batch.Len()/r.piece)
	for i := range pieces {
		all.Go(func() (err error) {
			pieces[i], err = r.runner.run(batch.Slice(i*r.piece, (i+1)*r.piece))
			return err
		})
	}
	if err := all.Wait(); err != nil {
		return nil, err
	}
	outputs = pieces[0]
	for _, piece := range pieces[1:] {
		for i, values := range piece {
			outputs[i] = append(outputs[i], values...)
		}
	}
	return outputs, nil
}
