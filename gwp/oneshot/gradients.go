package oneshot

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/onnx-gwp/onnx-gwp/finetune"
	"github.com/onnx-gwp/onnx-gwp/gwp/mask"
	"github.com/onnx-gwp/onnx-gwp/onnxio"
	"github.com/onnx-gwp/onnx-gwp/progress"
	"github.com/onnx-gwp/onnx-gwp/runtime/autodiff"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

const scoredExamples = 32

// MeasureGradients fills in the targets' Squares, if the score needs them. It
// also learns which of their filters and rows matter most.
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
	sums := map[*mask.Target]*graph.Node{}
	sites := p.refittable(n)
	ofWeights, ofProducts := p.gradients(sites, loss)
	var rowSquares, updates []*graph.Node
	for _, gradient := range ofProducts {
		gradient = cmp.Or(gradient, graph.Constant([]float32{0}, 1))
		rowSquares = append(rowSquares, graph.Sum(graph.Square(gradient), gradient.Rank()-1))
	}
	for i, gradient := range ofWeights {
		t := p.Targets[i]
		if sums[t] = p.Rule.NewSquares(t); gradient != nil {
			updates = append(updates, graph.Assign(sums[t], graph.Add(sums[t], graph.Square(p.Rule.Evidence(t, gradient)))))
		}
	}
	program, err := p.Engine.Compile(slices.Concat(rowSquares, updates)...)
	if err != nil {
		return err
	}
	defer program.Close()

	batch, random := n.Inputs[0].Shape[0], p.random()
	influences := make([]influence, len(sites))
	examples := scoredExamples
	if p.Rule.Pattern.Channel {
		examples *= 4 // A channel has one number from each batch, and no neighbours to be averaged with.
	}
	err = progress.Each(ctx, "Scoring", p.Rule.Score.Batches(min(examples, p.Examples.Len())/batch), func(b int) error {
		for i, x := range p.Examples.Slice(b*batch, (b+1)*batch) {
			copy(program.Input(n.Inputs[i]), x.Data)
		}
		for _, noise := range noises {
			for i, data := 0, program.Input(noise); i < len(data); i++ {
				data[i] = float32(2*random.IntN(2) - 1)
			}
		}
		if err := program.Run(); err != nil {
			return err
		}
		for i := range influences {
			influences[i].add(program.Output(i), batch)
		}
		return nil
	})
	if err = cmp.Or(err, program.Sync()); err != nil {
		return err
	}
	for _, t := range p.Targets {
		if p.Rule.Learn(t, sums[t]); slices.ContainsFunc(t.Squares, notFinite) {
			return fmt.Errorf("the gradients of %s are not finite on these inputs: check --preprocess", t.Name)
		}
	}
	p.influences = map[*mask.Target]influence{}
	t := newTopology(p.Engine, n.Outputs)
	for i, s := range sites {
		p.influences[s.target] = influences[i]
		// An activation can silence a filter on these examples, however much it matters on others.
		if !p.Rule.Pattern.Channel && !t.canBeSilenced(s.Output) {
			s.target.WeighFilters()
		}
	}
	return nil
}

// gradients are those of the targets' weights, and of the sites' products. Where a
// refitted bias will make up for the mean of what a weight reads, they leave that mean out.
func (p *Pruner) gradients(sites []site, loss *graph.Node) (ofWeights, ofProducts []*graph.Node) {
	var nodes []*graph.Node
	for _, t := range p.Targets {
		nodes = append(nodes, t.Weight)
	}
	for _, s := range sites {
		nodes = append(nodes, s.Product)
	}
	all := autodiff.Gradients(loss, nodes...)
	ofWeights, ofProducts = all[:len(p.Targets)], all[len(p.Targets):]
	for i, s := range sites {
		if s.Layer.Bias != nil && ofProducts[i] != nil {
			x := s.Product.Inputs[0]
			centred := s.Product.With(graph.StopGradient(graph.Sub(x, graph.Mean(x, graph.Identity(x.Rank()-1)...))), s.Product.Inputs[1])
			ofWeights[slices.Index(p.Targets, s.target)] = autodiff.Gradients(graph.Mul(centred, graph.StopGradient(ofProducts[i])), s.Layer.Weight)[0]
		}
	}
	return ofWeights, ofProducts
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
