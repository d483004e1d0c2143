package graph

import (
	"fmt"
	"slices"
)

// Bare is a stand-in for a node that computes nothing: an empty value, a view that
// is only a mark, or the addition of zeros. Any other node is returned as it is.
func Bare(n *Node) *Node {
	switch {
	case n.Op.IsLeaf():
	case n.Size() == 0 || n.Op != OpConcat && n.Inputs[0].Size() == 0:
		return Constant(make([]float32, n.Size()), n.Shape...)
	case n.Op.IsView() && n.Op != OpReshape,
		n.Op == OpAdd && n.Inputs[0].Shape.Equal(n.Shape) && isZero(n.Inputs[1]):
		return n.Inputs[0]
	}
	return n
}

func isZero(n *Node) bool {
	n = n.Source()
	return n.Op == OpConstant && !slices.ContainsFunc(n.Data, func(x float32) bool { return x != 0 })
}

// Deduplicate rebuilds a graph so that no two nodes do the same to the same inputs.
func Deduplicate(outputs []*Node) []*Node {
	const shortConstant = 8
	numbers, first := map[*Node]int{}, map[string]*Node{}
	return Rewrite(outputs, func(_, n *Node) *Node {
		if n.Op == OpReshape {
			if n = view(n.Inputs[0], n.Shape); n.Shape.Equal(n.Inputs[0].Shape) {
				return n.Inputs[0]
			}
		}
		if !n.Op.IsLeaf() || n.Op == OpConstant && len(n.Data) <= shortConstant {
			inputs := make([]int, len(n.Inputs))
			for i, x := range n.Inputs {
				inputs[i] = numbers[x]
			}
			key := fmt.Sprint(uint8(n.Op), inputs, []int(n.Shape), n.Data, n.Axes, n.Start, n.Step, n.Window, n.Epsilon)
			if twin := first[key]; twin != nil {
				return twin
			}
			first[key] = n
		}
		numbers[n] = len(numbers) + 1
		return n
	})
}
