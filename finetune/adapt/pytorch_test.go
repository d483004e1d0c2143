//go:build full

package adapt

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/onnx-gwp/onnx-gwp/internal/testenv"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

type tensor struct {
	Shape graph.Shape `json:"shape"`
	Data  []float32   `json:"data"`
}

type question struct {
	Method    string   `json:"method"`
	Labels    []int    `json:"labels"`
	Variables []tensor `json:"variables"` // features, head, bias, and the method's own as it made them
	Noises    []tensor `json:"noises"`
}

func TestLossesAndGradientsAgreeWithPyTorch(t *testing.T) {
	labels := []int{0, 1, 2, 3, 0, 1, 2, 0, 0, 1, 3, 2}
	var questions []question
	var got [][][]float32
	for _, m := range Methods {
		trial := newTrial(m, labels, 16, 5, normal(1))
		// Half of the source's rows are made right and the target's fainter, for a trust between 0 and 1.
		for row, label := range labels[:6] {
			copy(trial.features.Data[16*row:], trial.weights.Data[16*label:][:16])
		}
		for i := 16 * len(labels); i < trial.features.Size(); i++ {
			trial.features.Data[i] *= 0.7
		}
		variables := append([]*graph.Node{trial.features, trial.weights, trial.bias}, trial.Parameters...)
		q := question{Method: m.Name, Labels: labels, Noises: []tensor{}}
		for _, v := range variables {
			q.Variables = append(q.Variables, tensor{v.Shape, v.Data})
		}
		for _, n := range trial.Noises {
			q.Noises = append(q.Noises, tensor{n.Shape, trial.noise[n]})
		}
		results, err := trial.results(variables)
		if err != nil {
			t.Fatal(err)
		}
		questions, got = append(questions, q), append(got, results)
	}

	script := exec.CommandContext(t.Context(), testenv.Python(t), "testdata/losses.py")
	input, _ := json.Marshal(questions)
	script.Stdin, script.Stderr = bytes.NewReader(input), os.Stderr
	output, err := script.Output()
	var want [][][]float64
	if err != nil || json.Unmarshal(output, &want) != nil {
		t.Fatal(err)
	}
	for i, m := range Methods {
		worst := 0.0
		for k := range got[i] {
			// A gradient that is zero but for rounding is judged against the features'.
			size := max(1e-9, floats.Norm(want[i][k], 2), 1e-3*floats.Norm(want[i][1], 2))
			difference := slices.Clone(want[i][k])
			for j, x := range got[i][k] {
				difference[j] -= float64(x)
			}
			worst = max(worst, floats.Norm(difference, 2)/size)
		}
		if t.Logf("%s: %.0e", m.Name, worst); !(worst < 2e-3) {
			t.Errorf("%s differs by %g", m.Name, worst)
		}
	}
}
