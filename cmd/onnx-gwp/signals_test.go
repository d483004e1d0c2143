//go:build unix

package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/onnx-gwp/onnx-gwp/finetune"
	"github.com/onnx-gwp/onnx-gwp/finetune/checkpoint"
)

const longRun = "prune digits.onnx --source source --target target --steps 40 --batch 4 --resume -o out.onnx"

func withTwoDomains(t *testing.T) folder {
	f := newFolder(t)
	f.writeDigits("plain", 30, "source/%d/%d.png")
	f.writeDigits("cluttered", 30, "target/%d-%d.png")
	return f
}

func (f folder) savedStep() int {
	saved, err := checkpoint.Read(f.path("out.onnx.checkpoint"))
	if os.IsNotExist(err) {
		return 0
	}
	return finetune.StepsIn(must(saved, err).Arrays)
}

// pauseAfter starts the long run, and leaves it paused soon after it has saved that step.
// It runs only in short bursts, so that a slow test cannot miss the moment.
func (f folder) pauseAfter(step int, flags string) *process {
	p := f.start(longRun + flags)
	for deadline := time.Now().Add(time.Minute); ; {
		must(0, p.Process.Signal(syscall.SIGSTOP))
		if f.savedStep() >= step {
			return p
		} else if time.Now().After(deadline) {
			f.Fatalf("step %d never came", step)
		}
		must(0, p.Process.Signal(syscall.SIGCONT))
		time.Sleep(time.Millisecond)
	}
}

func (f folder) expectSameAs(unbroken folder) {
	f.Helper()
	if !slices.Equal(f.entries(), unbroken.entries()) {
		f.Fatalf("the folder has %v, want %v", f.entries(), unbroken.entries())
	}
	for _, name := range []string{"out.onnx", "out.redense.onnx"} {
		if !bytes.Equal(f.read(name), unbroken.read(name)) {
			f.Errorf("%s differs from that of an unbroken run", name)
		}
	}
}

func TestAStoppedRunResumesToTheSameBytes(t *testing.T) {
	unbroken := withTwoDomains(t)
	began := time.Now()
	unbroken.succeeds(longRun)
	duration := time.Since(began)
	if want := []string{"digits.onnx", "out.onnx", "out.redense.onnx", "source", "target"}; !slices.Equal(unbroken.entries(), want) {
		t.Fatalf("a finished run left %v", unbroken.entries())
	}

	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGINT, syscall.SIGTERM} {
		t.Run(signal.String()+" in each phase", func(t *testing.T) {
			f := withTwoDomains(t)
			for _, phase := range []struct{ first, last int }{{1, 20}, {21, 30}, {31, 40}} {
				p := f.pauseAfter(phase.first, " --checkpoint-every 0s")
				must(0, p.Process.Signal(signal))
				_ = p.Process.Signal(syscall.SIGCONT) // A killed process is gone already.
				if status := p.status(); signal != syscall.SIGKILL && status != interrupted {
					t.Errorf("exit status %d: %s", status, &p.stderr)
				}
				if step := f.savedStep(); step < phase.first || step > phase.last {
					t.Fatalf("stopped at step %d, outside %v", step, phase)
				}
			}
			step := f.savedStep()
			f.expect(&f.succeeds(longRun+" --threads 1").stderr, fmt.Sprintf("Resuming from out.onnx.checkpoint, at step %d of 40", step))
			f.expectSameAs(unbroken)
		})
	}

	t.Run("killed at any moment", func(t *testing.T) {
		f, random := withTwoDomains(t), rand.New(rand.NewPCG(0, 0))
		for range 10 {
			p := f.start(longRun + " --checkpoint-every 0s")
			time.Sleep(time.Duration(random.Float64() * float64(duration) / 2))
			_ = p.Process.Kill() // It may have finished.
			if status := p.status(); status > 0 {
				t.Fatalf("exit status %d: %s", status, &p.stderr)
			}
		}
		f.succeeds(longRun)
		f.expectSameAs(unbroken)
	})

	t.Run("a second run is turned away", func(t *testing.T) {
		f := withTwoDomains(t)
		first := f.pauseAfter(20, "") // where the first phase ends
		f.refuses("cannot write out.onnx: another run is writing it", longRun)
		f.refuses("cannot write out.redense.onnx: another run is writing it", "prune digits.onnx -o out.redense.onnx")
		must(0, first.Process.Signal(syscall.SIGCONT))
		if status := first.status(); status != 0 {
			t.Fatalf("exit status %d: %s", status, &first.stderr)
		}
		f.expectSameAs(unbroken)
	})
}

func TestAnUnfinishedRunIsNeverLostByMistake(t *testing.T) {
	f := withTwoDomains(t)
	p := f.pauseAfter(20, "")
	must(0, p.Process.Signal(syscall.SIGTERM))
	must(0, p.Process.Signal(syscall.SIGCONT))
	if status := p.status(); status != interrupted {
		t.Fatalf("exit status %d: %s", status, &p.stderr)
	}
	saved := f.read("out.onnx.checkpoint")

	f.refuses("out.onnx.checkpoint holds an unfinished run: continue it with --resume", longRun+" --resume=false")
	f.refuses("--lr was 0.00125, and is now 0.02; --seed was 0, and is now 1", longRun+" --seed 1 --lr 0.02")
	f.write("source/0/0.png", digit("plain", 990))
	f.refuses("--source was 30 images with digest", longRun)
	f.write("source/0/0.png", digit("plain", 0))
	f.succeeds("prune digits.onnx --score magnitude --repair none --target target -o other.onnx")
	f.write("digits.onnx", f.read("other.onnx"))
	f.refuses("the model was digest", longRun)
	if !bytes.Equal(saved, f.read("out.onnx.checkpoint")) {
		t.Error("the checkpoint changed")
	}

	f.write("out.onnx.checkpoint", saved[:len(saved)/2])
	f.refuses("out.onnx.checkpoint is damaged .*: delete it", longRun)
}
