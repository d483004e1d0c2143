package diagnose_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/onnx-gwp/onnx-gwp/finetune/diagnose"
	"github.com/onnx-gwp/onnx-gwp/runtime/cpu"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func distances(p diagnose.Points) diagnose.Distances { return must(p.Distances(cpu.New(0))) }

// cloud is standard normal points about a place on the first axis, far from the origin.
func cloud(count, width int, place float64, seed uint64) (points diagnose.Points) {
	random := rand.New(rand.NewPCG(seed, 0))
	for range count {
		point := make([]float32, width)
		for k := range point {
			point[k] = float32(100 + random.NormFloat64())
		}
		point[0] += float32(place)
		points = append(points, point)
	}
	return points
}

func TestSilhouette(t *testing.T) {
	d := distances(diagnose.Points{{0}, {2}, {6}, {10}, {50}, {3}})
	// The fifth point is alone in its class and scores 0, and the sixth has none.
	want := (6.0/8 + 4.0/6 + 1.0/5 + 5.0/9 + 0) / 5
	if got := d.Silhouette([]int{0, 0, 3, 3, 1, -1}); math.Abs(got-want) > 1e-5 {
		t.Errorf("got %g, want %g", got, want)
	}
	if one, none := d.Silhouette(make([]int, 6)), d.Silhouette(slices.Repeat([]int{-1}, 6)); one != 0 || none != 0 {
		t.Errorf("one class gave %g, and none %g", one, none)
	}
}

// The best error between two clouds is the normal tail at half their gap, whatever their sizes.
func TestADistanceIsThatOfTheBestClassifier(t *testing.T) {
	for _, gap := range []float64{0, 1, 3, 12} {
		got, want := must(diagnose.ADistance(cloud(6000, 8, 0, 1), cloud(2000, 8, gap, 2), 0)), 2*math.Erf(gap/2/math.Sqrt2)
		if math.Abs(got-want) > 0.08 {
			t.Errorf("a gap of %g gave %.3f, want %.3f", gap, got, want)
		}
	}
}

func TestTSNEKeepsClustersApart(t *testing.T) {
	var points diagnose.Points
	var labels []int
	for class := range 4 {
		points, labels = append(points, cloud(60, 20, 10*float64(class), uint64(class))...), append(labels, slices.Repeat([]int{class}, 60)...)
	}
	points[1], points[2] = points[0], points[0] // as when an image has copies
	if got := distances(must(distances(points).TSNE(t.Context(), "", 0))).Silhouette(labels); !(got > 0.75) {
		t.Errorf("the silhouette in the plane is %g", got)
	}
}

func TestDegeneratePointsAreRefused(t *testing.T) {
	for _, x := range []float64{1, math.NaN(), math.Inf(1)} {
		if _, err := (diagnose.Points{{1}, {float32(x)}}).Distances(cpu.New(0)); !errors.Is(err, diagnose.ErrDegenerate) {
			t.Errorf("%g gave %v", x, err)
		}
	}
}
