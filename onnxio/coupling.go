package onnxio

import (
	"slices"

	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// A Coupling sorts a model's channels into units, each of which can leave the model
// only as a whole: filters whose outputs are added or multiplied, the groups of
// convolutions that carry them on, and the inputs of the layers that read them.
// Nothing on the way mixes two units, so one whose readers' weights are zero has no effect.
type Coupling struct {
	// Units is one more than the highest unit. Unit 0 is all that must stay.
	Units int
	// Layers are those that have a part in some other unit, in the model's order.
	Layers []CoupledLayer

	model  *Model
	shapes []graph.Shape
}

// A CoupledLayer has the unit of each of a layer's filters and input channels. Either
// list is nil if all must stay. A grouped convolution's inputs go with its filters, and are not listed.
type CoupledLayer struct {
	*Layer
	FilterUnits, InputUnits []int
	// Positions is how often each weight is used in a run.
	Positions int
}

// Couple follows the channels through the model, on inputs of the given shapes, which the file must take as it is.
func (m *Model) Couple(shapes ...graph.Shape) (_ *Coupling, err error) {
	if err := m.Check(); err != nil {
		return nil, err
	}
	defer m.blame(&err)
	defer graph.Catch(&err)
	t := m.trace(shapes)
	c := &Coupling{Units: t.settle(), model: m, shapes: shapes}
	for _, l := range t.layers {
		if l.FilterUnits, l.InputUnits = orNil(l.FilterUnits), orNil(l.InputUnits); l.FilterUnits != nil || l.InputUnits != nil {
			c.Layers = append(c.Layers, l)
		}
	}
	return c, nil
}

func orNil(units []int) []int {
	if slices.ContainsFunc(units, func(unit int) bool { return unit != fixed }) {
		return units
	}
	return nil
}

// SumByInput adds up values that are laid out like the layer's weights, to one for each input channel.
func (l *Layer) SumByInput(values *graph.Node) *graph.Node {
	canonical := graph.Substitute([]*graph.Node{l.canonical}, map[*graph.Node]*graph.Node{l.Weight: values})[0]
	return graph.Reshape(graph.Sum(graph.Reshape(canonical, l.Filters, l.Channels, l.Taps), 0, 2), l.Channels)
}

const fixed = 0

// A partition is a union-find structure. Each set is known by its least member.
type partition struct {
	parents []int
	lists   [][]int // all that were handed out
}

// fresh makes units that are each a set of their own.
func (p *partition) fresh(count int) []int {
	first := len(p.parents)
	for i := range count {
		p.parents = append(p.parents, first+i)
	}
	return p.track(p.parents[first:])
}

// track returns a copy of a list that [partition.settle] will renumber.
func (p *partition) track(units []int) []int {
	p.lists = append(p.lists, slices.Clone(units))
	return p.lists[len(p.lists)-1]
}

func (p *partition) find(unit int) int {
	for p.parents[unit] != unit {
		p.parents[unit] = p.parents[p.parents[unit]]
		unit = p.parents[unit]
	}
	return unit
}

func (p *partition) join(a, b int) {
	a, b = p.find(a), p.find(b)
	p.parents[max(a, b)] = min(a, b)
}

func (p *partition) fix(units []int) {
	for _, unit := range units {
		p.join(unit, fixed)
	}
}

// settle numbers the sets in order, in every list, and returns how many there are.
func (p *partition) settle() int {
	numbers := map[int]int{}
	for unit := range p.parents {
		if p.find(unit) == unit {
			numbers[unit] = len(numbers)
		}
	}
	for _, list := range p.lists {
		for i, unit := range list {
			list[i] = numbers[p.find(unit)]
		}
	}
	return len(numbers)
}
