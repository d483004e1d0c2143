package gwp_test

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/onnx-gwp/onnx-gwp/finetune/adapt"
	"github.com/onnx-gwp/onnx-gwp/gwp"
	"github.com/onnx-gwp/onnx-gwp/gwp/mask"
	"github.com/onnx-gwp/onnx-gwp/progress"
)

// stepCounter counts the steps of training.
type stepCounter struct{ steps int }

func (*stepCounter) Note(string) {}

func (c *stepCounter) Advance(stage string, done, _ int) {
	if strings.HasPrefix(stage, "Training") && done > 0 {
		c.steps++
	}
}

func TestAComparisonSharesItsDensePhaseAndMatchesSingleRuns(t *testing.T) {
	o := adapting(t, 8)
	o.Batch, o.Method, o.Dropout = 8, adapt.TSA, 0.2
	grid := gwp.Grid{
		Methods: []gwp.Options{o}, Scores: []mask.Score{mask.GWPBatch, mask.GWP}, Regrows: []string{"none", "normal"},
		Seeds: []uint64{5}, Folder: t.TempDir(),
	}
	counter := &stepCounter{}
	ctx := progress.With(t.Context(), counter)
	got := must(gwp.Compare(ctx, grid))
	if counter.steps != 4+5*4 || len(got.Rows) != 7 {
		t.Errorf("%d steps gave %d rows", counter.steps, len(got.Rows))
	}
	for _, row := range []gwp.Row{got.Rows[0], got.Rows[1], got.Rows[6]} {
		single := o
		if single.Seed, single.Rate = 5, row.Rate; row.Rate > 0 {
			single.Score, single.Regrow = row.Score, row.Regrow
		}
		models := prune(t, single).Models
		if want := models[len(models)-1]; want.Name != row.Model || *want.Top1 != row.Top1.Mean {
			t.Errorf("%+v has %g, and a run of its own %g", row, row.Top1.Mean, *want.Top1)
		}
	}

	counter.steps = 0
	if diff := cmp.Diff(got, must(gwp.Compare(ctx, grid))); diff != "" || counter.steps > 0 {
		t.Errorf("a second call took %d steps: %s", counter.steps, diff)
	}
}

// The folder is from the first release that had comparisons, with figures that are easy to check.
func TestOutcomesOfFormatOneAreFoundAndSummedUp(t *testing.T) {
	o := gwp.Defaults("testdata/format1/model.onnx")
	o.Source, o.Eval, o.Steps, o.Batch, o.Regrow = "testdata/format1/images", "testdata/format1/images", 4, 2, "none"
	folder := t.TempDir()
	must(0, os.CopyFS(folder, os.DirFS("testdata/format1/outcomes")))
	rows := must(gwp.Compare(t.Context(), gwp.Grid{Methods: []gwp.Options{o}, Seeds: []uint64{0, 1, 2}, Folder: folder})).Rows
	// The controls scored 70, 80 and 90. Pruning gave 71 and 83, and diverged once.
	control, pruned := rows[0], rows[1]
	got := []float64{control.Top1.Mean, *control.Top1.Margin, pruned.Top1.Mean, pruned.Gain.Mean, *pruned.Gain.Margin, float64(pruned.Diverged)}
	want := []float64{80, 4.3027 * 10 / math.Sqrt(3), 77, 2, 12.7062, 1} // by a table of Student's t
	if !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-3 }) {
		t.Errorf("got %v, want %v", got, want)
	}
	if files := must(filepath.Glob(filepath.Join(folder, "*"))); len(files) != 6 {
		t.Errorf("runs were made again: %v", files)
	}
}

func TestPresentOutcomesAreNotTakenForThoseOfEarlierDefaults(t *testing.T) {
	o := gwp.Defaults("testdata/format1/model.onnx")
	o.Source, o.Eval, o.Steps, o.Batch = "testdata/format1/images", "testdata/format1/images", 4, 2
	folder := t.TempDir()
	for _, o.LearningRate = range []float64{0.01, 0} {
		must(gwp.Compare(t.Context(), gwp.Grid{Methods: []gwp.Options{o}, Seeds: []uint64{0}, Folder: folder}))
	}
	if files := must(filepath.Glob(filepath.Join(folder, "*"))); len(files) != 4 {
		t.Errorf("want a control and a run at each rate, got %v", files)
	}
}
