package gwp

import (
	"context"
	"fmt"
	"slices"

	"github.com/onnx-gwp/onnx-gwp/gwp/mask"
	"github.com/onnx-gwp/onnx-gwp/onnxio"
	"github.com/onnx-gwp/onnx-gwp/progress"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// chooseChannels takes the place of chooseLayers for --pattern channel.
func (j *job) chooseChannels() error {
	chosen, err := filterLayers(distinctLayers(j.model), j.Include, j.Exclude)
	if err != nil {
		return err
	}
	shapes, err := j.inputShapes()
	if err != nil {
		return err
	}
	coupling, err := j.model.Couple(shapes...)
	if err != nil {
		return fmt.Errorf("%w; --pattern channel needs every operator", err)
	}
	j.channels = mask.NewChannels(coupling,
		func(l *onnxio.Layer) bool {
			return slices.Contains(chosen, l) && (l.Kind == "Conv" || !j.OnlyConvolutions)
		},
		func(l *onnxio.Layer) bool { return matches(l, j.Exclude...) })
	if j.targets = j.channels.Targets; j.targets == nil {
		return fmt.Errorf("no filters of %s can be removed: its layers have 8 or fewer, are left out, or feed its outputs or operators that mix channels", j.Options.Model)
	}
	// A trial shows now, and not after training, if the file spells out a width where it was not seen.
	trial, _ := j.channels.Choose(mask.Rule{Score: mask.Random}, j.Rate, true)
	if _, err := coupling.Without(trial); err != nil {
		return fmt.Errorf("filters cannot be removed from %w", err)
	}
	return nil
}

func (j *job) inputShapes() (shapes []graph.Shape, err error) {
	switch {
	case j.notImages == nil:
		return shapesForOne(j.model, &j.Input), nil
	case j.Target == "":
		return shapesForOne(j.model, nil), nil
	}
	examples, _, err := j.readTensors()
	for _, x := range examples {
		shapes = append(shapes, graph.Shape(x.Shape).With(0, j.examBatchSize()))
	}
	return shapes, err
}

// shareOut settles how much each layer loses, once the scores are in.
func (j *job) shareOut(ctx context.Context, globally bool) {
	if j.channels == nil {
		if globally {
			j.rule().ShareOut(j.targets, j.Rate)
		}
	} else if _, reached := j.channels.Choose(j.rule(), j.Rate, globally); reached < j.Rate-0.05 {
		progress.Note(ctx, "Only %.0f%% of the weights can go, as each layer keeps a multiple of 8 filters.", 100*reached)
	}
}

// narrowed is the model to write. That of the sparse phase is without its removed channels.
func (j *job) narrowed(phase string) (*onnxio.Model, error) {
	if j.channels == nil || phase != "sparse" {
		return j.model, nil
	}
	return j.channels.Without(j.channels.Sweep())
}
