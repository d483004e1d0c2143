package graph

import "slices"

// Sorted lists everything that the outputs depend on, each node after its inputs.
func Sorted(outputs ...*Node) []*Node {
	var order []*Node
	seen := map[*Node]bool{}
	var visit func(*Node)
	visit = func(n *Node) {
		if seen[n] {
			return
		}
		seen[n] = true
		for _, x := range n.Inputs {
			visit(x)
		}
		order = append(order, n)
	}
	for _, n := range outputs {
		visit(n)
	}
	return order
}

// Readers maps each of the given nodes to those of them that take it as an input.
func Readers(nodes []*Node) map[*Node][]*Node {
	readers := map[*Node][]*Node{}
	for _, n := range nodes {
		for _, x := range n.Inputs {
			readers[x] = append(readers[x], n)
		}
	}
	return readers
}

// Variables lists the variables that the outputs depend on, in the order of [Sorted].
func Variables(outputs ...*Node) []*Node {
	return slices.DeleteFunc(Sorted(outputs...), func(n *Node) bool { return n.Op != OpVariable })
}

// Rewrite rebuilds a graph from its inputs up. For each original node, rule gets
// the same node on the rebuilt inputs, and returns it or a stand-in of its shape.
func Rewrite(outputs []*Node, rule func(original, rebuilt *Node) *Node) []*Node {
	result := map[*Node]*Node{}
	lookUp := func(nodes []*Node) []*Node {
		found := make([]*Node, len(nodes))
		for i, n := range nodes {
			found[i] = result[n]
		}
		return found
	}
	for _, original := range Sorted(outputs...) {
		rebuilt := original
		if inputs := lookUp(original.Inputs); !slices.Equal(inputs, original.Inputs) {
			rebuilt = original.With(inputs...)
		}
		result[original] = rule(original, rebuilt)
		require(result[original].Shape.Equal(original.Shape), "a rewrite turned %v into %v", original, result[original])
	}
	return lookUp(outputs)
}

// Substitute rebuilds a graph with some nodes replaced.
func Substitute(outputs []*Node, replacements map[*Node]*Node) []*Node {
	return Rewrite(outputs, func(original, rebuilt *Node) *Node {
		if replacement, ok := replacements[original]; ok {
			return replacement
		}
		return rebuilt
	})
}

// Freeze turns every variable into a constant, so that an engine may prepare it
// once. The variables must not change while the frozen graph is in use.
func Freeze(outputs ...*Node) []*Node {
	return Rewrite(outputs, func(_, n *Node) *Node {
		if n.Op == OpVariable {
			return Constant(n.Data, n.Shape...)
		}
		return n
	})
}
