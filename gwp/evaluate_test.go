//go:build full

package gwp_test

import (
	"encoding/json"
	"math"
	"os/exec"
	"testing"

	"github.com/onnx-gwp/onnx-gwp/gwp"
	"github.com/onnx-gwp/onnx-gwp/internal/testenv"
)

func TestBothEnginesScoreAsPythonDoes(t *testing.T) {
	model := testenv.Exported(t, "resnet18.tv_in1k")
	data, classes := testenv.SharedData(t, "imagenet-val"), testenv.SharedData(t, "imagenet-classes.txt")
	var want gwp.Accuracy
	python := exec.CommandContext(t.Context(), testenv.Python(t), "../bench/evaluate.py", model, data, classes, "--python-only")
	if err := json.Unmarshal(must(python.Output()), &want); err != nil {
		t.Fatal(err)
	}
	for _, engine := range []string{"ort", "native"} {
		got := must(gwp.Evaluate(t.Context(), gwp.EvalOptions{Models: []string{model}, Data: data, Classes: classes, Engine: engine})).Models[0]
		t.Logf("%s: %.2f, %.2f, %.2f; Python: %.2f, %.2f, %.2f", engine, got.Top1, got.Top5, got.PerClass, want.Top1, want.Top5, want.PerClass)
		if math.Abs(got.Top1-want.Top1) > 0.2 || math.Abs(got.Top5-want.Top5) > 0.2 || math.Abs(got.PerClass-want.PerClass) > 0.5 {
			t.Errorf("%s is too far from Python", engine)
		}
	}
}
