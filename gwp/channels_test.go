package gwp_test

import (
	"math"
	"testing"

	"github.com/onnx-gwp/onnx-gwp/finetune/adapt"
	"github.com/onnx-gwp/onnx-gwp/fixtures"
	"github.com/onnx-gwp/onnx-gwp/gwp"
	"github.com/onnx-gwp/onnx-gwp/gwp/mask"
	"github.com/onnx-gwp/onnx-gwp/onnxio"
)

// expectNarrowed reads the written file afresh, and compares its layers with the input's.
func expectNarrowed(t *testing.T, o gwp.Options, result *gwp.Result) {
	t.Helper()
	before, after := must(onnxio.Read(o.Model)).Layers(), must(onnxio.Read(o.Output)).Layers()
	var had, has float64
	for i, l := range after {
		if l.Filters != before[i].Filters && l.Filters%8 != 0 {
			t.Errorf("%s has %d filters", l.Name, l.Filters)
		}
		if result.Layers[i].Pruned {
			had, has = had+float64(before[i].Weight.Size()), has+float64(l.Weight.Size())
		}
	}
	if removed, said := 1-has/had, result.Models[1].PrunedZeros; math.Abs(removed-o.Rate) > 0.06 || math.Abs(100*removed-said) > 0.5 {
		t.Errorf("%.1f%% of the weights went, and the result says %.1f%%", 100*removed, said)
	}
}

func TestChannelsAreRemovedByEveryScore(t *testing.T) {
	top1 := map[mask.Score]float64{}
	for _, score := range mask.Scores {
		o := forBytes(t, fixtures.Model)
		o.Pattern.Channel, o.Score, o.Rate, o.Target, o.Eval = true, score, 0.4, "plain", "plain"
		result := prune(t, o)
		expectNarrowed(t, o, result)
		top1[score] = *result.Models[1].Top1
	}
	o := forBytes(t, fixtures.Model)
	o.Pattern.Channel, o.Rate, o.Target, o.Eval, o.Repair = true, 0.4, "plain", "plain", "none"
	if unrepaired := *prune(t, o).Models[1].Top1; top1[mask.GWP] < max(90, unrepaired, top1[mask.Random]) {
		t.Errorf("top-1 is %v, and %g without repair", top1, unrepaired)
	}
}

func TestTrainingRemovesChannelsAndGrowsThemBack(t *testing.T) {
	o := adapting(t, 128)
	o.Pattern.Channel, o.Head, o.Method = true, "new", adapt.MI // whose start knows only the source
	result := prune(t, o)
	expectNarrowed(t, o, result)
	start, sparse, redense := result.Models[0], result.Models[1], result.Models[2]
	if redense.Bytes < start.Bytes || redense.Zeros > 10 || min(*sparse.Top1, *redense.Top1) < *start.Top1+15 {
		t.Errorf("top-1 went from %g to %g and %g, with %g%% zeros in %d bytes", *start.Top1, *sparse.Top1, *redense.Top1, redense.Zeros, redense.Bytes)
	}
}

func TestAnExcludedLayerKeepsItsShape(t *testing.T) {
	o := forBytes(t, fixtures.Model)
	spared := must(onnxio.Read(o.Model)).Layers()[2]
	o.Pattern.Channel, o.Score, o.Repair, o.Rate, o.Exclude = true, mask.Magnitude, "none", 0.3, []string{spared.Name}
	expectNarrowed(t, o, prune(t, o))
	if got := must(onnxio.Read(o.Output)).Layers()[2].Weight.Shape; !got.Equal(spared.Weight.Shape) {
		t.Errorf("it went from %v to %v", spared.Weight.Shape, got)
	}
}
