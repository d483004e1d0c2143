package onnxio

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxbuild"
	"github.com/onnx-gwp/onnx-gwp/runtime/cpu"
	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
	"github.com/onnx-gwp/onnx-gwp/runtime/ort"
	"github.com/onnx-gwp/onnx-gwp/runtime/ort/orttest"
	"github.com/onnx-gwp/onnx-gwp/runtime/reference"
)

type (
	builder = onnxbuild.Builder
	attrs   = onnxbuild.Attrs
	ints    = []int
	floats  = []float32
)

// build makes a model whose one input has the given shape, and whose one output is what body returns.
func build(opset int, shape ints, body func(b *builder, x string) string) *builder {
	b := onnxbuild.New(opset)
	b.Output(body(b, b.Input("x", shape...)))
	return b
}

// must fails the test by panicking, so that it can wrap a call.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parse(b *builder) *Model { return must(Parse("test.onnx", b.Bytes())) }

func save(t testing.TB, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func written(t testing.TB, m *Model) string {
	t.Helper()
	return must(m.Write(filepath.Join(t.TempDir(), "out.onnx")))[0]
}

func noise(seed uint64, shape ...int) graph.Tensor {
	random, data := rand.New(rand.NewPCG(seed, 0)), make(floats, graph.Shape(shape).Size())
	for i := range data {
		data[i] = float32(random.NormFloat64())
	}
	return graph.Tensor{Shape: shape, Data: data}
}

// An evaluator computes outputs from the values of a network's inputs.
type evaluator func(inputs map[*graph.Node]floats, outputs ...*graph.Node) []floats

func byReference(inputs map[*graph.Node]floats, outputs ...*graph.Node) (results []floats) {
	values := reference.Values{}
	for n, data := range inputs {
		values.Feed(n, data)
	}
	for _, n := range outputs {
		results = append(results, values.Float32(n))
	}
	return results
}

func byCPU(inputs map[*graph.Node]floats, outputs ...*graph.Node) []floats {
	return must(engine.Evaluate(cpu.New(1), inputs, outputs...))
}

func (e evaluator) run(m *Model, inputs ...graph.Tensor) ([]graph.Tensor, error) {
	var shapes []graph.Shape
	for _, x := range inputs {
		shapes = append(shapes, x.Shape)
	}
	net, err := m.Lower(shapes...)
	if err != nil {
		return nil, err
	}
	fed := map[*graph.Node]floats{}
	for i, n := range net.Inputs {
		fed[n] = inputs[i].Data
	}
	var outputs []graph.Tensor
	for i, data := range e(fed, net.Outputs...) {
		outputs = append(outputs, graph.Tensor{Shape: net.Outputs[i].Shape, Data: data})
	}
	return outputs, nil
}

// run gives the first output of a tiny model.
func run(m *Model, inputs ...graph.Tensor) graph.Tensor {
	return must(evaluator(byReference).run(m, inputs...))[0]
}

// inORT gives onnxruntime's outputs for each input in turn, joined end to end.
func inORT(t testing.TB, path string, inputs ...graph.Tensor) (outputs []graph.Tensor) {
	t.Helper()
	session := must(orttest.Library(t).Open(path, 1))
	defer session.Close()
	for i, x := range inputs {
		for j, y := range must(session.Run(ort.Tensor{Shape: x.Shape, Data: x.Data})) {
			if i == 0 {
				outputs = append(outputs, graph.Tensor{Shape: y.Shape})
			}
			outputs[j].Data = append(outputs[j].Data, y.Data...)
		}
	}
	return outputs
}

func joined(samples ...graph.Tensor) graph.Tensor {
	batch := graph.Tensor{Shape: samples[0].Shape.With(0, len(samples)*samples[0].Shape[0])}
	for _, x := range samples {
		batch.Data = append(batch.Data, x.Data...)
	}
	return batch
}

// agreesWithORT compares a model with onnxruntime on a file: on the first sample
// alone, then on all of them as one batch against separate runs.
func (e evaluator) agreesWithORT(t *testing.T, m *Model, path string, tolerance float64, samples ...graph.Tensor) {
	t.Helper()
	want := inORT(t, path, samples...)
	for i, got := range must(e.run(m, samples[0])) {
		if !got.Shape.Equal(want[i].Shape) {
			t.Fatalf("output %d has the shape %v, want %v", i, got.Shape, want[i].Shape)
		}
		expectClose(t, "one sample", got.Data, want[i].Data[:len(got.Data)], tolerance)
	}
	for i, got := range must(e.run(m, joined(samples...))) {
		expectClose(t, "a batch", got.Data, want[i].Data, tolerance)
	}
}

// expectAgreement is [evaluator.agreesWithORT] for a tiny model with a fixed input shape.
func expectAgreement(t *testing.T, m *Model, path string) {
	t.Helper()
	shape := m.Inputs()[0].Dims
	for _, e := range []evaluator{byReference, byCPU} {
		e.agreesWithORT(t, m, path, 1e-4, noise(1, shape...), noise(2, shape...), noise(3, shape...))
	}
}

// expectClose bounds the norm of the difference, relative to that of want.
func expectClose(t testing.TB, what string, got, want floats, tolerance float64) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s: got %d values, want %d", what, len(got), len(want))
	}
	var gap, size float64
	for i := range got {
		gap, size = math.Hypot(gap, float64(got[i]-want[i])), math.Hypot(size, float64(want[i]))
	}
	if !(gap <= tolerance*size) {
		t.Errorf("%s: off by %.2g of its norm: got %v, want %v", what, gap/size, got[:min(8, len(got))], want[:min(8, len(want))])
	}
}

func expectError(t testing.TB, err error, phrases ...string) {
	t.Helper()
	if err == nil || strings.Contains(err.Error(), "\n") ||
		slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(err.Error(), phrase) }) {
		t.Errorf("got the error %v, want one line with %q", err, phrases)
	}
}

// perturb changes every variable, as training and repair would.
func perturb(m *Model) {
	for i, t := range m.variables {
		for j, x := range noise(uint64(i), t.Size()).Data {
			t.variable.Data[j] += 0.01 * max(x, -x)
		}
	}
}

// expectSites checks the promises of [Site] for every layer.
func expectSites(t testing.TB, m *Model, net *Network) {
	t.Helper()
	if len(net.Sites) != len(m.Layers()) {
		t.Fatalf("%d layers have %d sites", len(m.Layers()), len(net.Sites))
	}
	readers := graph.Readers(graph.Sorted(net.Outputs...))
	for _, site := range net.Sites {
		l, product := site.Layer, site.Product
		isProduct := slices.Contains([]graph.Op{graph.OpConv, graph.OpConvTranspose, graph.OpMatMul}, product.Op)
		switch {
		case readers[site.Output] == nil && !slices.Contains(net.Outputs, site.Output):
			t.Errorf("%s: its output is not in the graph", l.Name)
		case !isProduct || product.Shape[product.Rank()-1] != l.Filters || !site.Output.Shape.Equal(product.Shape):
			t.Errorf("%s: has %d filters, the product %v and the output %v", l.Name, l.Filters, product, site.Output)
		case !slices.Equal(graph.Variables(product.Inputs[1]), []*graph.Node{l.Weight}):
			t.Errorf("%s: its product does not read its weights", l.Name)
		case l.Bias == nil && site.Output != product:
			t.Errorf("%s: has no bias, but its output is not its product", l.Name)
		case l.Bias != nil && (!slices.Equal(readers[product], []*graph.Node{site.Output}) || site.Output.Inputs[1].Source() != l.Bias):
			t.Errorf("%s: its product goes elsewhere than to its bias", l.Name)
		}
	}
}
