package kernel

import (
	"math"

	"github.com/onnx-gwp/onnx-gwp/runtime/cuda/device"
	"github.com/onnx-gwp/onnx-gwp/runtime/cuda/fusion"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

var formulas = map[graph.Op]string{
	graph.OpAdd: "%v + %v", graph.OpSub: "%v - %v", graph.OpMul: "%v * %v", graph.OpDiv: "%v / %v",
	graph.OpMax: "greater(%v, %v)", graph.OpMin: "lesser(%v, %v)", graph.OpPow: "powf(%v, %v)",
	graph.OpLess: "%v < %v", graph.OpEqual: "%v == %v", graph.OpSelect: "%v != 0 ? %v : %v",
	graph.OpSquare: "%[1]v * %[1]v", graph.OpSqrt: "sqrtf(%v)", graph.OpExp: "expf(%v)", graph.OpLog: "logf(%v)",
	graph.OpErf: "erff(%v)", graph.OpTanh: "tanhf(%v)", graph.OpSigmoid: "1 / (1 + expf(-%v))",
	graph.OpFloor: "floorf(%v)", graph.OpSin: "sinf(%v)", graph.OpCos: "cosf(%v)",
}

var typeNames = map[device.Type]string{device.Float32: "float", device.BFloat16: "bf16", device.Byte: "u8"}

// A part is the body or the epilogue of a kernel, as it is being written.
type part struct {
	*writer
	*generator
	elements map[element]expression
	computed map[*fusion.Value]expression // at the thread's own offset
}

type element struct {
	node *graph.Node
	at   string
}

func literal(x float32) expression { return format("__uint_as_float(%#x)", math.Float32bits(x)) }

// element is n's element at an offset.
func (p *part) element(n *graph.Node, at index) expression {
	n = n.Source()
	if fusion.IsLiteral(n) {
		return literal(n.Data[0])
	}
	if v := p.plan.Values[n]; v != nil {
		if e, ok := p.computed[v]; ok {
			return e
		}
		return p.load(p.pointer(v), at)
	}
	key := element{n, at.expression().code}
	if _, known := p.elements[key]; !known {
		p.elements[key] = p.compute(n, at)
	}
	return p.elements[key]
}

func (p *part) elementAt(n *graph.Node, coordinates []index) expression {
	return p.element(n, offset(coordinates, n.Shape))
}

func (p *part) compute(n *graph.Node, at index) expression {
	switch n.Op {
	case graph.OpAssign:
		return p.element(n.Inputs[1], at)
	case fusion.OpOperand, fusion.OpOutput, graph.OpSum, graph.OpGreatest:
		return p.element(n.Inputs[0], at)
	case graph.OpBroadcast:
		return p.elementAt(n.Inputs[0], p.coordinates(at, n.Shape))
	}
	if !n.Op.IsElementwise() {
		return p.move(n, p.coordinates(at, n.Shape))
	}
	arguments := make([]any, len(n.Inputs))
	for i, x := range n.Inputs {
		if x.Size() == n.Size() {
			arguments[i] = p.element(x, at)
		} else {
			arguments[i] = p.elementAt(x, p.coordinates(at, n.Shape))
		}
	}
	return p.define("float", formulas[n.Op], arguments...)
}

// move computes the operations that take their elements from other coordinates, which it may change.
func (p *part) move(n *graph.Node, at []index) expression {
	x := n.Inputs[0]
	switch n.Op {
	case graph.OpTranspose:
		from := make([]index, len(at))
		for i, axis := range n.Axes {
			from[axis] = at[i]
		}
		return p.elementAt(x, from)
	case graph.OpSlice:
		for axis, step := range n.Step {
			if step < 0 {
				at[axis] = counter(p.define("int", "%d + %v * %d", n.Start[axis], at[axis].expression(), step), x.Shape[axis])
			} else {
				at[axis] = at[axis].times(step).plus(index{offset: n.Start[axis]})
			}
		}
		return p.elementAt(x, at)
	case graph.OpEmbed:
		inside := always
		for axis := range at {
			var found expression
			at[axis], found = p.onGrid(at[axis], n.Start[axis], n.Step[axis], x.Shape[axis])
			inside = both(inside, found)
		}
		return p.choose(inside, p.elementAt(x, at), literal(0))
	case graph.OpConcat:
		axis, start, result := n.Axes[0], 0, literal(0)
		along := at[axis]
		for _, x := range n.Inputs {
			if x.Size() > 0 {
				var found expression
				at[axis], found = p.onGrid(along, start, 1, x.Shape[axis])
				result, start = p.choose(found, p.elementAt(x, at), result), start+x.Shape[axis]
			}
		}
		return result
	case graph.OpGather:
		axis := n.Axes[0]
		picked, length := p.element(n.Inputs[1], at[axis]), x.Shape[axis]
		var found expression
		at[axis], found = p.bounded(format("int(%[1]v < 0 ? %[1]v + %d : %[1]v)", picked, length), length)
		return p.choose(found, p.elementAt(x, at), literal(0))
	case graph.OpMaxPool, fusion.OpWinner:
		return p.pool(n, at)
	case fusion.OpUnpool:
		return p.unpool(n, at)
	}
	graph.Fail("the GPU engine cannot run %v", n)
	return expression{}
}

func (w *writer) choose(condition, yes, no expression) expression {
	return w.define("float", "%v ? %v : %v", condition, yes, no)
}
