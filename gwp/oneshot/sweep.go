package oneshot

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/onnx-gwp/onnx-gwp/finetune/dataset"
	"github.com/onnx-gwp/onnx-gwp/onnxio"
	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// heldFloats bounds the activations in memory.
const heldFloats = 200 << 20

// A sweep runs the dense and the pruned network side by side. Early layers have
// large activations and many positions to learn from in each, so it starts with
// few examples, and brings in more as the layers shrink.
type sweep struct {
	*topology
	network  *onnxio.Network
	examples dataset.Tensors
	original map[*graph.Node]*graph.Node
	cohorts  []cohort
	admitted int // batches
}

// A cohort is examples that joined together.
type cohort struct{ dense, pruned *cursor }

func newSweep(e engine.Engine, n *onnxio.Network, examples dataset.Tensors) *sweep {
	s := &sweep{topology: newTopology(e, n.Outputs), network: n, examples: examples, original: map[*graph.Node]*graph.Node{}}
	for _, v := range graph.Variables(n.Outputs...) {
		s.original[v] = graph.Constant(slices.Clone(v.Data), v.Shape...)
	}
	return s
}

// admit brings in batches up to the given number.
func (s *sweep) admit(batches int) {
	batch := s.network.Inputs[0].Shape[0]
	newCursor := func(weights map[*graph.Node]*graph.Node) *cursor {
		c := &cursor{topology: s.topology, weights: weights, passed: map[*graph.Node]bool{}}
		for _, input := range s.network.Inputs {
			c.passed[input] = true
		}
		for b := s.admitted; b < batches; b++ {
			values := map[*graph.Node][]float32{}
			for i, x := range s.examples.Slice(b*batch, (b+1)*batch) {
				values[s.network.Inputs[i]] = x.Data
			}
			c.batches = append(c.batches, values)
		}
		return c
	}
	if batches > s.admitted {
		s.cohorts = append(s.cohorts, cohort{newCursor(s.original), newCursor(map[*graph.Node]*graph.Node{})})
		s.admitted = batches
	}
}

// affordable is the number of batches whose values fit in memory at every one of the sites.
func (s *sweep) affordable(sites []site) int {
	most := 1
	for _, site := range sites {
		most = max(most, site.Product.Inputs[0].Size()+site.Product.Size())
	}
	// The pruned side holds an input and the dense side an output, and both a skip connection.
	return max(1, heldFloats/(3*most))
}

// problem collects the least-squares problem of the first of the sites that are left.
func (s *sweep) problem(ctx context.Context, sites []site, random *rand.Rand) (*problem, error) {
	site, batch := sites[0], s.network.Inputs[0].Shape[0]
	layer := site.Layer
	rowsPerBatch, unknowns := site.Product.Size()/layer.Filters, layer.Channels*layer.Taps
	// Rows cost time, so their number follows that of the examples: about five for each unknown with 128.
	rows := max(64, unknowns/24, s.examples.Len()/4) * max(128, s.examples.Len())
	if unknowns > maxGramSide {
		rows = min(unknowns/2, maxGramSide*maxGramSide/unknowns)
	}
	wanted := max(max(64, s.examples.Len()/2)/batch, (rows+rowsPerBatch-1)/rowsPerBatch)
	s.admit(min(wanted, s.examples.Len()/batch, s.affordable(sites)))

	input, skip := site.Product.Inputs[0], s.skip(site, sites[1:])
	rowsEach := min(rowsPerBatch, max(1, rows/s.admitted))
	p, err := newProblem(s.engine, site, rowsEach*s.admitted)
	if err != nil {
		return nil, err
	}
	defer p.collector.Close()
	first := 0 // of a cohort's batches
	for _, c := range s.cohorts {
		if err := c.dense.advance(ctx, append([]*graph.Node{site.Output}, skip...)...); err != nil {
			return nil, err
		}
		if err := c.pruned.advance(ctx, append([]*graph.Node{input}, skip...)...); err != nil {
			return nil, err
		}
		for b, dense := range c.dense.batches {
			pruned := c.pruned.batches[b]
			for _, drawn := range site.influence.draw(first+b, rowsPerBatch, rowsEach, random) {
				row := drawn.index
				target := slices.Clone(dense[site.Output][row*layer.Filters:][:layer.Filters])
				for _, n := range skip {
					want, have := dense[n][row*layer.Filters:], pruned[n][row*layer.Filters:]
					for f := range target {
						target[f] += want[f] - have[f]
					}
				}
				if err := p.add(pruned[input], drawn, target); err != nil {
					return nil, err
				}
			}
		}
		first += len(c.dense.batches)
	}
	return p, nil
}

// skip returns the value that a site's output is added to, if that is final by
// now. The site can then make up for the error in it as well.
func (s *sweep) skip(current site, later []site) []*graph.Node {
	output := current.Output
	for len(s.readers[output]) == 1 && s.readers[output][0].Op == graph.OpReshape {
		output = s.readers[output][0]
	}
	if len(s.readers[output]) != 1 || s.readers[output][0].Op != graph.OpAdd {
		return nil
	}
	sum := s.readers[output][0]
	other := sum.Inputs[1-slices.Index(sum.Inputs, output)]
	before := graph.Sorted(other)
	if other.Size() != output.Size() || sum.Size() != output.Size() || !s.varies[other] ||
		slices.ContainsFunc(later, func(l site) bool { return slices.Contains(before, l.Product) }) {
		return nil
	}
	return []*graph.Node{other}
}
