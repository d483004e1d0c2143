package cpu

import (
	"slices"

	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// The engine's dialect adds these operations to the graph's. In it, convolutions
// have weights [height, width, channels per group, filters] and their padding may
// be negative.
const (
	opStencil graph.Op = 128 + iota
	opStencilGradient
	opWinograd // its second input is an opWinogradWeights
	opWinogradWeights
	opWinogradGradient
	opSparse   // its weights are a constant in the graph's order, and mostly zeros
	opAssemble // zeros, with the opPlaced inputs copied in
	opPlaced   // an Embed, as part of an opAssemble
	opStrided  // a Transpose that its reader does itself
)

var dialectNames = []string{"Stencil", "StencilGradient", "Winograd", "WinogradWeights", "WinogradGradient", "Sparse", "Assemble"}

func opName(op graph.Op) string {
	if op >= opStencil {
		return dialectNames[op-opStencil]
	}
	return op.String()
}

// isView reports whether n is only a way of reading its first input.
func isView(n *graph.Node) bool { return n.Op.IsView() || n.Op == opPlaced || n.Op == opStrided }

// storage looks through views to the node whose memory holds n.
func storage(n *graph.Node) *graph.Node {
	for isView(n) {
		n = n.Inputs[0]
	}
	return n
}

func as(op graph.Op, n *graph.Node) *graph.Node {
	twin := *n
	twin.Op = op
	return &twin
}

// lower chooses an algorithm for each convolution, and drops what does nothing.
func (t target) lower(outputs []*graph.Node) []*graph.Node {
	return graph.Rewrite(outputs, func(_, n *graph.Node) *graph.Node {
		if n.Op == graph.OpRecall {
			return n
		}
		if bare := graph.Bare(n); bare != n {
			return bare
		}
		switch n.Op {
		case graph.OpTranspose:
			return graph.Transpose(n.Inputs[0], n.Axes...)
		case graph.OpMatMul:
			return t.lowerMatMul(n)
		case graph.OpConv:
			return t.lowerConv(n)
		case graph.OpConvTranspose:
			return t.lowerConvTranspose(n)
		case graph.OpConvWeightGradient:
			return t.lowerConvWeightGradient(n)
		}
		return n
	})
}

// foldConstants computes now whatever is the same in every run, such as the
// rearranged weights of a frozen model.
func foldConstants(e engine.Engine, outputs []*graph.Node) ([]*graph.Node, error) {
	fixed := map[*graph.Node]bool{}
	folded := map[*graph.Node]*graph.Node{}
	var needed []*graph.Node
	need := func(n *graph.Node) {
		if n = n.Source(); fixed[n] && n.Op != graph.OpConstant && folded[n] == nil {
			needed, folded[n] = append(needed, n), n
		}
	}
	for _, n := range graph.Sorted(outputs...) {
		fixed[n] = n.Op == graph.OpConstant || !n.Op.IsLeaf() && !slices.ContainsFunc(n.Inputs, func(x *graph.Node) bool { return !fixed[x] })
		for _, x := range n.Inputs {
			if !fixed[n] {
				need(x)
			}
		}
	}
	// One at a time, so that no weight is in memory three times.
	for _, n := range needed {
		values, err := engine.Evaluate(e, nil, n)
		if err != nil {
			return nil, err
		}
		folded[n] = graph.Constant(values[0], n.Shape...)
	}
	return graph.Substitute(outputs, folded), nil
}

// absorbCopies lets matrix products read through transpositions, and makes one
// step of all the parts that are copied into one value.
func absorbCopies(outputs []*graph.Node) []*graph.Node {
	return graph.Rewrite(outputs, func(_, n *graph.Node) *graph.Node {
		switch n.Op {
		case graph.OpMatMul:
			a, b := n.Inputs[0], n.Inputs[1]
			// A tall product would transpose b again for every block of rows.
			if n.Rank() > 2 || n.Shape[0] <= 4*productRows {
				b = strided(b)
			}
			return n.With(strided(a), b)
		case graph.OpEmbed:
			return assembly(n.Shape, as(opPlaced, n.With(strided(n.Inputs[0]))))
		case graph.OpConcat:
			return assembly(n.Shape, concatenated(n)...)
		case graph.OpAdd:
			if a, b := n.Inputs[0], n.Inputs[1]; a.Op == opAssemble && b.Op == opAssemble && a.Shape.Equal(b.Shape) && disjoint(a, b) {
				return assembly(n.Shape, slices.Concat(a.Inputs, b.Inputs)...)
			}
		}
		return n
	})
}

func strided(n *graph.Node) *graph.Node {
	if last := n.Rank() - 1; n.Op == graph.OpTranspose && slices.Contains(n.Axes[last-1:], last) {
		return as(opStrided, n)
	}
	return n
}

func assembly(shape graph.Shape, parts ...*graph.Node) *graph.Node {
	return &graph.Node{Op: opAssemble, Inputs: parts, Shape: shape}
}

func concatenated(n *graph.Node) (parts []*graph.Node) {
	axis, start := n.Axes[0], make(graph.Shape, n.Rank())
	for _, x := range n.Inputs {
		if x.Size() > 0 {
			parts = append(parts, &graph.Node{Op: opPlaced, Inputs: []*graph.Node{x}, Shape: n.Shape, Start: start, Step: slices.Repeat([]int{1}, n.Rank())})
		}
		start = start.With(axis, start[axis]+x.Shape[axis])
	}
	return parts
}

// disjoint reports whether two assemblies fill different elements.
func disjoint(a, b *graph.Node) bool {
	apart := func(p, q *graph.Node, axis int) bool {
		for i := range p.Inputs[0].Shape[axis] {
			distance := p.Start[axis] + i*p.Step[axis] - q.Start[axis]
			if j := distance / q.Step[axis]; distance%q.Step[axis] == 0 && j >= 0 && j < q.Inputs[0].Shape[axis] {
				return false
			}
		}
		return true
	}
	for _, p := range a.Inputs {
		for _, q := range b.Inputs {
			if !slices.ContainsFunc(graph.Identity(a.Rank()), func(axis int) bool { return apart(p, q, axis) }) {
				return false
			}
		}
	}
	return true
}
