package oneshot

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/onnx-gwp/onnx-gwp/gwp/mask"
	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// solve prunes the layer in stages and fits what is left. After each stage the
// kept weights take over from those that went, which changes the ones that are
// best pruned next. Other scores than GWP are not ours to refine, and get one stage.
func (p *problem) solve(rule mask.Rule, stages int, keepVariance bool) (err error) {
	defer graph.Catch(&err)
	if p.xx != nil {
		whole, err := engine.Evaluate(p.engine, nil, p.xx)
		if err != nil {
			return err
		}
		p.xx = graph.Constant(whole[0], p.xx.Shape...)
	}
	s := p.newSolver(keepVariance)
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

	rounds := append(slices.Repeat([]int{2}, stages-1), stages)
	if rule.Pattern.Channel { // These were chosen beforehand, and leave more to make up for.
		rounds = []int{6 * stages}
	} else if rule.Score != mask.GWP {
		rounds = []int{3 * stages}
	}
	for stage, count := range rounds {
		left := 1 - float64(stage+1)/float64(len(rounds))
		copy(s.mask.Data, rule.Mask(p.target, s.weights.Data, 1-left*left))
		if err := cmp.Or(engine.Repeat(restart, 1), engine.Repeat(iterate, count)); err != nil {
			return err
		}
	}
	fitted, err := engine.Evaluate(p.engine, nil, s.result...)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(fitted[0], notFinite) || slices.ContainsFunc(fitted[1], notFinite) {
		return fmt.Errorf("the inputs of %s are not finite on these examples: check --preprocess", p.Layer.Name)
	}
	copy(p.Layer.Weight.Data, p.Layer.Stored(fitted[0]))
	if p.Layer.Bias != nil {
		copy(p.Layer.Bias.Data, fitted[1])
	}
	return nil
}

// A solver runs preconditioned conjugate gradients on all filters at once, each
// within its mask. Its result is the weights and the bias.
type solver struct {
	weights, mask            *graph.Node
	restart, iterate, result []*graph.Node
}

func (p *problem) newSolver(keepVariance bool) *solver {
	shape, perRow := p.yx.Shape, float32(1/p.weights)
	state := func(data []float32, shape ...int) *graph.Node { return graph.Variable("", graph.State, data, shape...) }
	dense := graph.Constant(p.Layer.Canonical(p.Layer.Weight.Data), shape...)
	s := &solver{weights: state(slices.Clone(dense.Data), shape...), mask: state(slices.Repeat([]float32{1}, shape.Size()), shape...)}
	sums := func(n *graph.Node) *graph.Node { return graph.Constant(n.Data, n.Shape...) }
	dot := func(a, b *graph.Node) *graph.Node { return graph.Sum(graph.Mul(a, b), 2) }

	// A bias takes care of the means, and leaves the covariances to the weights.
	meanX, meanY := graph.Scale(sums(p.sumX), perRow), graph.T(graph.Scale(sums(p.sumY), perRow))
	if p.Layer.Bias == nil {
		meanX, meanY = graph.Scale(meanX, 0), graph.Scale(meanY, 0)
	}
	squares := graph.Scale(sums(p.squaresX), perRow)
	variance := graph.Relu(graph.Sub(squares, graph.Square(meanX)))
	// Damping keeps the dense weights wherever the examples say little, so fewer
	// rows need more of it. Its floor is above float32's noise.
	effectiveRows := float32(p.weights * p.weights / p.squaredWeights)
	damping := graph.Scale(graph.Mean(variance, 2), 0.05+0.2*float32(shape[2])/effectiveRows)
	damping = graph.Add(damping, graph.Shift(graph.Scale(squares, 1e-4), 1e-20))
	covariance := func(w *graph.Node) *graph.Node {
		var product *graph.Node
		if p.xx != nil {
			product = graph.MatMul(w, p.xx)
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
		graph.Assign(s.weights, w), graph.Assign(residual, r),
		graph.Assign(direction, graph.Add(z, graph.Mul(ratio(next, size), direction))), graph.Assign(size, next),
	}

	w = s.weights
	if keepVariance {
		// Least squares shrinks the outputs towards their mean. This restores their variance, within reason.
		fitted := dot(w, graph.Sub(graph.Sub(wanted, residual), graph.Mul(damping, w)))
		original := graph.Sub(graph.T(graph.Scale(sums(p.squaresY), perRow)), graph.Square(meanY))
		w = graph.Mul(w, graph.Sqrt(graph.Min(graph.Max(ratio(original, fitted), graph.Scalar(1)), graph.Scalar(4))))
	}
	w = graph.Select(s.mask, w, graph.Scalar(0)) // and not -0, which compresses worse
	s.result = []*graph.Node{w, graph.Sub(meanY, dot(w, meanX))}
	return s
}
