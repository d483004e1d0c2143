//go:build full

package finetune_test

import (
	"math"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"codeberg.org/sbinet/npyio/npz"
	"gonum.org/v1/gonum/stat"

	"github.com/onnx-gwp/onnx-gwp/finetune"
	"github.com/onnx-gwp/onnx-gwp/finetune/adapt"
	"github.com/onnx-gwp/onnx-gwp/internal/testenv"
	"github.com/onnx-gwp/onnx-gwp/onnxio"
	"github.com/onnx-gwp/onnx-gwp/runtime/cpu"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// PyTorch computes in float64.
func TestResNetGradientsAgreeWithPyTorch(t *testing.T) {
	const name = "resnet18.tv_in1k"
	path := filepath.Join(t.TempDir(), "want.npz")
	if report, err := exec.CommandContext(t.Context(), testenv.Python(t), "testdata/gradients.py", name, path).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, report)
	}
	archive := must(npz.Open(path))
	defer archive.Close()
	read := func(key string) (values []float32) {
		must(0, archive.Read(key+".npy", &values))
		return values
	}

	// The exporter shared some equal biases, whose copies are named after their readers.
	inPyTorch := func(name string) string {
		return regexp.MustCompile(`^.*BatchNormalization\.`).ReplaceAllString(name, "")
	}
	relativeError := func(name string, got []float32) float64 {
		difference, norm := 0.0, 0.0
		for i, want := range read(inPyTorch(name)) {
			difference, norm = math.Hypot(difference, float64(got[i]-want)), math.Hypot(norm, float64(want))
		}
		return difference / norm
	}
	model := testenv.Exported(t, name, "--legacy", "--keep-batchnorm")

	t.Run("fp32", func(t *testing.T) {
		gradients, worst := gradientsOf(t, model, cpu.New(0), read("images")), 0.0
		if want := len(archive.Keys()) / 2; len(gradients) != want {
			t.Errorf("%d parameters, but PyTorch has %d", len(gradients), want)
		}
		for name, gradient := range gradients {
			e := relativeError(name, gradient)
			if worst = max(worst, e); !(e < 1e-2) {
				t.Errorf("%s: relative error %g", name, e)
			}
		}
		t.Logf("the largest relative error is %.2g", worst)
	})
	t.Run("bf16", func(t *testing.T) {
		e := cpu.New(0)
		if e.BF16 = true; e.Check() != nil {
			t.Skip(e.Check())
		}
		var ours, theirs []float64
		for name, gradient := range gradientsOf(t, model, e, read("images")) {
			ours, theirs = append(ours, relativeError(name, gradient)), append(theirs, relativeError(name, read("autocast."+inPyTorch(name))))
		}
		if t.Logf("the mean relative error is %.2g, and autocast's %.2g", stat.Mean(ours, nil), stat.Mean(theirs, nil)); !(stat.Mean(ours, nil) < stat.Mean(theirs, nil)) {
			t.Fail()
		}
	})
}

// gradientsOf takes one plain step at a rate of 1, which moves each parameter by its gradient.
func gradientsOf(t *testing.T, path string, e *cpu.Engine, images []float32) map[string][]float32 {
	c := classifier(must(onnxio.Read(path)))
	before := map[*graph.Node][]float32{}
	for _, v := range graph.Variables(must(c.Model.Lower(c.Input.Shape(1))).Outputs...) {
		if v.Role == graph.Parameter {
			before[v] = slices.Clone(v.Data)
		}
	}
	trainer := must(finetune.NewTrainer(t.Context(), c, finetune.Task{
		Recipe: finetune.Recipe{Steps: 1, Batch: 8, LearningRate: 1, BackboneShare: 1}, Engine: e,
		Method: adapt.None, Feed: fixedFeed{images, graph.Identity(8)}, Classes: graph.Identity(1000),
	}))
	must(0, trainer.Run(t.Context(), finetune.Phase{Until: 1, RateFactor: 1}))
	gradients := map[string][]float32{}
	for v, old := range before {
		for i := range old {
			old[i] -= v.Data[i]
		}
		gradients[v.Name] = old
	}
	return gradients
}
