package initializer_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/onnx-gwp/onnx-gwp/finetune/initializer"
	"github.com/onnx-gwp/onnx-gwp/onnxio"
	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxpb"
)

func parse(t *testing.T, text string) initializer.Scheme {
	t.Helper()
	scheme, err := initializer.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return scheme
}

func TestGainsFollowTheActivation(t *testing.T) {
	// Each is a variance times the sum of the fans, of which the fan-in is a quarter.
	for activation, want := range map[onnxio.Activation]struct{ xavier, backward, auto float64 }{
		{}:                            {2, 2, 2},
		{Op: "Sigmoid"}:               {2, 32, 2},
		{Op: "Tanh"}:                  {50.0 / 9, 2, 50.0 / 9},
		{Op: "Selu"}:                  {9.0 / 8, 9.0 / 8, 9.0 / 8},
		{Op: "Relu"}:                  {4, 4, 8},
		{Op: "Gelu"}:                  {4, 4, 8},
		{Op: "LeakyRelu", Slope: 0.5}: {3.2, 3.2, 8},
	} {
		for name, k := range map[string]float64{
			"xavier-normal": want.xavier, "xavier-backward-uniform": want.backward, "auto": want.auto, "he-normal": 8, "xavier-uniform:3": 18,
		} {
			d := parse(t, name)(initializer.Layer{FanIn: 100, FanOut: 300, Activation: activation})
			if got := 400 * d.Std * d.Std; math.Abs(got-k) > 1e-9 {
				t.Errorf("%s before %v: k is %g, want %g", name, activation, got, k)
			}
		}
	}
}

func TestGivenDistributions(t *testing.T) {
	for text, want := range map[string]struct{ mean, std, low, high float64 }{
		"constant:-2":  {-2, 0, -2, -2},
		"uniform:0,1":  {0.5, 0.2887, 0, 1},
		"uniform:3":    {0, 1.732, -3, 3},
		"normal:2":     {0, 2, -12, 12},
		"normal:5,0.5": {5, 0.5, 2, 8},
	} {
		weights := make([]float32, 100_000)
		parse(t, text)(initializer.Layer{}).Fill(weights, rand.New(rand.NewPCG(1, 2)))
		samples := onnxpb.Convert[float64](weights)
		mean, std := stat.MeanStdDev(samples, nil)
		if math.Abs(mean-want.mean) > 0.02 || math.Abs(std-want.std) > 0.01 || slices.Min(samples) < want.low || slices.Max(samples) > want.high {
			t.Errorf("%s: mean %g, deviation %g, from %g to %g", text, mean, std, slices.Min(samples), slices.Max(samples))
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"": "no scheme", "he": "he-normal, he-uniform", "he-normal:up": "in or out", "auto:1": "no argument",
		"xavier-normal:0": "above 0", "xavier-backward-normal:2": "no argument", "normal:-1": "above 0", "normal:": "above 0",
		"uniform:1,0": "in that order", "constant:NaN": "a number", "constant:1e39": "a number", "constant:1,2": "a number",
	} {
		if _, err := initializer.Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}
