package dataset

import (
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/onnx-gwp/onnx-gwp/internal/testenv"
)

// torchvision returns what its usual evaluation transform makes of the set's files.
func torchvision(t *testing.T, set *Set, side int) []uint8 {
	t.Helper()
	arguments := []string{filepath.Join("testdata", "transform.py"), strconv.Itoa(side)}
	for _, it := range set.items {
		arguments = append(arguments, it.picture.(file).name)
	}
	pixels, err := exec.CommandContext(t.Context(), testenv.Python(t), arguments...).Output()
	if err != nil {
		t.Fatal(err)
	}
	return pixels
}

func TestResizingMatchesPillow(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	files := map[string]string{}
	for i, size := range [][2]int{{500, 375}, {333, 701}, {256, 256}, {40, 23}} {
		files[strconv.Itoa(i)+".png"] = encodePNG(noiseImage(random, size[0], size[1]))
	}
	set := mustOpen(t, writeFiles(t, files))
	for _, side := range []int{32, 224} {
		want := torchvision(t, set, side)
		mean, largest := differences(t, evaluate(t, set, rawFormat(side, side, 3)), want)
		checkWithin(t, "mean error", mean, 0, 0.05)
		checkWithin(t, "largest error", largest, 0, 1)
	}
}

func TestPhotographsMatchPillow(t *testing.T) {
	for _, folder := range []string{"office31", "imagenet-val", "imagenet-calibration"} {
		set := mustOpen(t, testenv.SharedData(t, folder)).Sample(40, 1)
		want := torchvision(t, set, 224)
		mean, largest := differences(t, evaluate(t, set, rawFormat(224, 224, 3)), want)
		t.Logf("%s: mean error %.2f levels, largest %.0f", folder, mean, largest)
		checkWithin(t, folder+": mean error", mean, 0, 0.6) // JPEG decoders differ in how they smooth chroma.
	}
}
