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

	"github.com/onnx-gwp/onnx-gwp/finetune/adapt"
	"github.com/onnx-gwp/onnx-gwp/gwp"
	"github.com/onnx-gwp/onnx-gwp/progress"
)

// stopAfter cancels the work once a stage has done so many units.
type stopAfter struct {
	stage  string
	done   int
	cancel func()
}

func (stopAfter) Note(string) {}

func (s stopAfter) Advance(stage string, done, _ int) {
	if stage == s.stage && done == s.done {
		s.cancel()
	}
}

func interrupt(t *testing.T, o gwp.Options, stage string, done int) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := gwp.Prune(progress.With(ctx, stopAfter{stage, done, cancel}), o); !errors.Is(err, context.Canceled) {
		t.Fatalf("stopping at %s %d gave %v", stage, done, err)
	}
}

func TestAResumedRunGivesTheSameBytesAndResult(t *testing.T) {
	for name, change := range map[string]func(*gwp.Options){
		"defaults":                   func(*gwp.Options) {},
		"discriminator and new head": func(o *gwp.Options) { o.Method, o.Head, o.Scope = adapt.DANN, "new", "global" },
		"channels":                   func(o *gwp.Options) { o.Pattern.Channel = true },
	} {
		t.Run(name, func(t *testing.T) {
			o := adapting(t, 12)
			o.Batch, o.Resume, o.Eval = 8, true, "cluttered-test"
			change(&o)
			want := prune(t, o)
			files := map[string][]byte{}
			for _, m := range want.Models[1:] {
				files[m.Path] = must(os.ReadFile(m.Path))
			}
			// One run is stopped inside and at the end of each phase, on various numbers of threads.
			for i, stop := range []stopAfter{
				{stage: "Training dense", done: 2}, {stage: "Training sparse"}, {stage: "Training sparse", done: 1},
				{stage: "Measuring sparse"}, {stage: "Training dense again", done: 1}, {stage: "Measuring redense"},
			} {
				o.Threads = 1 + i%3
				interrupt(t, o, stop.stage, stop.done)
			}
			for path := range files {
				must(0, os.Remove(path))
			}
			if diff := cmp.Diff(want, prune(t, o)); diff != "" {
				t.Error(diff)
			}
			for path, data := range files {
				if !bytes.Equal(must(os.ReadFile(path)), data) {
					t.Errorf("%s differs", path)
				}
			}
			if left := must(os.ReadDir(filepath.Dir(o.Output))); len(left) != len(files) {
				t.Errorf("the folder has %v", left)
			}
		})
	}
}

func TestTheCheckpointOfAnotherRunIsRefusedAndKept(t *testing.T) {
	first := adapting(t, 8)
	first.Resume = true
	interrupt(t, first, "Training dense", 1)
	saved := must(os.ReadFile(first.Output + ".checkpoint"))
	for want, change := range map[string]func(*gwp.Options){
		"continue it with --resume":      func(o *gwp.Options) { o.Resume = false },
		"--rate was 0.5, and is now 0.6": func(o *gwp.Options) { o.Rate = 0.6 },
		"--steps was 8, and is now 9":    func(o *gwp.Options) { o.Steps = 9 },
		"--exclude was not given":        func(o *gwp.Options) { o.Exclude = []string{"down*"} },
		"--source was 1000 images":       func(o *gwp.Options) { o.Source = "cluttered" },
		"and is now 500 images":          func(o *gwp.Options) { o.Target = "cluttered-test" },
		"the preprocessing was":          func(o *gwp.Options) { o.Preprocess = "unit" },
		"the model was digest":           func(o *gwp.Options) { o.Model = forBytes(t, append(must(os.ReadFile(o.Model)), "\x32\x01x"...)).Model },
	} {
		o := first
		change(&o)
		if _, err := gwp.Prune(t.Context(), o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if !bytes.Equal(saved, must(os.ReadFile(first.Output+".checkpoint"))) {
		t.Error("the checkpoint changed")
	}
}
