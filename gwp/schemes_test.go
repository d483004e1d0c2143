package gwp_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/onnx-gwp/onnx-gwp/onnxio"
	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxpb"
)

func TestHeadsAndPrunedWeightsAreDrawnByTheirSchemes(t *testing.T) {
	o := adapting(t, 4)
	o.Head, o.Regrow, o.LearningRate = "normal:0.5", "constant:0.01", 1e-12
	models := prune(t, o).Models
	sparse, redense := must(onnxio.Read(models[1].Path)).Layers(), must(onnxio.Read(models[2].Path)).Layers()
	if std := stat.StdDev(onnxpb.Convert[float64](sparse[5].Weight.Data), nil); math.Abs(std-0.5) > 0.05 {
		t.Errorf("the head has a deviation of %g", std)
	}
	// Folding scales each filter, so the constant shows only as equal weights.
	before, after, regrown := sparse[2].Weight.Data[:32*9], redense[2].Weight.Data, map[float32]int{}
	for i, w := range before {
		if w == 0 {
			regrown[after[i]]++
		}
	}
	if len(regrown) != 1 || regrown[0] > 0 {
		t.Errorf("a filter's pruned weights became %v", regrown)
	}
}
