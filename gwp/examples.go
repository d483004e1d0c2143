package gwp

import (
	"context"
	"fmt"
	"slices"

	"github.com/onnx-gwp/onnx-gwp/finetune/dataset"
	"github.com/onnx-gwp/onnx-gwp/gwp/oneshot"
	"github.com/onnx-gwp/onnx-gwp/progress"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// The most examples that one-shot pruning uses, however many there are.
const (
	generatedExamples = 128
	realExamples      = 768
	heldOutExamples   = 200
	heldOutShare      = 5         // one in so many
	exampleFloats     = 128 << 20 // of all of them together
)

// gatherExamples gives the pruner its examples. Without labelled images to
// examine the models on, it sets others aside for that.
func (j *job) gatherExamples(ctx context.Context, p *oneshot.Pruner) error {
	var heldOut dataset.Tensors
	var about string
	var err error
	switch {
	case dataset.IsTensorFile(j.Target):
		j.result.Input = "the arrays of " + j.Target
		p.Examples, heldOut, err = j.readTensors()
		about = "inputs of " + j.Target
	case j.notImages != nil:
		j.result.Input = "random values; give real inputs with --target FILE.npz"
		all, err := randomTensors(j.model, 2*generatedExamples, j.Seed)
		if err != nil {
			return err
		}
		p.Examples, heldOut, about = all.Slice(0, all.Len()/2), all.Slice(all.Len()/2, all.Len()), "random inputs"
	case j.target != nil:
		p.Examples, heldOut, err = j.splitTarget(ctx)
		about = fmt.Sprint("images of ", j.target)
	default:
		generated := dataset.Generated(2*generatedExamples, j.Seed)
		if p.Examples, err = j.decode(ctx, generated.Slice(0, generatedExamples), generatedExamples); err == nil && j.exam == nil {
			heldOut, err = j.decode(ctx, generated.Slice(generatedExamples, generated.Len()), generatedExamples/2)
		}
		about = "generated images"
	}
	if err != nil || j.exam != nil {
		return err
	}
	if heldOut == nil {
		j.examineOn(p.Examples, fmt.Sprintf("%d %s, too few to set any aside", p.Examples.Len(), about))
	} else {
		j.examineOn(heldOut, fmt.Sprintf("%d %s that the pruning did not see", heldOut.Len(), about))
	}
	return nil
}

// heldOut is how many of so many examples are set aside.
func heldOut(count int) int { return min(heldOutExamples, count/heldOutShare) }

func (j *job) splitTarget(ctx context.Context) (examples, held dataset.Tensors, err error) {
	images, err := j.target.Unlabelled()
	if err != nil {
		return nil, nil, err
	}
	images, aside := images.Sample(images.Len(), j.Seed), heldOut(images.Len())
	if aside > 0 && j.exam == nil {
		if held, err = j.decode(ctx, images.Slice(0, aside), aside); err != nil {
			return nil, nil, err
		}
	}
	images = images.Slice(aside, images.Len())
	examples, err = j.decode(ctx, images, min(realExamples, max(generatedExamples, images.Len())))
	return examples, held, err
}

// decode draws about count examples. If the set has fewer, they are varied to make up the number.
func (j *job) decode(ctx context.Context, images *dataset.Set, count int) (dataset.Tensors, error) {
	augment, size := dataset.None, j.Input.Size()
	if count = max(1, min(count, exampleFloats/size)); count > images.Len() {
		augment = dataset.DefaultAugmentation(j.Input.Format)
	}
	batch := min(count, 8)
	count -= count % batch
	stream := dataset.NewStream(images, j.Input.Format, augment, batch, j.Seed)
	defer func() {
		stream.Close()
		noteDamage(ctx, stream.Damaged())
	}()
	pixels := make([]float32, count*size)
	return dataset.Tensors{{Shape: j.Input.Shape(count), Data: pixels}}, progress.Each(ctx, "Preparing images", count/batch, func(i int) error {
		_, err := stream.Next(pixels[i*batch*size:][:batch*size])
		return err
	})
}

func (j *job) readTensors() (examples, held dataset.Tensors, err error) {
	inputs := j.model.Inputs()
	names := make([]string, len(inputs))
	for i, input := range inputs {
		names[i] = input.Name
	}
	all, err := dataset.SampleTensors(j.Target, names, heldOutShare*heldOutExamples, exampleFloats, j.Seed)
	if err != nil {
		return nil, nil, err
	}
	for i, input := range inputs {
		fits := func(have, want int) bool { return want < 0 || have == want }
		if len(input.Dims) > 0 && !slices.EqualFunc(all[i].Shape[1:], input.Dims[1:], fits) {
			return nil, nil, fmt.Errorf("%s: the array for %q has examples of %v along its first axis, but the model takes %v",
				j.Target, input.Name, graph.Shape(all[i].Shape[1:]), graph.Shape(input.Dims[1:]))
		}
	}
	aside := heldOut(all.Len())
	if aside > 0 {
		held = all.Slice(0, aside)
	}
	return all.Slice(aside, min(all.Len(), aside+realExamples)), held, nil
}
