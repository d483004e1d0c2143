package mask

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/onnx-gwp/onnx-gwp/onnxio"
	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxbuild"
)

func layer(filters, channels, taps int) *onnxio.Layer {
	return &onnxio.Layer{Filters: filters, Channels: channels, Taps: taps, Groups: 1}
}

func TestScores(t *testing.T) {
	weights := []float32{1, -2, 3, -4, 50, 60, -70, 80}
	squares := []float32{900, 0, 1, 1e-2, 900, 0, 4e-4, 1e-6}
	for score, want := range map[Score][]float32{
		Magnitude: {0, 0, 0, 0, 1, 1, 1, 1},
		Gradient:  {1, 0, 1, 1, 1, 0, 0, 0},
		GWPBatch:  {1, 0, 1, 0, 1, 0, 1, 0},
		// The first column's gradient counts sqrt(5) times the others', and each filter loses half.
		GWP: {0, 0, 1, 1, 1, 0, 0, 1},
	} {
		got := Rule{Score: score}.Mask(&Target{Layer: layer(2, 4, 1), Rate: 0.5, Squares: squares}, weights, 1)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", score, diff)
		}
	}
}

func TestTheCountIsExactAndTheLowestGo(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		target := &Target{Layer: layer(1+random.IntN(9), 1+random.IntN(9), 1+random.IntN(4)), Rate: random.Float64()}
		weights := make([]float32, target.Filters*target.Channels*target.Taps)
		for i := range weights {
			weights[i] = float32(random.IntN(9) - 4) // full of ties
		}
		target.Squares = make([]float32, len(weights))
		for _, score := range Scores {
			var pruned, kept []float32
			for i, keep := range (Rule{Score: score}).Mask(target, weights, 1) {
				if magnitude := max(weights[i], -weights[i]); keep == 0 {
					pruned = append(pruned, magnitude)
				} else {
					kept = append(kept, magnitude)
				}
			}
			if want := int(math.Round(target.Rate * float64(len(weights)))); len(pruned) != want {
				t.Fatalf("seed %d, %s: %d pruned, want %d", seed, score, len(pruned), want)
			}
			if score == Magnitude && slices.Max(append(pruned, 0)) > slices.Min(append(kept, 9)) {
				t.Fatalf("seed %d: pruned %v but kept %v", seed, pruned, kept)
			}
		}
	}
}

func TestPatternRunsAlongInputChannels(t *testing.T) {
	pattern, err := ParsePattern("2:4")
	if err != nil {
		t.Fatal(err)
	}
	// Four channels of two taps: the first tap's weights are all the smaller.
	weights := []float32{1, 40, 2, 30, 3, 20, 4, 10}
	got := Rule{Score: Magnitude, Pattern: pattern}.Mask(&Target{Layer: layer(1, 4, 2), Rate: pattern.Rate()}, weights, 1)
	if diff := cmp.Diff([]float32{0, 1, 0, 1, 1, 0, 1, 0}, got); diff != "" {
		t.Error(diff)
	}
	for _, bad := range []string{"4:2", "0:4", "2:4x", "2", "filters"} {
		if _, err := ParsePattern(bad); err == nil {
			t.Errorf("%q is accepted", bad)
		}
	}
}

func TestShareOutSparesTheLayerThatMatters(t *testing.T) {
	b := onnxbuild.New(17)
	b.Output(b.Op("MatMul", b.Op("MatMul", b.Input("x", 1, 30), b.Random("a", 30, 30)), b.Random("b", 30, 30)))
	model, err := onnxio.Parse("model", b.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	var targets []*Target
	for i, l := range model.Layers() {
		targets = append(targets, &Target{Layer: l, Squares: slices.Repeat([]float32{[]float32{1, 1e12}[i]}, 900)})
	}
	Rule{Score: GWP}.ShareOut(targets, 0.5)
	if a, b := targets[0].Rate, targets[1].Rate; math.Abs(a+b-1) > 1e-9 || a < 0.6 || a > 0.7 {
		t.Errorf("the rates are %g and %g", a, b)
	}
}

func TestWeighedFiltersLoseByTheirEffect(t *testing.T) {
	// The first filter has the smallest weights but the most effect, and the last has none.
	var weights, squares []float32
	for _, filter := range [][2]float32{{0.01, 1e6}, {1, 1}, {0, 0}} {
		for i := range 100 {
			weights, squares = append(weights, filter[0]*float32(1+i)), append(squares, filter[1])
		}
	}
	b := onnxbuild.New(17)
	b.Output(b.Op("Gemm", b.Input("x", 1, 100), b.Weight("w", weights, 3, 100), onnxbuild.Attrs{"transB": 1}))
	model, err := onnxio.Parse("model", b.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	target := &Target{Layer: model.Layers()[0], Rate: 2.0 / 3, Squares: squares}
	target.WeighFilters()
	var kept [3]float32
	for i, keep := range (Rule{Score: GWP}).Mask(target, weights, 1) {
		kept[i/100] += keep
	}
	if kept[0] < 65 || kept[1] < 20 || kept[0]+kept[1] != 100 {
		t.Errorf("the filters keep %v", kept)
	}
}
