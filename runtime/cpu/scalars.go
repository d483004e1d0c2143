package cpu

import (
	"slices"

	"github.com/onnx-gwp/onnx-gwp/runtime/cpu/kernels"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// mergeScalars makes arithmetic with constants, such as ReLU and Clip, the After
// of the instruction that computes its operand, and so spares a pass.
func (l *loop) mergeScalars(list []*instruction) (merged []*instruction) {
	for _, in := range list {
		x, after := in.asAfter()
		if after != nil {
			i := slices.IndexFunc(merged, func(earlier *instruction) bool { return earlier.node == storage(x.Node) })
			if i >= 0 && merged[i].takes(after) && l.private(x.Node, in.node.Size(), merged[i].node.Op) != nil {
				merged[i].node, merged[i].after = in.node, compose(merged[i].after, after)
				continue
			}
			in.formula, in.inputs, in.after = kernels.Copy, []input{x}, after
		}
		merged = append(merged, in)
	}
	return merged
}

// asAfter returns the operand and what is done to it, if all other inputs are constants.
func (in *instruction) asAfter() (x input, _ *kernels.After) {
	var constants []float32
	for i, operand := range in.inputs {
		commutes := in.formula != kernels.Sub && i < 2
		if source := storage(operand.Node); source.Op == graph.OpConstant && source.Size() == 1 {
			constants = append(constants, source.Data[0])
		} else if i == 0 || commutes {
			x = operand
		}
	}
	after := kernels.Unchanged
	if x.Node == nil || len(constants) != len(in.inputs)-1 {
		return x, nil
	}
	switch in.formula {
	case kernels.Mul:
		after.Scale = constants[0]
	case kernels.Add:
		after.Shift = constants[0]
	case kernels.Sub:
		after.Shift = -constants[0]
	case kernels.MulAdd:
		after.Scale, after.Shift = constants[0], constants[1]
	case kernels.Max:
		after.Low = constants[0]
	case kernels.Min:
		after.High = constants[0]
	default:
		return x, nil
	}
	return x, &after
}

// stages marks the parts of an After that do something, the first as the highest bit.
func stages(a *kernels.After) (bits uint) {
	for _, used := range [...]bool{a.Scale != 1, a.Shift != 0, a.Low != kernels.Unchanged.Low, a.High != kernels.Unchanged.High} {
		if bits <<= 1; used {
			bits |= 1
		}
	}
	return bits
}

// takes reports whether all that the instruction already does comes before next.
func (in *instruction) takes(next *kernels.After) bool {
	if in.function != nil || in.node.Op.IsReduction() {
		return false
	}
	return in.after == nil || stages(next) < stages(in.after)&-stages(in.after)
}

func compose(first, next *kernels.After) *kernels.After {
	if first == nil {
		return next
	}
	return &kernels.After{Scale: first.Scale * next.Scale, Shift: first.Shift + next.Shift, Low: max(first.Low, next.Low), High: min(first.High, next.High)}
}

// A finish is the start of an epilogue that the head's own kernel does.
type finish struct {
	bias  *buffer
	clamp *kernels.After
}

func (f finish) from(column int) kernels.Finish {
	if f.bias == nil {
		return kernels.Finish{Clamp: f.clamp}
	}
	return kernels.Finish{Bias: f.bias.data[column:], Clamp: f.clamp}
}

// takeFinish removes a bias and a clamp from the start of the current step's epilogue.
func (c *compiler) takeFinish() (f finish) {
	l := c.step.loop
	if l == nil || len(l.list) == 0 || l.private(l.head, l.size, l.head.Op) == nil {
		return f
	}
	in := l.list[0]
	if !in.node.Op.IsElementwise() || in.function != nil || storage(in.inputs[0].Node) != l.head ||
		in.after != nil && (in.after.Scale != 1 || in.after.Shift != 0) {
		return f
	}
	switch bias := in.inputs[len(in.inputs)-1]; {
	case in.formula == kernels.Add && bias.Size() == l.columns() && l.strides(bias.Shape, bias.to)[0] == 1:
		f.bias = c.buffer(bias.Node)
	case in.formula != kernels.Copy:
		return f
	}
	f.clamp, l.list, c.buffers[in.node] = in.after, l.list[1:], c.buffer(l.head)
	return f
}
