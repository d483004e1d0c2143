package onnxio

import (
	"slices"
	"strings"

	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// A strand is the axis of a value that has channels, and the unit at each position along it.
type strand struct {
	axis  int
	units []int
}

// A tracer follows strands from the layers that make them to those that read them.
// Any that meets a step which it does not understand is fixed.
type tracer struct {
	partition
	model   *Model
	frame   *frame
	fed     map[*wire]bool
	strands map[*wire]strand

	layers []CoupledLayer
	// The rest is where the file depends on the units.
	constants []stranded // that have elements for them
	lengths   []stranded // shapes whose element at the strand's axis counts them
	groups    []stranded // convolutions that have a group for each
}

type stranded struct {
	port
	strand
}

var (
	// elementwise operators broadcast their inputs, and keep positions apart.
	elementwise = strings.Fields(`Relu Sigmoid Tanh Softplus Softsign Mish PRelu LeakyRelu ThresholdedRelu Elu Selu Celu
		HardSigmoid HardSwish Swish Gelu Dropout Identity Abs Neg Sign Reciprocal Sqrt Exp Log Erf Sin Cos Floor Ceil Round
		Add Sub Mul Div Pow Mod Max Min Sum Mean Clip Equal Less Greater LessOrEqual GreaterOrEqual Not And Or Xor Where Cast`)
	// channelwise operators work on each position of axis 1 alone. Their other inputs are vectors along it.
	channelwise = strings.Fields("MaxPool AveragePool GlobalMaxPool GlobalAveragePool BatchNormalization InstanceNormalization")
)

func (m *Model) trace(shapes []graph.Shape) *tracer {
	t := &tracer{model: m, frame: m.newFrame(), fed: m.downstreamOf(m.main.inputs), strands: map[*wire]strand{}}
	m.lowerIn(t.frame, shapes)
	t.fresh(1) // the fixed unit
	for _, s := range m.steps {
		if !t.follow(s) {
			t.fixWires(s.inputs...)
		}
	}
	for w := range t.strands {
		if w.exported {
			t.fixWires(w)
		}
	}
	return t
}

func (t *tracer) fixWires(wires ...*wire) {
	for _, w := range wires {
		t.fix(t.strands[w].units)
	}
}

func (t *tracer) shape(w *wire) graph.Shape { return t.frame.values[w].Shape }

// follow gives a step's result its strand, and reports whether it could.
func (t *tracer) follow(s *step) bool {
	if s.op == "Shape" {
		return true
	}
	isRead := func(w *wire) bool { return w.exported || w.readers != nil }
	if len(s.outputs) == 0 || t.frame.values[s.outputs[0]].Node == nil || s.inFunction || slices.ContainsFunc(s.outputs[1:], isRead) {
		return false
	}
	var result strand
	hasStrand := func(w *wire) bool { return t.strands[w].units != nil }
	switch first := slices.IndexFunc(s.inputs, hasStrand); {
	case (port{s, 1}).isLayerWeight():
		result = t.throughLayer(s.layer)
	case first < 0:
	case s.op == "CastLike":
		result = t.strands[s.inputs[0]]
		t.strands[s.outputs[0]] = result
		return true
	case s.op == "Concat":
		result = t.throughConcat(s, t.strands[s.inputs[first]].axis)
	case slices.Contains(elementwise, s.op):
		x := s.inputs[first]
		result = t.align(s, t.strands[x].axis+len(t.shape(s.outputs[0]))-len(t.shape(x)))
	case first == 0 && !slices.ContainsFunc(s.inputs[1:], hasStrand):
		result = t.throughUnary(s, t.strands[s.inputs[0]])
	}
	t.strands[s.outputs[0]] = result
	return result.units != nil
}

func (t *tracer) throughLayer(l *Layer) strand {
	s, tied := l.weight.step, func(other *Layer) bool { return other != l && other.Weight == l.Weight }
	if slices.ContainsFunc(t.model.layers, tied) || s.attributes["transA"].GetInt() != 0 || l.Kind == "ConvTranspose" && l.Groups > 1 {
		return strand{}
	}
	x, y := s.inputs[0], s.outputs[0]
	in, out := t.strands[x], strand{1, t.fresh(l.Filters)}
	if !l.isConvolution() {
		out.axis = len(t.shape(y)) - 1
	}
	if in.units == nil || in.axis != out.axis {
		t.fixWires(x)
		in.units = make([]int, l.Channels*l.Groups)
	}
	coupled := CoupledLayer{Layer: l, FilterUnits: out.units, Positions: t.shape(y).Size() / l.Filters}
	if l.Kind == "ConvTranspose" {
		coupled.Positions = t.shape(x).Size() / l.Channels
	}
	if l.Groups == 1 {
		coupled.InputUnits = in.units
		t.cut(l.weight, strand{1 - l.filterAxis(), in.units})
	} else {
		// Groups leave whole, so that those which stay are all alike.
		groups := t.fresh(l.Groups)
		for _, side := range [][]int{in.units, out.units} {
			for i, unit := range side {
				t.join(unit, groups[i*l.Groups/len(side)])
			}
		}
		t.groups = append(t.groups, stranded{l.weight, strand{units: groups}})
	}
	t.layers = append(t.layers, coupled)
	t.cut(l.weight, strand{l.filterAxis(), out.units})
	if bias := s.input(2); bias != nil && len(s.node.Inputs) > 2 && s.node.Inputs[2] != "" {
		if last := len(t.shape(bias)) - 1; last >= 0 && t.shape(bias)[last] == l.Filters {
			t.cut(port{s, 2}, strand{last, out.units})
		}
	}
	return out
}

// cut notes that a port's value has elements for some units. Unless that is a constant, they must stay.
func (t *tracer) cut(p port, along strand) {
	if t.isConstant(p.wire()) {
		t.constants = append(t.constants, stranded{p, along})
	} else {
		t.fix(along.units)
		t.fixWires(p.wire())
	}
}

func (t *tracer) isConstant(w *wire) bool {
	if t.fed[w] {
		return false
	}
	_, ok := t.model.peek(w)
	return ok
}

// align joins the units that meet at each position of an axis of a step's result.
func (t *tracer) align(s *step, axis int) strand {
	shape := t.shape(s.outputs[0])
	units := t.fresh(shape[axis])
	for i, w := range s.inputs {
		if w == nil {
			continue
		}
		own, in := axis+len(t.shape(w))-len(shape), t.strands[w]
		switch {
		case own < 0 || t.shape(w)[own] != len(units):
			t.fixWires(w)
		case in.units != nil && in.axis == own:
			for position, unit := range in.units {
				t.join(unit, units[position])
			}
		default:
			t.cut(port{s, i}, strand{own, units})
		}
	}
	if !slices.ContainsFunc(s.inputs, func(w *wire) bool { return len(t.strands[w].units) == len(units) }) {
		return strand{} // One channel was repeated.
	}
	return strand{axis, units}
}

func (t *tracer) throughConcat(s *step, axis int) strand {
	if t.frame.newCall(s).axis(0) != axis {
		return t.align(s, axis)
	}
	var units []int
	for _, w := range s.inputs {
		if in := t.strands[w]; in.units != nil && in.axis == axis {
			units = append(units, in.units...)
		} else if shape := t.shape(w); shape.Size() > 0 {
			t.fixWires(w)
			units = append(units, make([]int, shape[axis])...)
		}
	}
	return strand{axis, t.track(units)}
}

// throughUnary serves the operators whose first input alone has channels.
func (t *tracer) throughUnary(s *step, in strand) strand {
	c, from, to := t.frame.newCall(s), t.shape(s.inputs[0]), t.shape(s.outputs[0])
	switch {
	case slices.Contains(channelwise, s.op) && in.axis == 1:
		for i := 1; i < len(s.inputs); i++ {
			t.cut(port{s, i}, strand{0, in.units})
		}
		return in
	case slices.Contains([]string{"Reshape", "Flatten", "Squeeze", "Unsqueeze"}, s.op):
		out := t.reshaped(in, from, to)
		if s.op == "Reshape" && out.units != nil {
			t.count(port{s, 1}, out)
		}
		return out
	case s.op == "Transpose" && s.attributes["perm"] != nil:
		return strand{slices.Index(c.list("perm", nil), in.axis), in.units}
	case s.op == "Resize" && s.attributes["axes"] == nil && to[in.axis] == from[in.axis]:
		if c.has(3) {
			t.count(port{s, 3}, in)
		}
		return in
	case s.op == "Pad" && !c.has(3):
		if pads := c.listOrInput("pads", 1); len(pads) == 2*len(from) && pads[in.axis] == 0 && pads[len(from)+in.axis] == 0 {
			return in
		}
	case s.op == "Slice" && !slices.Contains(c.axesOrAll(c.listOrInput("axes", 3)), in.axis):
		return in
	case strings.HasPrefix(s.op, "Reduce"):
		if axes := c.axesOrAll(c.listOrInput("axes", 1)); len(axes) > 0 && !slices.Contains(axes, in.axis) {
			if len(to) < len(from) {
				in.axis -= len(slices.DeleteFunc(axes, func(axis int) bool { return axis > in.axis }))
			}
			return in
		}
	}
	return strand{}
}

// reshaped finds the one axis that takes in all of a strand's, as in a flattening.
func (t *tracer) reshaped(in strand, from, to graph.Shape) strand {
	outer, _, inner := from.Split([]int{in.axis})
	for axis, length := range to {
		if before, _, after := to.Split([]int{axis}); length > 1 && outer%before == 0 && inner%after == 0 {
			units := make([]int, length)
			for i := range units {
				units[i] = in.units[i*after/inner%len(in.units)]
			}
			return strand{axis, t.track(units)}
		}
	}
	return strand{}
}

// count notes where a shape spells out a strand's length. What follows from other shapes adapts by itself.
func (t *tracer) count(p port, along strand) {
	switch w := p.wire(); {
	case t.isConstant(w):
		t.lengths = append(t.lengths, stranded{p, along})
	case w.source == nil || w.source.op != "Concat":
	case !isSole(w):
		t.fix(along.units)
	default:
		for i, part := range w.source.inputs {
			if size := t.shape(part).Size(); along.axis >= size {
				along.axis -= size
				continue
			}
			t.count(port{w.source, i}, along)
			return
		}
	}
}
