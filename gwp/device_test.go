package gwp_test

import (
	"math"
	"slices"
	"testing"

	"github.com/onnx-gwp/onnx-gwp/fixtures"
	"github.com/onnx-gwp/onnx-gwp/gwp"
	"github.com/onnx-gwp/onnx-gwp/onnxio"
	"github.com/onnx-gwp/onnx-gwp/runtime/cuda"
	"github.com/onnx-gwp/onnx-gwp/runtime/cuda/cudatest"
	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
	"github.com/onnx-gwp/onnx-gwp/runtime/engine/enginetest"
)

// changeOf is what pruning did to the weights of the fixture.
func changeOf(result *gwp.Result) (change []float32) {
	before, after := must(onnxio.Parse("", fixtures.Model)), must(onnxio.Read(result.Models[len(result.Models)-1].Path))
	for i, layer := range after.Layers() {
		difference := slices.Clone(layer.Weight.Data)
		for k, w := range before.Layers()[i].Weight.Data {
			difference[k] -= w
		}
		change = append(change, difference...)
	}
	return change
}

func TestACheckpointMovesBetweenCPUAndGPU(t *testing.T) {
	o := adapting(t, 8)
	o.Batch, o.Eval, o.Resume = 8, "", true
	want := changeOf(prune(t, o))
	cudatest.OnEachGPU(t, func(t *testing.T, gpu *cuda.GPU) {
		gwp.UseGPU(t, gpu)
		onGPU := o
		onGPU.Hardware = gwp.Hardware{Device: "cuda", Precision: engine.FP32}
		interrupt(t, o, "Training dense", 1)
		interrupt(t, onGPU, "Training sparse", 1)
		interrupt(t, o, "Training dense again", 1)
		if e := enginetest.RelativeError(changeOf(prune(t, onGPU)), want); !(e < 0.02) {
			t.Errorf("the weights differ from those of the CPU alone by %g", e)
		}
	})
}

func TestOneShotPruningOnAGPUIsAsGood(t *testing.T) {
	o := forBytes(t, fixtures.Model)
	o.Eval, o.Rate = "plain", 0.7
	cudatest.OnEachGPU(t, func(t *testing.T, gpu *cuda.GPU) {
		gwp.UseGPU(t, gpu)
		onGPU := o
		onGPU.Device = "cuda"
		want, got := prune(t, o).Models[1], prune(t, onGPU).Models[1]
		if math.Abs(*got.Agreement-*want.Agreement) > 2 || math.Abs(got.PrunedZeros-want.PrunedZeros) > 0.5 {
			t.Errorf("agreement %g with %g%% zeros, and on the CPU %g with %g%%", *got.Agreement, got.PrunedZeros, *want.Agreement, want.PrunedZeros)
		}
	})
}
