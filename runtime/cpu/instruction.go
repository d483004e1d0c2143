package cpu

import (
	"slices"

	"github.com/onnx-gwp/onnx-gwp/runtime/cpu/kernels"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// An instruction is one kernel call on a tile. It computes node, and perhaps an
// input of it that nothing else needs.
type instruction struct {
	node   *graph.Node
	inputs []input

	formula  kernels.Formula
	function func(x, y, z float32) float32 // where there is no vector formula
	after    *kernels.After
	fold     kernels.Fold // for reductions

	dst      operand
	operands []operand
}

// An input is a node, and the shape that it is broadcast to.
type input struct {
	*graph.Node
	to graph.Shape
}

var formulas = map[graph.Op]kernels.Formula{
	graph.OpBroadcast: kernels.Copy, graph.OpAssign: kernels.Copy,
	graph.OpAdd: kernels.Add, graph.OpSub: kernels.Sub, graph.OpMul: kernels.Mul, graph.OpSquare: kernels.Mul, graph.OpDiv: kernels.Div,
	graph.OpMax: kernels.Max, graph.OpMin: kernels.Min,
	graph.OpLess: kernels.Less, graph.OpEqual: kernels.Equal, graph.OpSelect: kernels.Select,
	graph.OpSqrt: kernels.Sqrt, graph.OpExp: kernels.Exp, graph.OpErf: kernels.Erf, graph.OpTanh: kernels.Tanh, graph.OpSigmoid: kernels.Sigmoid,
}

// instructions selects kernels for the loop's members. Assignments come last, so
// that nothing in the tile reads a variable after them.
func (l *loop) instructions() []*instruction {
	var list, assignments []*instruction
	merged := map[*graph.Node]bool{}
	for _, n := range l.members {
		in, inner := l.selectFor(n)
		merged[inner] = true
		if n.Op == graph.OpAssign {
			assignments = append(assignments, in)
		} else {
			list = append(list, in)
		}
	}
	list = slices.DeleteFunc(list, func(in *instruction) bool { return merged[in.node] })
	return append(l.mergeScalars(list), assignments...)
}

// selectFor also returns the input that the instruction takes over, if any.
func (l *loop) selectFor(n *graph.Node) (_ *instruction, merged *graph.Node) {
	in := &instruction{node: n, inputs: inputsOf(n), formula: formulas[n.Op]}
	switch n.Op {
	case graph.OpAssign:
		in.inputs = in.inputs[1:]
	case graph.OpGreatest:
		in.fold = kernels.Greatest
	case graph.OpSum:
		product := l.private(n.Inputs[0], l.size, graph.OpMul, graph.OpSquare)
		if product != nil && !slices.ContainsFunc(product.Inputs, func(x *graph.Node) bool { return x.Size() != l.size }) {
			in.fold, in.inputs, merged = kernels.Dot, inputsOf(product), product
		}
	case graph.OpAdd:
		for i, x := range n.Inputs {
			if product := l.private(x, n.Size(), graph.OpMul, graph.OpSquare); product != nil {
				in.formula, in.inputs = kernels.MulAdd, append(inputsOf(product), in.inputs[1-i])
				return in, product
			}
		}
	case graph.OpSelect:
		if less := l.private(n.Inputs[0], n.Size(), graph.OpLess); less != nil && n.Inputs[2].IsScalar(0) {
			in.formula, in.inputs, merged = kernels.IfLess, append(inputsOf(less), in.inputs[1]), less
		}
	default:
		if _, vector := formulas[n.Op]; !vector {
			f := n.Op.Formula()
			in.function = func(x, y, z float32) float32 { return float32(f(float64(x), float64(y), float64(z))) }
		}
	}
	return in, merged
}

// private returns the member behind x if it has the given size, is one of the
// operations, and is read just once.
func (l *loop) private(x *graph.Node, size int, ops ...graph.Op) *graph.Node {
	x = storage(x)
	if l.uses[x] == 1 && !l.kept[x] && x.Size() == size && slices.Contains(ops, x.Op) {
		return x
	}
	return nil
}

func inputsOf(n *graph.Node) (inputs []input) {
	for _, x := range n.Inputs {
		inputs = append(inputs, input{x, graph.Common(x.Shape, n.Shape)})
	}
	if n.Op == graph.OpSquare {
		return append(inputs, inputs[0])
	}
	return inputs
}
