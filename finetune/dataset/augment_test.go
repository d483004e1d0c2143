package dataset

import (
	"image"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestDefaultAugmentation(t *testing.T) {
	checkEqual(t, DefaultAugmentation(rawFormat(65, 65, 3)), Photo)
	checkEqual(t, DefaultAugmentation(rawFormat(64, 64, 3)), Light)
	checkEqual(t, DefaultAugmentation(rawFormat(224, 224, 1)), Light)
}

func TestPhotoCropsCoverTheirRange(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var areas, aspects []float64
	flips := 0
	for range 2000 {
		v := Photo.vary(wholeView, rawFormat(224, 224, 3), random)
		if min(v.x.start, v.y.start) < 0 || max(v.x.start+v.x.length, v.y.start+v.y.length) > 1 || v.y.flip {
			t.Fatalf("%+v leaves the image or turns it over", v)
		}
		areas, aspects = append(areas, v.x.length*v.y.length), append(aspects, v.x.length/v.y.length)
		if v.x.flip {
			flips++
		}
	}
	checkWithin(t, "smallest area", slices.Min(areas), 0.35, 0.36)
	checkWithin(t, "largest area", slices.Max(areas), 0.95, 1)
	checkWithin(t, "smallest aspect", slices.Min(aspects), 0.75, 0.76)
	checkWithin(t, "largest aspect", slices.Max(aspects), 1.32, 4.0/3)
	checkWithin(t, "flips", float64(flips), 900, 1100)
}

func TestLightOnlyShifts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	shifts := map[int]bool{}
	for range 200 {
		v := Light.vary(wholeView, rawFormat(28, 28, 1), random)
		shifts[v.x.shift], shifts[v.y.shift] = true, true
		if v.x.shift, v.y.shift = 0, 0; v != wholeView {
			t.Fatalf("got view %+v", v)
		}
	}
	checkEqual(t, slices.Sorted(maps.Keys(shifts)), []int{-2, -1, 0, 1, 2})
}

func TestCentreCropKeepsTheAspect(t *testing.T) {
	// torchvision resizes 500x375 to 341x256, and crops from (58, 16).
	want := view{span{start: 58.0 / 341, length: 224.0 / 341}, span{start: 16.0 / 256, length: 224.0 / 256}}
	if got := centreCrop(image.Pt(500, 375), rawFormat(224, 224, 3)); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
