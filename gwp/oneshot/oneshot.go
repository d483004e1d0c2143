// Package oneshot prunes a model without training it. It scores the weights on
// unlabelled examples, and then goes through the layers in order, refitting the
// weights that each keeps so that it gives the dense model's outputs again.
package oneshot

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/onnx-gwp/onnx-gwp/finetune/dataset"
	"github.com/onnx-gwp/onnx-gwp/gwp/mask"
	"github.com/onnx-gwp/onnx-gwp/onnxio"
	"github.com/onnx-gwp/onnx-gwp/progress"
	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// A Pruner works on a model's variables in place.
type Pruner struct {
	Model  *onnxio.Model
	Engine engine.Engine
	// Examples are in random order. Only scores that need gradients, and Refit, use them.
	Examples dataset.Tensors
	Rule     mask.Rule
	Targets  []*mask.Target

	influences map[*mask.Target]influence
}

// The examples go through the network this many at a time.
const batchSize = 4

// lower takes single examples where the model can be given no batch.
func (p *Pruner) lower() (*onnxio.Network, error) {
	lower := func(batch int) (*onnxio.Network, error) {
		shapes := make([]graph.Shape, len(p.Examples))
		for i, x := range p.Examples {
			shapes[i] = graph.Shape(x.Shape).With(0, batch)
		}
		return p.Model.Lower(shapes...)
	}
	if n, err := lower(min(batchSize, p.Examples.Len())); err == nil {
		return n, nil
	}
	return lower(1)
}

func (p *Pruner) random() *rand.Rand { return rand.New(rand.NewPCG(p.Rule.Seed, 1)) }

// Cut zeroes the lowest-scored weights, and repairs nothing.
func (p *Pruner) Cut() {
	for _, t := range p.Targets {
		p.cut(t)
	}
}

func (p *Pruner) cut(t *mask.Target) {
	for i, keep := range t.Stored(p.Rule.Mask(t, t.Canonical(t.Weight.Data), 1)) {
		if keep == 0 {
			t.Weight.Data[i] = 0
		}
	}
}

// Refit prunes the targets, and refits the weights that they keep and their biases.
func (p *Pruner) Refit(ctx context.Context) error {
	n, err := p.lower()
	if err != nil {
		return err
	}
	s, sites, random := newSweep(p.Engine, n, p.Examples), p.refittable(n), p.random()
	for _, t := range p.Targets {
		if !slices.ContainsFunc(sites, func(s site) bool { return s.target == t }) {
			p.cut(t)
		}
	}
	return progress.Each(ctx, "Refitting", len(sites), func(i int) error {
		problem, err := s.problem(ctx, sites[i:], random)
		if err != nil {
			return err
		}
		// More examples can bear, and are given the time for, more stages.
		return problem.solve(p.Rule, min(7, 2+max(1, p.Examples.Len()/96)), s.needsVariance(sites[i].Output))
	})
}

// A site is where a target lies in the network.
type site struct {
	onnxio.Site
	target    *mask.Target
	influence influence
}

// refittable leaves out weights that have other uses, which a fit to one would harm.
func (p *Pruner) refittable(n *onnxio.Network) (sites []site) {
	uses := map[*graph.Node]int{}
	for _, node := range graph.Sorted(n.Outputs...) {
		for _, x := range node.Inputs {
			if !node.Op.IsRearrangement() {
				uses[unmoved(x)]++
			}
		}
	}
	for _, s := range n.Sites {
		i := slices.IndexFunc(p.Targets, func(t *mask.Target) bool { return t.Layer == s.Layer })
		if i >= 0 && uses[s.Layer.Weight] == 1 && unmoved(s.Product.Inputs[1]) == s.Layer.Weight {
			sites = append(sites, site{s, p.Targets[i], p.influences[p.Targets[i]]})
		}
	}
	return sites
}

func unmoved(n *graph.Node) *graph.Node {
	for n.Op.IsRearrangement() {
		n = n.Inputs[0]
	}
	return n
}
