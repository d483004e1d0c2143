package gwp

import (
	"context"

	"github.com/onnx-gwp/onnx-gwp/gwp/mask"
	"github.com/onnx-gwp/onnx-gwp/gwp/oneshot"
)

// oneShot prunes without training.
func (j *job) oneShot(ctx context.Context) error {
	pruner := &oneshot.Pruner{Model: j.model, Engine: j.Engine, Rule: j.rule(), Targets: j.targets}
	if j.eval != nil {
		if err := j.examineOnEval(ctx); err != nil {
			return err
		}
	}
	if j.needsExamples() || j.Target != "" && j.cannotRun == nil {
		if err := j.gatherExamples(ctx, pruner); err != nil {
			return err
		}
	}
	if err := j.measureStart(ctx, false); err != nil {
		return err
	}
	path, _ := j.paths()
	if j.Rate == 0 {
		return j.write(ctx, "dense", path)
	}
	if j.Target == "" && j.notImages == nil && j.needsExamples() {
		if err := pruner.Invert(ctx, j.Input.Format); err != nil {
			return err
		}
	}
	if err := pruner.MeasureGradients(ctx); err != nil {
		return err
	}
	j.shareOut(ctx, j.Scope == "global" || j.Scope == "auto" && j.Score == mask.GWP && j.Pattern.M == 0)
	if j.Repair == "none" {
		pruner.Cut()
	} else if err := pruner.Refit(ctx); err != nil {
		return err
	}
	return j.write(ctx, "sparse", path)
}

func (j *job) needsExamples() bool { return j.Repair != "none" || j.Score.Batches(1) > 0 }
