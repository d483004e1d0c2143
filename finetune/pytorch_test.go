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

	"github.com/onnx-gwp/onnx-gwp/finetune"
	"github.com/onnx-gwp/onnx-gwp/finetune/adapt"
	"github.com/onnx-gwp/onnx-gwp/internal/testenv"
	"github.com/onnx-gwp/onnx-gwp/onnxio"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// One plain step at a rate of 1 moves each parameter by its gradient. PyTorch computes in float64.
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

	c := classifier(must(onnxio.Read(testenv.Exported(t, name, "--legacy", "--keep-batchnorm"))))
	before := map[*graph.Node][]float32{}
	for _, v := range graph.Variables(must(c.Model.Lower(c.Input.Shape(1))).Outputs...) {
		if v.Role == graph.Parameter {
			before[v] = slices.Clone(v.Data)
		}
	}
	trainer := must(finetune.NewTrainer(t.Context(), c, finetune.Task{
		Recipe: finetune.Recipe{Steps: 1, Batch: 8, LearningRate: 1, BackboneShare: 1},
		Method: adapt.None, Feed: fixedFeed{read("images"), graph.Identity(8)}, Classes: graph.Identity(1000),
	}))
	must(0, trainer.Run(t.Context(), finetune.Phase{Until: 1, RateFactor: 1}))

	if len(before) != len(archive.Keys())-1 {
		t.Errorf("%d parameters, but PyTorch has %d", len(before), len(archive.Keys())-1)
	}
	worst := 0.0
	for v, old := range before {
		difference, norm := 0.0, 0.0
		// The exporter shared some equal biases, whose copies are named after their readers.
		name := regexp.MustCompile(`^.*BatchNormalization\.`).ReplaceAllString(v.Name, "")
		for i, want := range read(name) {
			difference, norm = math.Hypot(difference, float64(old[i]-v.Data[i]-want)), math.Hypot(norm, float64(want))
		}
		if worst = max(worst, difference/norm); !(difference < 1e-2*norm) {
			t.Errorf("%s: relative error %g", v.Name, difference/norm)
		}
	}
	t.Logf("the largest relative error is %.2g", worst)
}
