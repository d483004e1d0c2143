// Package autodiff differentiates graphs in reverse mode. Gradients are
// ordinary nodes, so they are optimised and run together with the forward pass.
package autodiff

import (
	"slices"

	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// Gradients returns the gradient of the sum of loss's elements with respect to
// each of the given nodes. It is nil for those that loss does not vary with.
func Gradients(loss *graph.Node, nodes ...*graph.Node) []*graph.Node {
	order := graph.Sorted(loss)
	varies := map[*graph.Node]bool{}
	for _, n := range nodes {
		varies[n] = true
	}
	for _, n := range order {
		varies[n] = varies[n] || slices.ContainsFunc(n.Inputs, func(x *graph.Node) bool { return varies[x] })
	}

	saved := recollection{}
	terms := map[*graph.Node][]*graph.Node{loss: {graph.Broadcast(graph.Scalar(1), loss.Shape...)}}
	gradient := map[*graph.Node]*graph.Node{}
	for _, n := range slices.Backward(order) {
		if len(terms[n]) == 0 {
			continue
		}
		gradient[n] = sum(terms[n])
		for i, x := range n.Inputs {
			if !varies[x] {
				continue
			}
			if term := ruleFor(n)(step{n, gradient[n], saved}, i); term != nil {
				terms[x] = append(terms[x], graph.SumTo(term, x.Shape))
			}
		}
	}

	gradients := make([]*graph.Node, len(nodes))
	for i, n := range nodes {
		gradients[i] = gradient[n]
	}
	return gradients
}

// sum adds the broadcast terms first, while that is cheap.
func sum(terms []*graph.Node) *graph.Node {
	total := graph.Scalar(0)
	for _, broadcast := range []bool{true, false} {
		for _, term := range terms {
			if (term.Op == graph.OpBroadcast) == broadcast {
				total = graph.Add(total, term)
			}
		}
	}
	return total
}

// A step is the backward pass at one node.
type step struct {
	*graph.Node
	g     *graph.Node // the gradient of the node's value
	saved recollection
}

// in is the forward value of the node's i-th input.
func (s step) in(i int) *graph.Node { return s.saved.of(s.Inputs[i]) }

// out is the node's own forward value.
func (s step) out() *graph.Node { return s.saved.of(s.Node) }
