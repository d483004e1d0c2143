//go:build full

package gwp_test

import (
	"os"
	"testing"

	"github.com/onnx-gwp/onnx-gwp/internal/testenv"
)

func TestDeepResidualNetworksTrainFromScratch(t *testing.T) {
	for _, name := range []string{"ace_resnet20_cifar10.onnx", "onnc_resnet20.onnx"} { // folded, and not
		o := forBytes(t, initialised(t, must(os.ReadFile(testenv.SharedData(t, "models", name))), "he-normal"))
		o.Source, o.Rate, o.Steps, o.Batch = "plain", 0, 160, 16
		if top1 := *prune(t, o).Models[1].Top1; top1 < 70 {
			t.Errorf("%s reached %.1f%%", name, top1)
		}
	}
}
