package shallow_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/onnx-gwp/onnx-gwp/finetune/shallow"
	"github.com/onnx-gwp/onnx-gwp/runtime/cpu"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

const classes, width = 8, 64

// A domain has points that lie at some centres, plus noise.
type domain struct {
	points []float32
	labels []int
}

func (d *domain) add(random *rand.Rand, class, count int, noise float64, centre func(axis int) float64) {
	for range count {
		for axis := range width {
			d.points = append(d.points, float32(centre(axis)+noise*random.NormFloat64()))
		}
		d.labels = append(d.labels, class)
	}
}

func along(axis, wanted int, length float64) float64 {
	if axis == wanted {
		return length
	}
	return 0
}

// source has each class on an axis of its own.
func source() (d domain) {
	random := rand.New(rand.NewPCG(1, 0))
	for class := range classes {
		d.add(random, class, 40, 0.1, func(axis int) float64 { return along(axis, class, 1) })
	}
	return d
}

// target has them faint on those axes and plain on others, so that only neighbours give them away.
func target(present, each int) (d domain) {
	random := rand.New(rand.NewPCG(2, 0))
	for class := range present {
		d.add(random, class, each, 0.2, func(axis int) float64 { return along(axis, class, 0.5) + along(axis, classes+class, 1.5) })
	}
	return d
}

func (d domain) features() *graph.Node { return graph.Constant(d.points, len(d.labels), width) }

func (d domain) oneHot() *graph.Node {
	rows := make([]float32, len(d.labels)*classes)
	for i, label := range d.labels {
		rows[i*classes+label] = 1
	}
	return graph.Constant(rows, len(d.labels), classes)
}

// accuracy goes by the first values of each row.
func (d domain) accuracy(rows []float32) (share float64) {
	for i, label := range d.labels {
		if row := rows[i*len(rows)/len(d.labels):][:classes]; row[label] == slices.Max(row) {
			share += 1 / float64(len(d.labels))
		}
	}
	return share
}

func guess(ctx context.Context, target domain) (*graph.Node, error) {
	return shallow.Guess(ctx, cpu.New(0), graph.Concat(0, source().features(), target.features()), source().oneHot())
}

func TestGuessesBeatTheSourcesAxesUnlessTheTargetLacksClasses(t *testing.T) {
	for _, present := range []int{classes, 3, 1} {
		d := target(present, 40)
		guesses, err := guess(t.Context(), d)
		if present < classes && guesses == nil && err == nil {
			continue
		} else if guesses == nil {
			t.Fatalf("%d classes: no guesses, and the error %v", present, err)
		}
		if alone, got := d.accuracy(d.points), d.accuracy(guesses.Data); got < max(0.97, alone+0.05) {
			t.Errorf("%d classes: %.2f are right, and %.2f without neighbours", present, got, alone)
		}
	}
}

func TestATargetThatGroupsBySomethingElseGetsNoGuesses(t *testing.T) {
	random, d := rand.New(rand.NewPCG(3, 0)), domain{}
	for range 2 * classes {
		background := make([]float64, width)
		for axis := range background {
			background[axis] = random.NormFloat64()
		}
		d.add(random, 0, 20, 0.1, func(axis int) float64 { return background[axis] })
	}
	if guesses, err := guess(t.Context(), d); guesses != nil || err != nil {
		t.Errorf("got guesses, or the error %v", err)
	}
}

func TestTinyAndIdenticalTargetsGetWholeLabelsOrNone(t *testing.T) {
	one := target(1, 1)
	for _, d := range []domain{one, target(2, 1), {slices.Repeat(one.points, 30), make([]int, 30)}} {
		guesses, err := guess(t.Context(), d)
		if err != nil || guesses != nil && slices.ContainsFunc(guesses.Data, func(p float32) bool { return p != 0 && p != 1 }) {
			t.Errorf("%d images: got %v, %v", len(d.labels), guesses, err)
		}
	}
}

func TestGuessingStopsWhenCancelledOrNotFinite(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	d := target(2, 10)
	if _, err := guess(ctx, d); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: got %v", err)
	}
	d.points[0] = float32(math.NaN())
	if _, err := guess(t.Context(), d); err == nil {
		t.Error("a NaN gave no error")
	}
}

// With features that say nothing, the bias alone must give the classes' shares.
func TestLogisticRegressionFindsThePriorOdds(t *testing.T) {
	labels := graph.Constant([]float32{1, 0, 1, 0, 1, 0, 0, 1}, 4, 2)
	_, bias, err := shallow.Logistic(t.Context(), cpu.New(0), graph.Constant(make([]float32, 4*3), 4, 3), labels)
	if err != nil || math.Abs(float64(bias[0]-bias[1])-math.Log(3)) > 1e-2 {
		t.Errorf("got %v, %v", bias, err)
	}
}
