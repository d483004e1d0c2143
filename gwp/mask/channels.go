package mask

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/onnx-gwp/onnx-gwp/onnxio"
)

// Channels chooses units of a [onnxio.Coupling] to remove.
//
// Until the model is written it keeps its shapes. A unit is masked in the layers that
// read it, and its own filters stay as they are, so that regrowth has a feature to draw on.
type Channels struct {
	*onnxio.Coupling
	families []*family
	// Targets are the layers that read some unit which may go, and Changed all that have a part in one.
	Targets []*Target
	Changed []*onnxio.Layer
}

// A family is units that have the same parts in the same layers.
type family struct {
	units []int
	parts []part
	// Units go in steps that keep the layers' widths multiples of a vector.
	step int
}

// A part is how many filters and input channels of a coupled layer a unit has.
type part struct{ layer, filters, inputs int }

// NewChannels lets a unit go if the layers that make it are all among those chosen, and none that it touches is barred.
func NewChannels(coupling *onnxio.Coupling, chosen, barred func(*onnxio.Layer) bool) *Channels {
	parts := make([][]part, coupling.Units)
	for i, l := range coupling.Layers {
		own := func(unit int) *part {
			if last := len(parts[unit]) - 1; last < 0 || parts[unit][last].layer != i {
				parts[unit] = append(parts[unit], part{layer: i})
			}
			return &parts[unit][len(parts[unit])-1]
		}
		for _, unit := range l.FilterUnits {
			own(unit).filters++
		}
		for _, unit := range l.InputUnits {
			own(unit).inputs++
		}
	}
	c, byParts := &Channels{Coupling: coupling}, map[string]*family{}
	for unit := 1; unit < len(parts); unit++ {
		if slices.ContainsFunc(parts[unit], func(p part) bool {
			l := coupling.Layers[p.layer].Layer
			return barred(l) || p.filters > 0 && l.Groups == 1 && !chosen(l)
		}) {
			continue
		}
		key := fmt.Sprint(parts[unit])
		if byParts[key] == nil {
			byParts[key] = &family{parts: parts[unit]}
			c.families = append(c.families, byParts[key])
		}
		byParts[key].units = append(byParts[key].units, unit)
	}
	c.families = slices.DeleteFunc(c.families, func(f *family) bool { return !f.chooseStep() })
	for i, l := range coupling.Layers {
		if c.somePart(func(p part) bool { return p.layer == i }) {
			c.Changed = append(c.Changed, l.Layer)
		}
		if c.somePart(func(p part) bool { return p.layer == i && p.inputs > 0 }) {
			c.Targets = append(c.Targets, &Target{Layer: l.Layer})
		}
	}
	return c
}

func (c *Channels) somePart(is func(part) bool) bool {
	return slices.ContainsFunc(c.families, func(f *family) bool { return slices.ContainsFunc(f.parts, is) })
}

// chooseStep reports whether the family is wide enough to lose anything.
func (f *family) chooseStep() bool {
	if !slices.ContainsFunc(f.parts, func(p part) bool { return p.inputs > 0 }) || f.parts[0].filters == 0 {
		return false
	}
	multiple := 8
	if len(f.units)*f.parts[0].filters >= 128 {
		multiple = 16
	}
	for f.step = 1; slices.ContainsFunc(f.parts, func(p part) bool { return f.step*p.filters%multiple != 0 }); {
		f.step *= 2
	}
	return len(f.units) > f.step
}

// below is the next narrower width, in units.
func (f *family) below(width int) int { return (width - 1) / f.step * f.step }

// Choose marks the units to remove, so that the changed layers lose about the given share of their
// weights, and returns the share that they do lose. Globally, the families compete by
// their scores for what they save. Otherwise each loses the same share of its width.
func (c *Channels) Choose(r Rule, rate float64, globally bool) (removed []bool, reached float64) {
	scores := make([]float64, c.Units)
	for _, t := range c.Targets {
		for i, score := range r.inputScores(t) {
			scores[c.inputUnits(t)[i]] += score
		}
	}
	b, widths := c.newBudget(), map[*family]int{}
	for _, f := range c.families {
		widths[f] = len(f.units)
		slices.SortFunc(f.units, func(a, b int) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), a-b) })
	}
	price := func(f *family) float64 {
		width, narrower := widths[f], f.below(widths[f])
		left := float64(width+narrower) / float64(2*len(f.units))
		switch {
		case narrower == 0:
			return math.Inf(1)
		case !globally:
			return -left
		}
		harm := 0.0
		for _, unit := range f.units[narrower:width] {
			harm += scores[unit]
		}
		// Scores hold only for small changes: the fewer units are left, the less they can make up for.
		// Work counts for most, or else late layers would shrink the file and leave it slow.
		weights, work := b.saving(f, width-narrower)
		return harm / (left * left) / (work + 0.3*weights)
	}
	for reached < rate {
		f := slices.MinFunc(c.families, func(a, b *family) int { return cmp.Compare(price(a), price(b)) })
		count := widths[f] - f.below(widths[f])
		weights, _ := b.saving(f, count)
		if count == widths[f] || reached > 0 && reached+weights/2 > rate {
			break
		}
		b.spend(f, count)
		widths[f], reached = widths[f]-count, reached+weights
	}
	removed = make([]bool, c.Units)
	for _, f := range c.families {
		for _, unit := range f.units[widths[f]:] {
			removed[unit] = true
		}
	}
	for _, t := range c.Targets {
		t.removedInputs = pick(removed, c.inputUnits(t))
	}
	return removed, reached
}

func (c *Channels) inputUnits(t *Target) []int {
	return c.Layers[slices.IndexFunc(c.Layers, func(l onnxio.CoupledLayer) bool { return l.Layer == t.Layer })].InputUnits
}

func pick(marks []bool, units []int) []bool {
	picked := make([]bool, len(units))
	for i, unit := range units {
		picked[i] = marks[unit]
	}
	return picked
}

// A budget has the layers' widths as units are taken from them.
type budget struct {
	layers          []onnxio.CoupledLayer
	filters, inputs []int
	weights, work   float64 // of the changed layers at their full widths
}

func (c *Channels) newBudget() *budget {
	b := &budget{layers: c.Layers}
	for _, l := range c.Layers {
		b.filters, b.inputs = append(b.filters, l.Filters), append(b.inputs, l.Channels)
		if size := float64(l.Weight.Size()); slices.Contains(c.Changed, l.Layer) {
			b.weights, b.work = b.weights+size, b.work+size*float64(l.Positions)
		}
	}
	return b
}

// saving is the shares of the weights and of the multiplications that some of a family's units take.
func (b *budget) saving(f *family, count int) (weights, work float64) {
	for _, p := range f.parts {
		filters, inputs := b.filters[p.layer], b.inputs[p.layer]
		saved := float64((filters*inputs - (filters-count*p.filters)*(inputs-count*p.inputs)) * b.layers[p.layer].Taps)
		weights, work = weights+saved/b.weights, work+saved*float64(b.layers[p.layer].Positions)/b.work
	}
	return weights, work
}

func (b *budget) spend(f *family, count int) {
	for _, p := range f.parts {
		b.filters[p.layer] -= count * p.filters
		b.inputs[p.layer] -= count * p.inputs
	}
}

// Sweep finds the units that no layer reads any more, and zeroes their filters too.
func (c *Channels) Sweep() (removed []bool) {
	read := make([]bool, c.Units)
	for _, t := range c.Targets {
		for i, magnitude := range t.inputMagnitudes() {
			read[c.inputUnits(t)[i]] = read[c.inputUnits(t)[i]] || magnitude > 0
		}
	}
	removed = make([]bool, c.Units)
	for _, f := range c.families {
		unread := slices.DeleteFunc(slices.Clone(f.units), func(unit int) bool { return read[unit] })
		// Any that were dead before stay, as far as the width needs them.
		width := max(1, len(f.units)-len(unread))
		slices.Sort(unread)
		for _, unit := range unread[:max(0, len(f.units)-f.below(width)-f.step)] {
			removed[unit] = true
		}
	}
	for _, l := range c.Layers {
		weights, size := l.Canonical(l.Weight.Data), l.Channels*l.Taps
		for filter, gone := range pick(removed, l.FilterUnits) {
			if gone {
				clear(weights[filter*size:][:size])
			}
		}
		copy(l.Weight.Data, l.Stored(weights))
	}
	return removed
}
