package gwp_test

import (
	"testing"

	"github.com/onnx-gwp/onnx-gwp/fixtures"
	"github.com/onnx-gwp/onnx-gwp/gwp/mask"
)

func TestPlainMagnitudePruningRunsOnlyOnDataThatIsGiven(t *testing.T) {
	for _, target := range []string{"", "plain"} {
		o := forBytes(t, fixtures.Model)
		o.Score, o.Repair, o.Target = mask.Magnitude, "none", target
		result := prune(t, o)
		if ran := result.Engine != ""; ran != (target != "") || result.Models[1].PrunedZeros != 50 {
			t.Errorf("target %q: measured by %q, with %g%% zeros", target, result.Engine, result.Models[1].PrunedZeros)
		}
	}
}
