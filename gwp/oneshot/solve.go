package oneshot

import (
	"fmt"
	"math"
	"slices"

	"github.com/onnx-gwp/onnx-gwp/gwp/mask"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// solve fits the layer's weights and bias, pruning the target, if there is one, in
// stages. After each, the weights that are left take over from those that went,
// which changes the ones that are best pruned next.
func (p *problem) solve(rule mask.Rule, target *mask.Target) (err error) {
	defer graph.Catch(&err)
	layer := p.Layer
	s := p.newSolver()
	restart, err := p.engine.Compile(s.restart...)
	if err != nil {
		return err
	}
	defer restart.Close()
	iterate, err := p.engine.Compile(s.iterate...)
	if err != nil {
		return err
	}
	defer iterate.Close()

	stages := 1
	if target != nil && rule.Score == mask.GWP {
		stages = int(K("STAGES", 1))
	}
	for stage := 1; stage <= stages; stage++ {
		if target != nil {
			copy(s.mask.Data, rule.Mask(target, s.weights.Data, 1-math.Pow(1-float64(stage)/float64(stages), K("POW", 2))))
		}
		restart.Run()
		rounds := int(K("MID", 3))
		if stage == stages {
			rounds = int(K("LAST", 12))
		}
		for range rounds {
			iterate.Run()
		}
	}
	bias := iterate.Output(0)
	if slices.ContainsFunc(s.weights.Data, notFinite) || slices.ContainsFunc(bias, notFinite) {
		return fmt.Errorf("the inputs of %s are not finite on these examples: check --preprocess", layer.Name)
	}
	for i, keep := range s.mask.Data {
		if keep == 0 {
			s.weights.Data[i] = 0 // and not -0, which compresses worse
		}
	}
	copy(layer.Weight.Data, layer.Stored(s.weights.Data))
	if layer.Bias != nil {
		copy(layer.Bias.Data, bias)
	}
	return nil
}

// A solver runs preconditioned conjugate gradients on all filters at once, each
// within its mask. The first output of iterate is the bias that goes with the weights.
type solver struct {
	weights, mask    *graph.Node
	restart, iterate []*graph.Node
}

func (p *problem) newSolver() *solver {
	shape, perRow := p.yx.Shape, 1/float32(p.rows)
	state := func(data []float32, shape ...int) *graph.Node { return graph.Variable("", graph.State, data, shape...) }
	dense := graph.Constant(p.Layer.Canonical(p.Layer.Weight.Data), shape...)
	s := &solver{weights: state(slices.Clone(dense.Data), shape...), mask: state(slices.Repeat([]float32{1}, shape.Size()), shape...)}
	sums := func(n *graph.Node) *graph.Node { return graph.Constant(n.Data, n.Shape...) }
	dot := func(a, b *graph.Node) *graph.Node { return graph.Sum(graph.Mul(a, b), 2) }

	// A bias takes care of the means, and leaves the covariances to the weights.
	meanX, meanY := graph.Scale(sums(p.sumX), perRow), graph.T(graph.Scale(sums(p.sumY), perRow))
	if p.Layer.Bias == nil {
		meanX = graph.Scale(meanX, 0)
	}
	squares := graph.Scale(sums(p.squares), perRow)
	variance := graph.Relu(graph.Sub(squares, graph.Square(meanX)))
	// Damping keeps the dense weights wherever the examples say little. Its floor is above float32's noise.
	damp := float32(K("DAMP", 0.1) + K("DAMPN", 0)*float64(shape[2])/float64(p.rows))
	own := float32(K("OWN", 0))
	damping := graph.Add(graph.Scale(graph.Add(graph.Scale(graph.Mean(variance, 2), 1-own), graph.Scale(variance, own)), damp), graph.Shift(graph.Scale(squares, 1e-4), 1e-20))
	covariance := func(w *graph.Node) *graph.Node {
		var product *graph.Node
		if p.xx != nil {
			product = graph.MatMul(w, sums(p.xx))
		} else {
			product = graph.MatMul(graph.MatMul(w, graph.T(sums(p.kept))), sums(p.kept))
		}
		return graph.Add(graph.Sub(graph.Scale(product, perRow), graph.Mul(dot(w, meanX), meanX)), graph.Mul(damping, w))
	}
	wanted := graph.Add(graph.Sub(graph.Scale(sums(p.yx), perRow), graph.Mul(meanY, meanX)), graph.Mul(damping, dense))
	conditioner := graph.Reciprocal(graph.Add(variance, damping))
	ratio := func(a, b *graph.Node) *graph.Node { return graph.Div(a, graph.Max(b, graph.Scalar(1e-30))) }

	residual, direction, size := state(nil, shape...), state(nil, shape...), state(nil, shape.With(2, 1)...)
	w := graph.Mul(s.weights, s.mask)
	r := graph.Mul(graph.Sub(wanted, covariance(w)), s.mask)
	z := graph.Mul(r, conditioner)
	s.restart = []*graph.Node{graph.Assign(s.weights, w), graph.Assign(residual, r), graph.Assign(direction, z), graph.Assign(size, dot(r, z))}

	q := graph.Mul(covariance(direction), s.mask)
	step := ratio(size, dot(direction, q))
	w, r = graph.Add(s.weights, graph.Mul(step, direction)), graph.Sub(residual, graph.Mul(step, q))
	z = graph.Mul(r, conditioner)
	next := dot(r, z)
	s.iterate = []*graph.Node{
		graph.Sub(meanY, dot(w, meanX)), graph.Assign(s.weights, w), graph.Assign(residual, r),
		graph.Assign(direction, graph.Add(z, graph.Mul(ratio(next, size), direction))), graph.Assign(size, next),
	}
	return s
}
