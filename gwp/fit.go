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
	rehearse := func(batch int) error {
		task := finetune.Task{Recipe: j.Recipe, Method: j.Method, Engine: j.engines.fast}
		task.Batch = batch
		return finetune.Rehearse(&j.Classifier, task)
	}
	refusal := rehearse(j.Batch)
	if refusal == nil {
		return nil
	}
	switch err := rehearse(minBatch); {
	case errors.As(err, new(engine.MemoryError)):
		return fmt.Errorf("training does not fit, even with --batch %d: %w; try a smaller --size, or prune without --source", minBatch, err)
	case err != nil:
		return refusal
	}
	batch := j.Batch
	for err := refusal; err != nil && batch > minBatch; err = rehearse(batch) {
		share := 0.5 // where a tensor is over its limit
		if shortage, ok := errors.AsType[engine.MemoryError](err); ok {
			// Aiming low leaves room for whatever else has started by the next run.
			share = 0.85 * float64(shortage.Available) / float64(shortage.Needed)
		}
		batch = max(minBatch, int(share*float64(batch)))
	}
	return fmt.Errorf("--batch %d does not fit: %w; --batch %d would fit", j.Batch, refusal, batch)
}
