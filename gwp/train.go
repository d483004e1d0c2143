package gwp

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/onnx-gwp/onnx-gwp/finetune"
	"github.com/onnx-gwp/onnx-gwp/finetune/adapt"
	"github.com/onnx-gwp/onnx-gwp/finetune/dataset"
	"github.com/onnx-gwp/onnx-gwp/progress"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// Scores come from the gradients of this many steps before the cut.
const scoredSteps = 24

// settleTraining fills in the settings whose defaults depend on the data and the model.
func (j *job) settleTraining(context.Context) error {
	if j.source == nil {
		return nil
	}
	if j.Method.Loss == nil {
		j.Method = adapt.Spread
	}
	if j.target == nil || !j.Method.UsesTarget() {
		j.Method, j.target = adapt.None, nil
	}
	if j.untrained {
		j.BackboneShare = 1
	}
	j.Augment = cmp.Or(j.Augment, dataset.DefaultAugmentation(j.Input.Format))
	return nil
}

// train runs Gradient Weight Pursuit.
func (j *job) train(ctx context.Context) error {
	return j.withTrainer(ctx, func(trainer *finetune.Trainer, feed *finetune.ImageFeed) error {
		trainer.Saver = j.keeper
		feed.Seek(finetune.StepsIn(j.keeper.resumed))
		if err := j.pursue(ctx, trainer); err != nil {
			return err
		}
		j.reporter.trained(trainer.Losses, trainer.Accuracies)
		return j.keeper.remove()
	})
}

// withTrainer settles the head and measures the starting model, and then calls use.
func (j *job) withTrainer(ctx context.Context, use func(*finetune.Trainer, *finetune.ImageFeed) error) error {
	classes, replaced, err := j.settleHead(ctx)
	if err != nil {
		return err
	}
	damaged, err := j.examineForTraining(ctx)
	if err != nil {
		return err
	}
	if err := j.sampleTarget(); err != nil {
		return err
	}
	if err := j.measureStart(ctx, replaced); err != nil {
		return err
	}

	task, target := finetune.Task{Recipe: j.Recipe, Method: j.Method, Classes: classes, Seed: j.Seed, Untrained: j.untrained}, j.target
	if j.Method.TargetStatistics {
		if task.Statistics, err = target.Unlabelled(); err != nil {
			return err
		}
	}
	if j.Method.SourceOnly {
		target = nil
	}
	feed, err := finetune.NewImageFeed(&j.Classifier, j.source, target, j.Augment, j.Batch, j.Seed)
	if err != nil {
		return err
	}
	defer func() { noteDamage(ctx, append(damaged, feed.Close()...)) }()
	task.Feed, task.Engine = feed, j.engines.fast
	trainer, err := finetune.NewTrainer(ctx, &j.Classifier, task)
	if err != nil {
		return err
	}
	feed.Mark()
	return use(trainer, feed)
}

// examineForTraining falls back on training images, and returns those of them that are damaged.
func (j *job) examineForTraining(ctx context.Context) (damaged []error, _ error) {
	if j.eval != nil {
		return nil, j.examineOnEval(ctx)
	}
	sample, damaged, err := j.source.SoundSample(512, j.Seed)
	if err != nil {
		return nil, err
	}
	return damaged, j.examineOnLabels(ctx, sample, fmt.Sprintf("%d of the training images; give --eval for a fair test", sample.Len()))
}

// pursue takes half the steps dense, a quarter sparse, and a quarter dense again.
func (j *job) pursue(ctx context.Context, trainer *finetune.Trainer) error {
	sparsePath, redensePath := j.paths()
	if j.Rate == 0 {
		whole := j.densePhase(0)
		whole.Until = j.Steps
		return j.trainAndWrite(ctx, trainer, whole, "dense", sparsePath)
	}
	dense := j.densePhase(j.Score.Batches(scoredSteps))
	if err := j.trainAndCut(ctx, trainer, dense); err != nil {
		return err
	}
	sparse := finetune.Phase{Name: "Training sparse", From: dense.Until, Until: j.Steps, RateFactor: 1}
	if !j.regrows() {
		return j.trainAndWrite(ctx, trainer, sparse, "sparse", sparsePath)
	}
	sparse.Until = j.Steps * 3 / 4
	if err := j.trainAndWrite(ctx, trainer, sparse, "sparse", sparsePath); err != nil {
		return err
	}
	for _, t := range j.targets {
		trainer.Mask(t.Weight, nil)
	}
	j.keeper.sparse = trainer.Variables().Clone()
	j.regrow()
	redense := finetune.Phase{Name: "Training dense again", From: sparse.Until, Until: j.Steps, RateFactor: 0.1}
	return j.trainAndWrite(ctx, trainer, redense, "redense", redensePath)
}

// densePhase sums the squared gradients of the layers to prune, in so many of its last steps.
func (j *job) densePhase(squaredSteps int) finetune.Phase {
	phase := finetune.Phase{Name: "Training dense", Until: j.Steps / 2, RateFactor: 1, SquaredSteps: squaredSteps, Tallies: map[*graph.Node]finetune.Tally{}}
	for _, t := range j.targets {
		if squaredSteps > 0 {
			evidence := func(gradient *graph.Node) *graph.Node { return j.rule().Evidence(t, gradient) }
			phase.Tallies[t.Weight] = finetune.Tally{Squares: j.rule().NewSquares(t), Of: evidence}
		}
	}
	return phase
}

func (j *job) trainAndWrite(ctx context.Context, trainer *finetune.Trainer, phase finetune.Phase, name, path string) error {
	j.reporter.enter(phase)
	if err := j.keeper.run(ctx, trainer, phase); err != nil {
		return err
	}
	if j.Rate == 0 {
		if err := j.checkLearning(trainer.Accuracies); err != nil {
			return err
		}
	}
	return trainer.Export(func() error { return j.write(ctx, name, path) })
}

func (j *job) trainAndCut(ctx context.Context, trainer *finetune.Trainer, phase finetune.Phase) error {
	j.reporter.enter(phase)
	if j.keeper.isPast(phase) {
		return nil
	}
	if err := j.keeper.run(ctx, trainer, phase); err != nil {
		return err
	}
	if err := j.checkLearning(trainer.Accuracies); err != nil {
		return err
	}
	for _, t := range j.targets {
		if squares := phase.Tallies[t.Weight].Squares; squares != nil {
			j.rule().Learn(t, squares)
		}
	}
	j.shareOut(ctx, j.Scope == "global")
	for _, t := range j.targets {
		trainer.Mask(t.Weight, t.Stored(j.rule().Mask(t, t.Canonical(t.Weight.Data), 1)))
		t.Squares = nil
	}
	return nil
}

// settleHead keeps the head if it knows the source's classes, and otherwise fits a new one.
func (j *job) settleHead(ctx context.Context) (classes finetune.Matching, replaced bool, err error) {
	reason := "as asked"
	if !j.replacesHead() {
		classes, err = j.Match(ctx, j.source, j.names)
		reason = "since the model's outputs are not those classes"
		if err != nil && (j.Head == "keep" || !errors.Is(err, finetune.ErrClasses)) {
			return nil, false, err
		}
	}
	if classes != nil && j.Head == "auto" && !j.untrained {
		accuracy, beats, err := j.BeatsChance(ctx, j.source, classes)
		if err != nil {
			return nil, false, err
		} else if !beats {
			classes, reason = nil, fmt.Sprintf("since the model's own is at chance on them (%.1f%%); if it should know them, check --classes and --preprocess", 100*accuracy)
		}
	}
	if classes != nil {
		if outputs, _ := j.Outputs(); j.names == nil {
			j.names = classes.Names(j.source, outputs)
		}
		return classes, false, nil
	}

	j.names = j.source.Classes()
	if j.eval != nil {
		if _, err := j.eval.MapTo(j.names); err != nil {
			return nil, false, fmt.Errorf("--eval has classes that --source lacks: %w", err)
		}
	}
	if j.drawsHead() {
		progress.Note(ctx, "Drawing a new head for the %d classes of %v, %s.", len(j.names), j.source, reason)
		return graph.Identity(len(j.names)), true, j.drawHead()
	}
	progress.Note(ctx, "Fitting a new head for the %d classes of %v, %s.", len(j.names), j.source, reason)
	var guessed *dataset.Set
	if j.Method.GuessesLabels && !j.untrained {
		guessed = j.target
	}
	return graph.Identity(len(j.names)), true, j.FitHead(ctx, j.source, guessed, j.Seed)
}

func noteDamage(ctx context.Context, damaged []error) {
	named := map[string]bool{}
	for _, err := range damaged {
		if !named[err.Error()] {
			progress.Note(ctx, "Skipped: %v", err)
		}
		named[err.Error()] = true
	}
	if len(named) > 0 {
		progress.Note(ctx, "Damaged images skipped: %d.", len(named))
	}
}
