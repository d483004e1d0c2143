package gwp

import (
	"context"
	"errors"
	"fmt"

	"github.com/onnx-gwp/onnx-gwp/finetune"
	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
)

// checkMemory refuses a training run that cannot fit, and finds a batch that can.
func (j *job) checkMemory(context.Context) error {
	if j.source == nil {
		return nil
	}
	task := finetune.Task{Recipe: j.Recipe, Method: j.Method}
	refusal := finetune.Rehearse(&j.Classifier, task)
	for err := refusal; ; err = finetune.Rehearse(&j.Classifier, task) {
		shortage, isShort := errors.AsType[engine.MemoryError](err)
		switch {
		case !isShort && task.Batch == j.Batch:
			return err
		case !isShort:
			return fmt.Errorf("--batch %d does not fit: %w; --batch %d would fit", j.Batch, refusal, task.Batch)
		case task.Batch == minBatch:
			return fmt.Errorf("training does not fit, even with --batch %d: %w; try a smaller --size, or prune without --source", minBatch, err)
		}
		// Aiming low leaves room for whatever else has started by the next run.
		task.Batch = max(minBatch, int(0.85*float64(task.Batch)*float64(shortage.Available)/float64(shortage.Needed)))
	}
}
