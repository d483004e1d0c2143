package oneshot

import (
	"context"
	"math"

	"github.com/onnx-gwp/onnx-gwp/finetune"
	"github.com/onnx-gwp/onnx-gwp/finetune/adapt"
	"github.com/onnx-gwp/onnx-gwp/finetune/dataset"
	"github.com/onnx-gwp/onnx-gwp/progress"
	"github.com/onnx-gwp/onnx-gwp/runtime/autodiff"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// Invert nudges generated images until a classifier sees a class in each. Shapes
// and noise alone leave most of its later features silent, so that nothing would
// speak for their weights. Other models' examples stay as they are.
func (p *Pruner) Invert(ctx context.Context, format dataset.Format) (err error) {
	defer graph.Catch(&err)
	n, err := p.lower()
	if err != nil {
		return err
	}
	logits := finetune.Logits(n)
	if logits == nil {
		return nil
	}
	v := newInversion(n.Inputs[0], logits, format)
	program, err := p.Engine.Compile(v.outputs...)
	if err != nil {
		return err
	}
	defer program.Close()

	batch, classes, random := logits.Shape[0], logits.Shape[1], p.random()
	order := random.Perm(classes)
	return progress.Each(ctx, "Shaping images", min(invertedExamples, p.Examples.Len())/batch, func(b int) error {
		images, wanted := p.Examples.Slice(b*batch, (b+1)*batch)[0].Data, program.Input(v.wanted)
		copy(program.Input(v.start), images)
		clear(wanted)
		for i := range batch {
			wanted[i*classes+order[(b*batch+i)%classes]] = 1
		}
		for _, state := range v.states {
			clear(state.Data)
		}
		for step := 1; step <= inversionSteps; step++ {
			for _, positions := range v.positions {
				// Shifting the image about keeps the change from being mere adversarial noise.
				length := positions.Size()
				shift := random.IntN(length/7+1) - length/14
				for i := range length {
					program.Input(positions)[i] = float32((i + length + shift) % length)
				}
			}
			program.Input(v.rate)[0] = float32(inversionRate * math.Sqrt(1-math.Pow(squareMemory, float64(step))) / (1 - math.Pow(gradientMemory, float64(step))))
			if err := program.Run(); err != nil {
				return err
			}
		}
		copy(images, program.Output(0))
		return program.Sync()
	})
}

const (
	// The other examples stay as they were drawn: they are variety that costs nothing.
	invertedExamples = 64
	inversionSteps   = 6
	inversionRate    = 0.018 // as a share of the range of pixel levels
	// Adam's two decay rates.
	gradientMemory, squareMemory = 0.5, 0.9
)

// An inversion is one step of Adam on a fine and a coarse change to a batch of images.
type inversion struct {
	start, wanted, rate *graph.Node    // inputs
	positions           [2]*graph.Node // inputs: the rows and columns that the model is shown
	states              []*graph.Node
	outputs             []*graph.Node // first the images after the step
}

func newInversion(input, logits *graph.Node, f dataset.Format) *inversion {
	batch := input.Shape[0]
	v := &inversion{
		start: graph.Input("start", input.Shape...), wanted: graph.Input("wanted", logits.Shape...), rate: graph.Input("rate"),
		positions: [2]*graph.Node{graph.Input("rows", f.Height), graph.Input("columns", f.Width)},
	}
	state := func(shape ...int) *graph.Node {
		v.states = append(v.states, graph.Variable("", graph.State, nil, shape...))
		return v.states[len(v.states)-1]
	}
	planes, asInput := graph.Reshape(v.start, batch, f.Channels, f.Height, f.Width), func(x *graph.Node) *graph.Node { return graph.Reshape(x, input.Shape...) }
	if f.ChannelsLast {
		planes = graph.MoveAxis(graph.Reshape(v.start, batch, f.Height, f.Width, f.Channels), 3, 1)
		asInput = func(x *graph.Node) *graph.Node { return graph.MoveAxis(x, 1, 3) }
	}
	lowest, highest := levels(f, 0), levels(f, 255)
	changed := func(changes []*graph.Node) *graph.Node {
		x := planes
		for _, change := range changes {
			if !change.Shape.Equal(x.Shape) {
				change = graph.MatMul(graph.T(enlarging(change.Shape[2], f.Height)), graph.MatMul(change, enlarging(change.Shape[3], f.Width)))
			}
			x = graph.Add(x, graph.Mul(change, graph.Sub(highest, lowest)))
		}
		return graph.Min(graph.Max(x, lowest), highest)
	}

	changes := []*graph.Node{state(planes.Shape...), state(batch, f.Channels, 1+f.Height/4, 1+f.Width/4)}
	var stepped []*graph.Node
	shown := asInput(graph.Gather(graph.Gather(changed(changes), v.positions[0], 2), v.positions[1], 3))
	loss := adapt.CrossEntropy(graph.Substitute(graph.Freeze(logits), map[*graph.Node]*graph.Node{input: shown})[0], v.wanted)
	for i, gradient := range autodiff.Gradients(loss, changes...) {
		if gradient == nil { // The model rounds or compares its input.
			gradient = graph.Scale(changes[i], 0)
		}
		average := func(x *graph.Node, memory float32) *graph.Node {
			old := state(x.Shape...)
			x = graph.Add(graph.Scale(old, memory), graph.Scale(x, 1-memory))
			v.outputs = append(v.outputs, graph.Assign(old, x))
			return x
		}
		direction := graph.Div(average(gradient, gradientMemory), graph.Shift(graph.Sqrt(average(graph.Square(gradient), squareMemory)), 1e-12))
		stepped = append(stepped, graph.Sub(changes[i], graph.Mul(v.rate, direction)))
		v.outputs = append(v.outputs, graph.Assign(changes[i], stepped[i]))
	}
	v.outputs = append([]*graph.Node{asInput(changed(stepped))}, v.outputs...)
	return v
}

// levels is what preprocessing makes of a pixel level, for each plane.
func levels(f dataset.Format, level float32) *graph.Node {
	x := graph.Scalar(level * f.Scale)
	if len(f.Mean) > 0 {
		x = graph.Sub(x, graph.Constant(f.Mean, len(f.Mean), 1, 1))
	}
	if len(f.Std) > 0 {
		x = graph.Div(x, graph.Constant(f.Std, len(f.Std), 1, 1))
	}
	return x
}

// enlarging is the matrix of linear interpolation from one length to another.
func enlarging(from, to int) *graph.Node {
	weights := make([]float32, from*to)
	for i := range weights {
		distance := float32(i/to) - float32(i%to*(from-1))/float32(max(1, to-1))
		weights[i] = max(0, 1-max(distance, -distance))
	}
	return graph.Constant(weights, from, to)
}
