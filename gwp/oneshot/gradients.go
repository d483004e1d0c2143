package oneshot

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/onnx-gwp/onnx-gwp/finetune"
	"github.com/onnx-gwp/onnx-gwp/onnxio"
	"github.com/onnx-gwp/onnx-gwp/progress"
	"github.com/onnx-gwp/onnx-gwp/runtime/autodiff"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

var scoredExamples = int(K("SCORED", 64))

// MeasureGradients fills in the targets' Squares, if the score needs them.
func (p *Pruner) MeasureGradients(ctx context.Context) (err error) {
	defer graph.Catch(&err)
	if p.Rule.Score.Batches(1) == 0 {
		return nil
	}
	n, err := p.lower()
	if err != nil {
		return err
	}
	loss, noises := probe(n)
	weights, sums := make([]*graph.Node, len(p.Targets)), make([]*graph.Node, len(p.Targets))
	for i, t := range p.Targets {
		weights[i], sums[i] = t.Weight, graph.Variable("squares", graph.State, nil, t.Weight.Shape...)
	}
	var updates []*graph.Node
	for i, gradient := range autodiff.Gradients(loss, weights...) {
		if gradient != nil {
			updates = append(updates, graph.Assign(sums[i], graph.Add(sums[i], graph.Square(gradient))))
		}
	}
	program, err := p.Engine.Compile(updates...)
	if err != nil {
		return err
	}
	defer program.Close()

	batch, random := n.Inputs[0].Shape[0], p.random()
	err = progress.Each(ctx, "Scoring", p.Rule.Score.Batches(min(scoredExamples, p.Examples.Len())/batch), func(b int) error {
		for i, x := range p.Examples.Slice(b*batch, (b+1)*batch) {
			copy(program.Input(n.Inputs[i]), x.Data)
		}
		for _, noise := range noises {
			for i, data := 0, program.Input(noise); i < len(data); i++ {
				data[i] = float32(2*random.IntN(2) - 1)
			}
		}
		program.Run()
		return nil
	})
	for i, t := range p.Targets {
		if t.Squares = t.Canonical(sums[i].Data); slices.ContainsFunc(t.Squares, notFinite) {
			return fmt.Errorf("the gradients of %s are not finite on these inputs: check --preprocess", t.Name)
		}
	}
	return err
}

func notFinite(x float32) bool { return !(max(x, -x) <= math.MaxFloat32) }

// probe is a loss that needs no labels: a random projection of the outputs, to
// be fed with random signs. Its squared gradient estimates how far each weight
// moves them, in KL divergence for a classifier and otherwise in relative error.
func probe(n *onnxio.Network) (loss *graph.Node, noises []*graph.Node) {
	loss = graph.Scalar(0)
	project := func(x, scale *graph.Node) {
		noise := graph.Input("noise", x.Shape...)
		terms := graph.Mul(x, graph.Mul(noise, graph.StopGradient(scale)))
		loss, noises = graph.Add(loss, graph.Sum(graph.Reshape(terms, x.Size()), 0)), append(noises, noise)
	}
	if logits := finetune.Logits(n); logits != nil && len(n.Outputs) == 1 {
		logits = graph.Scale(logits, float32(1/K("TEMP", 1)))
		project(graph.LogSoftmax(logits, 1), graph.Sqrt(graph.Softmax(logits, 1)))
		return loss, noises
	}
	for _, y := range n.Outputs {
		y = graph.Reshape(y, y.Size())
		project(y, graph.Reciprocal(graph.Sqrt(graph.Shift(graph.Sum(graph.Square(y), 0), 1e-12))))
	}
	return loss, noises
}
