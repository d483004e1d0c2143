package gwp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/onnx-gwp/onnx-gwp/finetune"
	"github.com/onnx-gwp/onnx-gwp/finetune/checkpoint"
	"github.com/onnx-gwp/onnx-gwp/gwp/mask"
	"github.com/onnx-gwp/onnx-gwp/progress"
)

// A trunk is a method's dense phase, which each of the variants branches from.
type trunk struct {
	options  Options
	variants []Variant
	folder   string
	identity map[string]string
}

func newTrunk(ctx context.Context, o Options, variants []Variant, folder string) (*trunk, error) {
	o.Report = ""
	for _, v := range variants[1:] {
		if err := new(o.with(v)).check(); err != nil {
			return nil, err
		}
	}
	j, err := newSilentJob(ctx, o)
	if err != nil {
		return nil, err
	}
	t := &trunk{options: o, variants: variants, folder: folder}
	if t.identity, err = j.identity(); err != nil {
		return nil, err
	}
	t.identity["--eval"] = describeSet(j.eval)
	return t, nil
}

func (o Options) with(v Variant) Options {
	o.Score, o.Rate, o.Regrow = cmp.Or(v.Score, o.Score), v.Rate, cmp.Or(v.Regrow, o.Regrow)
	return o
}

// run names one run of the trunk's.
func (t *trunk) run(v Variant, seed uint64) run {
	settings := maps.Clone(t.identity)
	settings["--seed"], settings["--rate"] = fmt.Sprint(seed), fmt.Sprint(v.Rate)
	settings["--score"], settings["--regrow"] = string(v.Score), v.Regrow
	return run{t.folder, settings}
}

// grow makes the runs of one seed that are not done yet.
func (t *trunk) grow(ctx context.Context, seed uint64) error {
	var wanted []Variant
	for _, v := range t.variants {
		if done, err := t.run(v, seed).load(); err != nil {
			return err
		} else if done == nil {
			wanted = append(wanted, v)
		}
	}
	if wanted == nil {
		return nil
	}
	o := t.options
	o.Seed = seed
	progress.Note(ctx, "%s with seed %d: %d runs.", t.identity["--method"], seed, len(wanted))
	j, err := newSilentJob(ctx, o)
	if err != nil {
		return err
	}
	return j.withTrainer(ctx, func(trainer *finetune.Trainer, feed *finetune.ImageFeed) error {
		fork, failure := j.trainToFork(ctx, trainer)
		start := j.result.Models[:1:1]
		for _, v := range wanted {
			err := failure
			if j.result.Models = start; err == nil {
				feed.Seek(j.Steps / 2)
				err = j.branch(ctx, trainer, fork, v)
			}
			if err != nil && !errors.Is(err, finetune.ErrDiverged) {
				return err
			}
			if err := t.run(v, seed).save(j.result.Models, err); err != nil {
				return err
			}
		}
		return nil
	})
}

// A fork is the state at the cut, with the squared gradients of its last step and of the last several.
type fork struct{ state, last, several checkpoint.Arrays }

// trainToFork sums the last step's squares apart, so that one dense phase serves every score.
func (j *job) trainToFork(ctx context.Context, trainer *finetune.Trainer) (f fork, _ error) {
	squares := func(until, steps int) (checkpoint.Arrays, error) {
		phase := j.densePhase(steps)
		phase.Until = until
		err := trainer.Run(ctx, phase)
		f.state = trainer.State(phase).Clone()
		return f.state.In("squares"), err
	}
	var err error
	if f.several, err = squares(j.Steps/2-1, scoredSteps-1); err != nil {
		return f, err
	}
	if f.last, err = squares(j.Steps/2, 1); err != nil {
		return f, err
	}
	for name, last := range f.last {
		for i, square := range last {
			f.several[name][i] += square
		}
	}
	return f, nil
}

// branch goes on from the fork, as a run that is resumed there does.
func (j *job) branch(ctx context.Context, trainer *finetune.Trainer, f fork, v Variant) error {
	j.Options = j.with(v)
	for _, t := range j.targets {
		*t = mask.Target{Layer: t.Layer, Rate: v.Rate}
	}
	j.keeper = &keeper{resumed: maps.Clone(f.state)}
	if j.keeper.resumed.Put("squares", f.several); j.Score.Batches(scoredSteps) == 1 {
		j.keeper.resumed.Put("squares", f.last)
	}
	return j.pursue(ctx, trainer)
}
