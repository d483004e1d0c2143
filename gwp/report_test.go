package gwp

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/onnx-gwp/onnx-gwp/finetune"
	"github.com/onnx-gwp/onnx-gwp/finetune/dataset"
	"github.com/onnx-gwp/onnx-gwp/finetune/initializer"
	"github.com/onnx-gwp/onnx-gwp/fixtures"
)

func digitsJob(t *testing.T) *job {
	o := Defaults("../fixtures/digits.onnx")
	o.Files, o.Source, o.Eval, o.Steps, o.Output = fixtures.Digits(), "plain", "cluttered-test", 8, filepath.Join(t.TempDir(), "out.onnx")
	j, err := newJob(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(j.releaseOutputs)
	if err := j.examineOnEval(t.Context()); err != nil {
		t.Fatal(err)
	}
	return j
}

// perfectFeatures give each class a place of its own, which is the same in every domain.
func perfectFeatures(_ context.Context, _ string, images *dataset.Set) (rows []float32, _ error) {
	for _, label := range images.Labels() {
		rows = append(rows, float32(label%2), float32(label/2))
	}
	return rows, nil
}

func TestTheReporterGathersARun(t *testing.T) {
	j, path := digitsJob(t), filepath.Join(t.TempDir(), "report.html")
	r, err := newReporter(j, path, nil, perfectFeatures)
	if err != nil {
		t.Fatal(err)
	}
	f := r.observe(t.Context(), "start", slices.Repeat([]int{3}, j.eval.Len()))
	if math.Abs(f.Silhouette-1) > 1e-3 || f.PlaneSilhouette < 0.8 || math.Abs(*f.ADistance) > 0.4 {
		t.Errorf("silhouettes of %g and %g, and an A-distance of %g", f.Silhouette, f.PlaneSilhouette, *f.ADistance)
	}

	// With half of them zero, equal weights lie at √2 times the root mean square.
	for _, target := range j.targets {
		initializer.Distribution{Mean: 3}.Fill(target.Weight.Data, nil)
		for i := 0; i < target.Weight.Size(); i += 2 {
			target.Weight.Data[i] = 0
		}
	}
	r.probe.features = func(context.Context, string, *dataset.Set) ([]float32, error) {
		return nil, errors.New("a damaged image")
	}
	r.enter(finetune.Phase{Name: "sparse", Until: 2})
	r.trained([]float32{2, 1}, []float32{10, 20})
	r.observe(t.Context(), "sparse", j.eval.Labels())
	start, sparse := r.page.Models[0], r.page.Models[1]
	if start.ClassTop1[3] != 100 || floats.Sum(start.ClassTop1) != 100 || floats.Min(sparse.ClassTop1) != 100 {
		t.Errorf("accuracies by class of %v and %v", start.ClassTop1, sparse.ClassTop1)
	}
	if math.Abs(sparse.Histogram[40+14]-50) > 1e-9 || math.Abs(floats.Sum(sparse.Histogram)-50) > 1e-9 || sparse.Step != 2 {
		t.Errorf("at step %d, a histogram of %v", sparse.Step, sparse.Histogram)
	}

	if err := r.write(&Result{Models: []*Model{{Top1: new(10.0)}, {Top1: new(100.0), Zeros: 49}}}); err != nil {
		t.Fatal(err)
	}
	page, err := os.ReadFile(path)
	for _, want := range []string{"With 49% of its weights at zero, the model goes from 10.0% to 100.0%", "200 from the 500 images of cluttered-test", "not shown: a damaged image"} {
		if !strings.Contains(string(page), want) {
			t.Errorf("the page lacks %q; error: %v", want, err)
		}
	}
}

func TestAReportOverwritesNoModel(t *testing.T) {
	j := digitsJob(t)
	for path, want := range map[string]string{j.Options.Model: "never overwritten", j.Output: "where a model goes", t.TempDir(): "not a plain file"} {
		if _, err := newReporter(j, path, nil, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", path, err, want)
		}
	}
}
