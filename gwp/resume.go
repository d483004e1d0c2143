package gwp

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/onnx-gwp/onnx-gwp/finetune"
	"github.com/onnx-gwp/onnx-gwp/finetune/checkpoint"
	"github.com/onnx-gwp/onnx-gwp/finetune/dataset"
	"github.com/onnx-gwp/onnx-gwp/progress"
)

const checkpointSuffix = ".checkpoint"

// A keeper holds the checkpoint of a training run. It is a [finetune.Saver].
type keeper struct {
	ctx      context.Context
	path     string
	settings map[string]string
	interval time.Duration
	last     time.Time

	// resumed is the state that an earlier run left, until the trainer has it.
	resumed checkpoint.Arrays
	// sparse is the variables at the end of the sparse phase, once that is over.
	// With them a resumed run writes both models, whatever became of the first.
	sparse checkpoint.Arrays
}

// openCheckpoint loads what an earlier run left, unless that run was another one.
func (j *job) openCheckpoint(ctx context.Context) (err error) {
	if j.source == nil {
		return nil
	}
	output, _ := j.paths()
	k := &keeper{ctx: ctx, path: output + checkpointSuffix, interval: j.CheckpointEvery, last: time.Now()}
	if _, err := os.Lstat(k.path); err == nil && !j.Resume {
		return fmt.Errorf("%s holds an unfinished run: continue it with --resume, or delete it to start afresh", k.path)
	}
	if k.settings, err = j.identity(); err != nil {
		return err
	}
	j.keeper = k
	earlier, err := checkpoint.Read(k.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if found, err := j.followCheckpoint(ctx, earlier.Settings); err != nil {
		return err
	} else if found != nil {
		return k.refuse(errors.New(strings.Join(found, "; ")))
	}
	k.resumed, k.sparse = earlier.Arrays, earlier.Arrays.In("sparse")
	progress.Note(ctx, "Resuming from %s, at step %d of %d.", k.path, finetune.StepsIn(k.resumed), j.Steps)
	return nil
}

func (k *keeper) refuse(cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("%s is from another run: %w; repeat that run's command, or delete the file to start afresh", k.path, cause)
}

// identity is all that shapes the weights, and so nothing about paths, --eval or the
// machine. Checkpoints store it: a setting added later must be absent at its default.
func (j *job) identity() (map[string]string, error) {
	model := sha256.New()
	for _, path := range j.model.Files() {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		_, err = io.Copy(model, file)
		if file.Close(); err != nil {
			return nil, err
		}
	}
	in := j.Input
	identity := map[string]string{
		"the model": fmt.Sprintf("digest %.6x", model.Sum(nil)), "--source": describeSet(j.source), "--head": j.Head,
		"--size":            fmt.Sprintf("%dx%d", in.Height, in.Width),
		"the preprocessing": fmt.Sprintf("scale %g, mean %g, std %g, BGR %t", in.Scale, in.Mean, in.Std, in.BGR),
		"the optimiser":     fmt.Sprintf("momentum %g, decay %g, backbone %g", j.Momentum, j.WeightDecay, j.BackboneShare),
	}
	for name, value := range j.settings() {
		identity["--"+name] = fmt.Sprint(value)
	}
	if j.names != nil {
		identity["--classes"] = fmt.Sprintf("digest %.6x", sha256.Sum256(fmt.Appendf(nil, "%q", j.names)))
	}
	if j.target != nil {
		target, err := j.target.Unlabelled()
		if err != nil {
			return nil, err
		}
		identity["--target"] = describeSet(target)
	}
	return identity, nil
}

func describeSet(set *dataset.Set) string {
	return fmt.Sprintf("%d images with digest %.6x", set.Len(), set.Digest())
}

func differences(before, now map[string]string) (found []string) {
	names := slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(now)))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if before[name] != now[name] {
			found = append(found, fmt.Sprintf("%s was %s, and is now %s", name, cmp.Or(before[name], "not given"), cmp.Or(now[name], "not given")))
		}
	}
	return found
}

func (k *keeper) Due() bool { return time.Since(k.last) >= k.interval }

// Save lets the run go on if it fails: the disk may have room again by the end.
func (k *keeper) Save(state checkpoint.Arrays) {
	state.Put("sparse", k.sparse)
	if err := (&checkpoint.Checkpoint{Settings: k.settings, Arrays: state}).Write(k.path); err != nil {
		progress.Note(k.ctx, "Cannot write the checkpoint %s: %v.", k.path, withoutPath(err))
	} else if k.ctx.Err() != nil {
		progress.Note(k.ctx, "Saved step %d in %s: add --resume to continue.", finetune.StepsIn(state), k.path)
	}
	k.last = time.Now()
}

// isPast reports whether the earlier run had begun the phase after this one.
func (k *keeper) isPast(phase finetune.Phase) bool { return finetune.StepsIn(k.resumed) > phase.Until }

// run brings the variables to the end of a phase, by whichever steps the earlier run
// had not taken. Of the phases that are past, it can do so only for the sparse one.
func (k *keeper) run(ctx context.Context, trainer *finetune.Trainer, phase finetune.Phase) error {
	if k.isPast(phase) {
		return k.refuse(trainer.Variables().Fill(k.sparse))
	}
	if k.resumed != nil {
		if err := trainer.Restore(k.resumed, phase); err != nil {
			return k.refuse(err)
		}
		k.resumed = nil
	}
	return trainer.Run(ctx, phase)
}

func (k *keeper) remove() error {
	if err := os.Remove(k.path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
