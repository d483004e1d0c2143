package oneshot

import (
	"cmp"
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

const scoredExamples = 32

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
	sums := map[*graph.Node]*graph.Node{}
	var updates []*graph.Node
	for i, gradient := range p.gradients(n, loss) {
		weight := p.Targets[i].Weight
		if sums[weight] = graph.Variable("squares", graph.State, nil, weight.Shape...); gradient != nil {
			updates = append(updates, graph.Assign(sums[weight], graph.Add(sums[weight], graph.Square(gradient))))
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
		return program.Run()
	})
	if err = cmp.Or(err, program.Sync()); err != nil {
		return err
	}
	for _, t := range p.Targets {
		if t.Squares = t.Canonical(sums[t.Weight].Data); slices.ContainsFunc(t.Squares, notFinite) {
			return fmt.Errorf("the gradients of %s are not finite on these inputs: check --preprocess", t.Name)
		}
	}
	return nil
}

// gradients are those of the targets' weights. Where a refitted bias will make up
// for the mean of what a weight reads, they leave that mean out.
func (p *Pruner) gradients(n *onnxio.Network, loss *graph.Node) []*graph.Node {
	nodes, products := make([]*graph.Node, len(p.Targets)), make([]*graph.Node, len(p.Targets))
	sites := p.refittable(n)
	for i, t := range p.Targets {
		nodes[i] = t.Weight
		if k := slices.IndexFunc(sites, func(s site) bool { return s.target == t }); k >= 0 && t.Bias != nil {
			nodes[i], products[i] = sites[k].Product, sites[k].Product
		}
	}
	gradients := autodiff.Gradients(loss, nodes...)
	for i, product := range products {
		if product != nil && gradients[i] != nil {
			x := product.Inputs[0]
			centred := product.With(graph.StopGradient(graph.Sub(x, graph.Mean(x, graph.Identity(x.Rank()-1)...))), product.Inputs[1])
			gradients[i] = autodiff.Gradients(graph.Mul(centred, graph.StopGradient(gradients[i])), p.Targets[i].Weight)[0]
		}
	}
	return gradients
}

func notFinite(x float32) bool { return !(max(x, -x) <= math.MaxFloat32) }

// probe is a loss that needs no labels: a random projection of the outputs, to
// be fed with random signs. Its squared gradient estimates how far each weight
// moves them. For a classifier that is a far steadier guide than a sampled label.
func probe(n *onnxio.Network) (loss *graph.Node, noises []*graph.Node) {
	outputs := slices.Clone(n.Outputs)
	if logits := finetune.Logits(n); logits != nil {
		outputs[0] = graph.Sub(logits, graph.Mean(logits, 1))
	}
	loss = graph.Scalar(0)
	for _, y := range outputs {
		y = graph.Reshape(y, y.Size())
		noise, norm := graph.Input("noise", y.Size()), graph.Sqrt(graph.Shift(graph.Sum(graph.Square(y), 0), 1e-12))
		loss, noises = graph.Add(loss, graph.Div(graph.Sum(graph.Mul(y, noise), 0), graph.StopGradient(norm))), append(noises, noise)
	}
	return loss, noises
}
