package gwp_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/onnx-gwp/onnx-gwp/finetune"
	"github.com/onnx-gwp/onnx-gwp/finetune/adapt"
	"github.com/onnx-gwp/onnx-gwp/gwp"
	"github.com/onnx-gwp/onnx-gwp/gwp/mask"
	"github.com/onnx-gwp/onnx-gwp/onnxio"
	"github.com/onnx-gwp/onnx-gwp/progress"
)

// storedRun is the run whose checkpoints lie in testdata/format1. Those files stand for
// the ones that users hold, so they are never made again.
func storedRun(t *testing.T) gwp.Options {
	o := forFile(t, "testdata/format1/model.onnx")
	o.Source, o.Target, o.Resume = "testdata/format1/images", "testdata/format1/images", true
	o.Rate, o.Score, o.Method, o.Head = 0.5, mask.GWP, adapt.MCC, "keep"
	o.Recipe = finetune.Recipe{Steps: 12, Batch: 3, LearningRate: 0.1, BackboneShare: 0.3, Momentum: 0.9, WeightDecay: 1e-3}
	return o
}

// notes collects what the user is told.
type notes struct{ strings.Builder }

func (n *notes) Note(text string)       { n.WriteString(text + "\n") }
func (*notes) Advance(string, int, int) {}

func TestCheckpointsOfFormat1StillResume(t *testing.T) {
	weights := func(r *gwp.Result) (all []float32) {
		for _, m := range r.Models[1:] {
			for _, l := range must(onnxio.Read(m.Path)).Layers() {
				all = append(all, l.Weight.Data...)
			}
		}
		return all
	}
	want := weights(prune(t, storedRun(t)))
	for phase, step := range map[string]string{"dense": "2", "sparse": "8", "redense": "11"} {
		o, told := storedRun(t), &notes{}
		must(0, os.WriteFile(o.Output+".checkpoint", must(os.ReadFile(filepath.Join("testdata/format1", phase+".checkpoint"))), 0o644))
		result, err := gwp.Prune(progress.With(t.Context(), told), o)
		if err != nil || !strings.Contains(told.String(), "at step "+step+" of 12") {
			t.Fatalf("%s: got %v and the notes %q", phase, err, told)
		}
		// Processors differ in their rounding.
		if diff := cmp.Diff(want, weights(result), cmpopts.EquateApprox(0, 1e-3)); diff != "" {
			t.Errorf("%s: %s", phase, diff)
		}
	}
}

// Up to 0.3, a run without those flags stored --method mi and --lr 0.01 at any batch.
func TestACheckpointFromEarlierDefaultsResumesUnderThem(t *testing.T) {
	now := adapting(t, 8)
	now.Batch, now.Head, now.Eval, now.Resume = 4, "new", "", true
	then := now
	then.Method, then.LearningRate, then.CheckpointEvery = adapt.MI, 0.01, 0
	prune(t, then)
	want := must(os.ReadFile(then.Output))

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := gwp.Prune(progress.With(ctx, stopper{"Training sparse", cancel}), then); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	named := now
	named.Method = adapt.Spread
	if _, err := gwp.Prune(t.Context(), named); err == nil || !strings.Contains(err.Error(), "--method was mi") || strings.Contains(err.Error(), "--lr") {
		t.Errorf("with another method by name: got %v", err)
	}
	if prune(t, now); !bytes.Equal(want, must(os.ReadFile(now.Output))) {
		t.Error("the resumed run wrote another model")
	}
}

// A stopper cancels a run once it reaches a stage.
type stopper struct {
	stage  string
	cancel func()
}

func (stopper) Note(string) {}

func (s stopper) Advance(stage string, _, _ int) {
	if stage == s.stage {
		s.cancel()
	}
}
