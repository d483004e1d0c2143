package gwp_test

import (
	"math"
	"os"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/onnx-gwp/onnx-gwp/fixtures"
	"github.com/onnx-gwp/onnx-gwp/gwp"
	"github.com/onnx-gwp/onnx-gwp/onnxio"
	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxbuild"
	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxpb"
)

// initialised returns the file that Init writes.
func initialised(t *testing.T, model []byte, scheme string, include ...string) []byte {
	t.Helper()
	o := forBytes(t, model)
	if _, err := gwp.Init(t.Context(), gwp.InitOptions{Model: o.Model, Output: o.Output, Scheme: scheme, Include: include}); err != nil {
		t.Fatal(err)
	}
	return must(os.ReadFile(o.Output))
}

func valuesByName(model []byte) map[string][]float32 {
	values := map[string][]float32{}
	for _, v := range must(onnxio.Parse("model", model)).Variables() {
		values[v.Name] = v.Data
	}
	return values
}

func TestEachSchemeHasItsVarianceInEachKindOfLayer(t *testing.T) {
	b := onnxbuild.New(17)
	images, rows := b.Input("images", 1, 64, 4, 4), b.Input("rows", 1, 512)
	fans := map[string][2]float64{}
	layer := func(name string, in, out float64, op, x string, attrs onnxbuild.Attrs, dims ...int) {
		fans[name] = [2]float64{in, out}
		b.Output(b.Op("Relu", b.Op(op, x, b.Random(name, dims...), attrs)))
	}
	layer("conv", 64*9, 128*9, "Conv", images, nil, 128, 64, 3, 3)
	layer("grouped", 16*9, 512*9, "Conv", images, onnxbuild.Attrs{"group": 4}, 512, 16, 3, 3)
	layer("transposed", 64*9, 128*9, "ConvTranspose", images, nil, 64, 128, 3, 3)
	layer("gemm", 512, 128, "Gemm", rows, nil, 512, 128)
	layer("gemm transB", 512, 128, "Gemm", rows, onnxbuild.Attrs{"transB": 1}, 128, 512)
	layer("matmul", 512, 128, "MatMul", rows, nil, 512, 128)

	const normal, uniform = 0, -1.2 // their excess kurtosis
	for scheme, want := range map[string]struct {
		variance func(in, out float64) float64
		kurtosis float64
	}{
		"auto":                    {func(in, _ float64) float64 { return 2 / in }, normal},
		"he-normal":               {func(in, _ float64) float64 { return 2 / in }, normal},
		"he-uniform":              {func(in, _ float64) float64 { return 2 / in }, uniform},
		"he-normal:out":           {func(_, out float64) float64 { return 2 / out }, normal},
		"he-uniform:out":          {func(_, out float64) float64 { return 2 / out }, uniform},
		"xavier-normal":           {func(in, out float64) float64 { return 4 / (in + out) }, normal},
		"xavier-uniform":          {func(in, out float64) float64 { return 4 / (in + out) }, uniform},
		"xavier-normal:1":         {func(in, out float64) float64 { return 2 / (in + out) }, normal},
		"xavier-backward-normal":  {func(in, out float64) float64 { return 4 / (in + out) }, normal},
		"xavier-backward-uniform": {func(in, out float64) float64 { return 4 / (in + out) }, uniform},
		"normal:0.5":              {func(_, _ float64) float64 { return 0.25 }, normal},
		"uniform:-1,2":            {func(_, _ float64) float64 { return 0.75 }, uniform},
	} {
		weights := valuesByName(initialised(t, b.Bytes(), scheme))
		for name, fan := range fans {
			samples := onnxpb.Convert[float64](weights[name])
			ratio, kurtosis := stat.Variance(samples, nil)/want.variance(fan[0], fan[1]), stat.ExKurtosis(samples, nil)
			if !(math.Abs(ratio-1) < 0.02 && math.Abs(kurtosis-want.kurtosis) < 0.1) {
				t.Errorf("%s in %s: %.3f of the variance, and a kurtosis of %.2f", scheme, name, ratio, kurtosis)
			}
		}
	}
}

func TestInitResetsWhatBelongsToTheDrawnLayers(t *testing.T) {
	b := onnxbuild.New(17)
	x, learnt := b.Input("image", 1, 2, 4, 4), []float32{0.3, 0.7}
	for _, name := range []string{"a", "b"} {
		vector := func(part string) string { return b.Weight(name+"."+part, learnt, 2) }
		x = b.Op("Conv", x, b.Random(name, 2, 2, 1, 1), vector("bias"))
		x = b.Op("Relu", b.Op("BatchNormalization", x, vector("scale"), vector("shift"), vector("mean"), vector("variance")))
	}
	b.Output(b.Op("Add", x, b.Random("positions", 2, 4, 4)))
	before := valuesByName(b.Bytes())
	all, one := valuesByName(initialised(t, b.Bytes(), "auto")), valuesByName(initialised(t, b.Bytes(), "auto", "b"))
	for part, neutral := range map[string]float32{"bias": 0, "scale": 1, "shift": 0, "mean": 0, "variance": 1} {
		want := []float32{neutral, neutral}
		if !slices.Equal(all["a."+part], want) || !slices.Equal(one["b."+part], want) || !slices.Equal(one["a."+part], learnt) {
			t.Errorf("%s: %v of all layers, %v of the one included, %v of the other", part, all["a."+part], one["b."+part], one["a."+part])
		}
	}
	if !slices.Equal(one["a"], before["a"]) || !slices.Equal(all["positions"], before["positions"]) {
		t.Error("weights changed that should be kept")
	}
	if slices.Equal(one["b"], before["b"]) || !slices.Equal(one["b"], all["b"]) || slices.Equal(all["a"], all["b"]) {
		t.Error("a layer's new weights must depend on its name, and not on the choice of layers")
	}
}

func TestAFoldedModelTrainsFromScratch(t *testing.T) {
	o := forBytes(t, initialised(t, fixtures.Model, "auto"))
	o.Source, o.Rate, o.Steps, o.LearningRate, o.Head = "plain", 0, 128, 0.1, "keep"
	if models := prune(t, o).Models; *models[0].Top1 > 20 || *models[1].Top1 < 50 {
		t.Errorf("top-1 went from %.1f to %.1f", *models[0].Top1, *models[1].Top1)
	}
}
