package enginetest

import (
	"math/rand/v2"
	"slices"

	"github.com/onnx-gwp/onnx-gwp/runtime/autodiff"
	. "github.com/onnx-gwp/onnx-gwp/runtime/graph" //nolint:revive,staticcheck // The cases read as formulas.
)

// Random is the gradients and the result of a small random graph.
func Random(seed uint64) []*Node {
	g := &grower{Rand: rand.New(rand.NewPCG(seed, 0))}
	side := []int{4, 20}[min(1, g.IntN(3))]
	x := g.variable(1+g.IntN(4), 1+g.IntN(side), 1+g.IntN(side), 1+g.IntN(2*side))
	for g.nodes = append(g.nodes, x); len(g.nodes) < 8; {
		if y, err := g.grow(x); err == nil && y.Size() < 60000 {
			x, g.nodes = y, append(g.nodes, y)
		}
	}
	gradients := autodiff.Gradients(Mul(x, StopGradient(g.variable(x.Shape...))), Variables(x)...)
	return append(slices.DeleteFunc(gradients, func(n *Node) bool { return n == nil }), x)
}

// A grower adds random nodes to a graph, to meet fusions and layouts that nobody thought of.
type grower struct {
	*rand.Rand
	nodes []*Node
}

func (g *grower) variable(shape ...int) *Node {
	v := Variable("v", Parameter, nil, shape...)
	for i := range v.Data {
		v.Data[i] = g.Float32() - 0.5
	}
	return v
}

func (g *grower) someAxes(x *Node) []int { return g.Perm(x.Rank())[:1+g.IntN(x.Rank())] }

// partner is an earlier node or a new variable that broadcasts to x.
func (g *grower) partner(x *Node) *Node {
	switch other := g.nodes[g.IntN(len(g.nodes))]; {
	case other.Size() == x.Size() && g.IntN(2) == 0:
		return Mean(Reshape(other, x.Shape...), g.someAxes(x)...)
	case other.Size() == x.Size():
		return Reshape(other, x.Shape...)
	}
	return g.variable(Sum(x, g.someAxes(x)...).Shape...)
}

func (g *grower) window() Window {
	pair := func(least, most int) [2]int {
		return [2]int{least + g.IntN(most-least+1), least + g.IntN(most-least+1)}
	}
	if g.IntN(3) == 0 {
		return Window{Kernel: [2]int{3, 3}, Stride: [2]int{1, 1}, Dilation: [2]int{1, 1}, Before: pair(0, 3), After: pair(0, 3)}
	}
	return Window{Kernel: pair(1, 4), Stride: pair(1, 3), Dilation: pair(1, 2), Before: pair(0, 3), After: pair(0, 3)}
}

func (g *grower) grow(x *Node) (y *Node, err error) {
	defer Catch(&err)
	last := x.Shape[3]
	switch axis := g.IntN(4); g.IntN(12) {
	case 0, 1:
		return Add(x, g.partner(x)), nil
	case 2, 3:
		return Mul(g.partner(x), x), nil
	case 4:
		return Tanh(Sub(g.partner(x), x)), nil
	case 5:
		return Softmax(x, axis), nil
	case 6:
		return Normalise(x, 1, g.someAxes(x)...), nil
	case 7:
		return Transpose(x, g.Perm(4)...), nil
	case 8:
		return Reshape(x, Permuted(x.Shape, g.Perm(4))...), nil
	case 9:
		return MatMul(x, Scale(g.variable(last, last), 0.3)), nil
	case 10:
		cut := 1 + g.IntN(x.Shape[axis])
		return Concat(axis, Range(x, axis, cut, x.Shape[axis]), Sigmoid(Range(x, axis, 0, cut))), nil
	}
	w, groups := g.window(), []int{1, 2, last}[g.IntN(3)]
	return Conv(x, Scale(g.variable(groups*(1+g.IntN(32/groups+1)), last/groups, w.Kernel[0], w.Kernel[1]), 0.3), w), nil
}
