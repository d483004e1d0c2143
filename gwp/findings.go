package gwp

import (
	"fmt"
	"slices"

	"github.com/onnx-gwp/onnx-gwp/finetune/diagnose"
)

// A Finding is something wrong with a model's signal.
type Finding struct {
	// Kind is activations-vanish, activations-explode, gradients-vanish, gradients-explode, identical, dead or always-on.
	Kind string `json:"kind"`
	// Layer is where it starts.
	Layer string `json:"layer"`
	Text  string `json:"text"`
}

const (
	// A variance has vanished or exploded once it has changed by this factor: a thousand in size.
	varianceRange = 1e6
	// Healthy ReLU networks reach half, in percent, since depth makes all inputs look alike.
	mostUnits = 90
)

func judgeSignal(layers []*InspectedLayer) []Finding {
	// The scale of the model's input is a matter of preprocessing.
	inner := slices.DeleteFunc(slices.Clone(layers), func(l *InspectedLayer) bool { return l.of.ReadsInput })
	backwards := slices.Clone(inner)
	slices.Reverse(backwards)
	return slices.Concat(
		drift("activations", "on", inner, func(l *InspectedLayer) diagnose.Variance { return l.Activations }),
		drift("gradients", "back", backwards, func(l *InspectedLayer) diagnose.Variance { return l.Gradients }),
		units("identical", "Units are identical", "They compute one feature between them", layers, func(l *InspectedLayer) *float64 { return &l.Identical }),
		units("dead", "ReLUs are dead", "They pass no signal and no gradient", layers, func(l *InspectedLayer) *float64 { return l.Dead }),
		units("always-on", "ReLUs are always on", "The network is linear there", layers, func(l *InspectedLayer) *float64 { return l.AlwaysOn }),
	)
}

// drift compares a variance at the end of its way with that at the start. A dip on the way does no harm.
func drift(what, direction string, way []*InspectedLayer, variance func(*InspectedLayer) diagnose.Variance) []Finding {
	if len(way) < 2 {
		return nil
	}
	start, end := variance(way[0]), variance(way[len(way)-1])
	fate, lost := "vanish", func(v diagnose.Variance) bool { return v <= start/varianceRange }
	if end > start || end == diagnose.Overflow {
		fate, lost = "explode", func(v diagnose.Variance) bool { return v > start*varianceRange || v == diagnose.Overflow }
	}
	from := len(way)
	for from > 0 && lost(variance(way[from-1])) {
		from--
	}
	if from == len(way) {
		return nil
	}
	return []Finding{{what + "-" + fate, way[from].Name,
		fmt.Sprintf("The %s %s from %s %s: their variance goes from %v to %v.", what, fate, way[from].Name, direction, start, end)}}
}

func units(kind, symptom, harm string, layers []*InspectedLayer, share func(*InspectedLayer) *float64) []Finding {
	affected := slices.DeleteFunc(slices.Clone(layers), func(l *InspectedLayer) bool { return share(l) == nil || *share(l) < mostUnits })
	if len(affected) == 0 {
		return nil
	}
	first := affected[0]
	return []Finding{{kind, first.Name,
		fmt.Sprintf("%s in %d of %d layers, first in %s (%.0f%% of its units). %s.", symptom, len(affected), len(layers), first.Name, *share(first), harm)}}
}
