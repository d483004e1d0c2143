package gwp

import (
	"context"

	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// Prune writes a pruned copy of a model. With a Source it trains the model dense,
// sparse and dense again, and writes the last two. Without one it prunes in one
// shot and repairs the damage on the Target, or else on inputs that it generates.
func Prune(ctx context.Context, options Options) (_ *Result, err error) {
	defer graph.Catch(&err)
	j, err := newJob(ctx, options)
	if err != nil {
		return nil, err
	}
	defer j.releaseOutputs()
	if j.source != nil {
		err = j.train(ctx)
	} else {
		err = j.oneShot(ctx)
	}
	if err != nil {
		return nil, err
	}
	j.judge()
	if err := j.reporter.write(j.result); err != nil {
		return nil, err
	}
	return j.result, nil
}
