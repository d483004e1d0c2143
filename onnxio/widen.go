package onnxio

import (
	"slices"

	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// A widening turns a graph for one batch size into a graph for another, which
// computes what separate runs of the first would.
//
// The runs' values lie one after another in memory, in one of two shapes. Joined,
// the first axis is longer: an operation that leaves that axis alone applies as
// it is, so a plain network looks as if it had been exported at the new size.
// Stacked, there is a new axis in front, which suits any operation but needs a
// whole number of runs.
type widening struct {
	from, to int
	wide     map[*graph.Node]*graph.Node // for the nodes that differ from run to run
	reshaped map[*graph.Node]*graph.Node // the same in the other of the two shapes
}

func (w widening) varies(n *graph.Node) bool { return w.wide[n] != nil }

func (w widening) isStacked(n *graph.Node) bool { return w.varies(n) && w.wide[n].Rank() > n.Rank() }

func (w widening) runs() int {
	require(w.to%w.from == 0, "it was exported for batches of %d, and works only on multiples of that, not on %d", w.from, w.to)
	return w.to / w.from
}

func (w widening) joinedShape(shape graph.Shape) graph.Shape {
	if shape[0]%w.from == 0 {
		return shape.With(0, shape[0]/w.from*w.to)
	}
	return shape.With(0, shape[0]*w.runs())
}

func (w widening) stackedShape(shape graph.Shape) graph.Shape {
	return slices.Concat(graph.Shape{w.runs()}, shape)
}

func (w widening) joined(n *graph.Node) *graph.Node {
	if !w.varies(n) {
		return n
	}
	return w.inShape(n, w.joinedShape(n.Shape))
}

// stacked gives a value that all runs share a first axis of length one.
func (w widening) stacked(n *graph.Node) *graph.Node {
	if !w.varies(n) {
		return graph.Reshape(n, slices.Concat(graph.Shape{1}, n.Shape)...)
	}
	return w.inShape(n, w.stackedShape(n.Shape))
}

func (w widening) inShape(n *graph.Node, shape graph.Shape) *graph.Node {
	if w.wide[n].Shape.Equal(shape) {
		return w.wide[n]
	}
	if w.reshaped[n] == nil {
		w.reshaped[n] = viewAs(w.wide[n], shape)
	}
	return w.reshaped[n]
}

// repeated is stacked with a copy for each run.
func (w widening) repeated(n *graph.Node) *graph.Node {
	return graph.Broadcast(w.stacked(n), w.stackedShape(n.Shape)...)
}

// viewAs is a reshape that moves no transposition: the narrow graph has settled those.
func viewAs(x *graph.Node, shape graph.Shape) *graph.Node {
	if x.Op == graph.OpReshape {
		x = x.Inputs[0]
	}
	if x.Shape.Equal(shape) {
		return x
	}
	return &graph.Node{Op: graph.OpReshape, Inputs: []*graph.Node{x}, Shape: shape}
}

// output has the batch on its first axis, even if the file's output has not.
func (w widening) output(n *graph.Node) *graph.Node {
	if !w.varies(n) || n.Rank() > 0 && n.Shape[0] == w.from {
		return w.joined(n)
	}
	return w.stacked(n)
}

func (w widening) widen(n *graph.Node) *graph.Node {
	x := n.Inputs[0]
	onlyFirstVaries := !slices.ContainsFunc(n.Inputs[1:], w.varies)
	switch n.Op {
	case graph.OpReshape:
		if n.Rank() == 0 {
			return viewAs(w.wide[x], w.stackedShape(n.Shape))
		}
		return viewAs(w.wide[x], w.joinedShape(n.Shape))
	case graph.OpConv, graph.OpConvTranspose, graph.OpMaxPool:
		if onlyFirstVaries {
			return w.join(n)
		}
		return w.oneByOne(n)
	case graph.OpMatMul:
		if n.Rank() == 2 && onlyFirstVaries {
			return w.join(n)
		}
	case graph.OpGather, graph.OpScatter:
		if n.Op == graph.OpGather && !w.varies(x) && n.Axes[0] == 0 { // an embedding
			return w.join(n)
		}
		if !onlyFirstVaries {
			return w.oneByOne(n)
		}
	case graph.OpBatchNorm:
		if slices.ContainsFunc(n.Inputs[2:], w.varies) {
			return w.wide[x]
		}
	}
	if w.leavesFirstAxisAlone(n) && !slices.ContainsFunc(n.Inputs, w.isStacked) {
		return w.join(n)
	}
	return w.stack(n)
}

// operands are the inputs that line up with n axis by axis.
func operands(n *graph.Node) []*graph.Node {
	switch n.Op {
	case graph.OpGather, graph.OpScatter:
		return n.Inputs[:1]
	case graph.OpBatchNorm:
		return n.Inputs[:2]
	}
	return n.Inputs
}

func (w widening) leavesFirstAxisAlone(n *graph.Node) bool {
	if n.Rank() == 0 {
		return false
	}
	for _, x := range operands(n) {
		wanted := n.Shape[0]
		if !w.varies(x) {
			if wanted = 1; n.Op == graph.OpConcat {
				x = sample(x)
			}
		}
		if x.Shape[0] != wanted {
			return false
		}
	}
	switch n.Op {
	case graph.OpTranspose:
		return n.Axes[0] == 0
	case graph.OpSlice, graph.OpEmbed:
		return n.Start[0] == 0 && n.Step[0] == 1
	case graph.OpMatMul:
		return n.Rank() > 2
	}
	return !slices.Contains(n.Axes, 0)
}

// sample is a shared value before it was repeated for the batch, as a class token is.
func sample(part *graph.Node) *graph.Node {
	if part.Op == graph.OpBroadcast {
		return part.Inputs[0]
	}
	return part
}

func (w widening) join(n *graph.Node) *graph.Node {
	twin := n.With(slices.Clone(n.Inputs)...)
	twin.Shape = w.joinedShape(n.Shape)
	for i, x := range n.Inputs {
		twin.Inputs[i] = w.joined(x)
		if n.Op == graph.OpConcat && !w.varies(x) {
			twin.Inputs[i] = graph.Broadcast(sample(x), w.joinedShape(x.Shape)...)
		}
	}
	return twin
}

func (w widening) stack(n *graph.Node) *graph.Node {
	twin := n.With(slices.Clone(n.Inputs)...)
	twin.Shape, twin.Axes = w.stackedShape(n.Shape), nil
	for i, x := range operands(n) {
		if twin.Inputs[i] = w.stacked(x); n.Op == graph.OpConcat {
			twin.Inputs[i] = w.repeated(x)
		}
	}
	switch n.Op {
	case graph.OpTranspose:
		twin.Axes = []int{0}
	case graph.OpSlice, graph.OpEmbed:
		twin.Start, twin.Step = slices.Concat([]int{0}, n.Start), slices.Concat([]int{1}, n.Step)
	}
	for _, axis := range n.Axes {
		twin.Axes = append(twin.Axes, axis+1)
	}
	return twin
}

// oneByOne repeats an operation whose weights or indices differ from run to run.
func (w widening) oneByOne(n *graph.Node) *graph.Node {
	results := make([]*graph.Node, w.runs())
	for run := range results {
		inputs := slices.Clone(n.Inputs)
		for i, x := range inputs {
			if w.varies(x) {
				inputs[i] = graph.Reshape(graph.Range(w.stacked(x), 0, run, run+1), x.Shape...)
			}
		}
		results[run] = n.With(inputs...)
	}
	return graph.Concat(0, results...)
}
