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

// Refit prunes and repairs the targets. The other layers stay dense; those for
// which adjust is true are refitted too, to make up for the layers before them.
func (p *Pruner) Refit(ctx context.Context, adjust func(*onnxio.Layer) bool) error {
	n, err := p.lower()
	if err != nil {
		return err
	}
	s := newSweep(p.Engine, n, p.Examples)
	var sites []onnxio.Site
	for _, site := range n.Sites {
		if canRefit(n, site) && (p.target(site.Layer) != nil || adjust(site.Layer) && !site.Layer.ReadsInput) {
			sites = append(sites, site)
		}
	}
	for _, t := range p.Targets {
		if !slices.ContainsFunc(sites, func(site onnxio.Site) bool { return site.Layer == t.Layer }) {
			p.cut(t)
		}
	}
	random := p.random()
	return progress.Each(ctx, "Refitting", len(sites), func(i int) error {
		problem, err := s.problem(ctx, sites[i], sites[i+1:], random)
		if err != nil {
			return err
		}
		return problem.solve(p.Rule, p.target(sites[i].Layer))
	})
}

func (p *Pruner) target(l *onnxio.Layer) *mask.Target {
	if i := slices.IndexFunc(p.Targets, func(t *mask.Target) bool { return t.Weight == l.Weight }); i >= 0 {
		return p.Targets[i]
	}
	return nil
}

// canRefit excludes weights that have other uses, which a fit to this one would harm.
func canRefit(n *onnxio.Network, site onnxio.Site) bool {
	uses := 0
	for _, node := range graph.Sorted(n.Outputs...) {
		for _, x := range node.Inputs {
			if !isMovement(node) && unmoved(x) == site.Layer.Weight {
				uses++
			}
		}
	}
	return uses == 1 && unmoved(site.Product.Inputs[1]) == site.Layer.Weight
}

func isMovement(n *graph.Node) bool { return n.Op == graph.OpReshape || n.Op == graph.OpTranspose }

func unmoved(n *graph.Node) *graph.Node {
	for isMovement(n) {
		n = n.Inputs[0]
	}
	return n
}
