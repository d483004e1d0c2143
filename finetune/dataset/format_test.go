package dataset

import (
	"image/color"
	"testing"
)

func TestPreprocessingAndLayout(t *testing.T) {
	orangeThenBlue := paint(2, 1, func(x, _ int) color.RGBA { return []color.RGBA{{255, 102, 0, 255}, {0, 0, 255, 255}}[x] })
	set := mustOpen(t, writeFiles(t, map[string]string{"a.png": encodePNG(orangeThenBlue)}))
	for _, test := range []struct {
		name         string
		channels     int
		channelsLast bool
		want         []float32
		description  string
	}{
		{"raw", 3, false, []float32{255, 0, 102, 0, 0, 255}, "raw (RGB, 0 to 255)"},
		{"raw", 1, false, []float32{136, 29}, "raw (0 to 255)"},
		{"unit", 3, true, []float32{1, 0.4, 0, 0, 0, 1}, "unit (RGB, 0 to 1)"},
		{"signed", 3, true, []float32{1, -0.2, -1, -1, -1, 1}, "signed (RGB, 0 to 1, mean 0.5, std 0.5)"},
		{"caffe", 3, true, []float32{-104, -15, 132, 151, -117, -123}, "caffe (BGR, 0 to 255, mean 104 117 123)"},
		{
			"imagenet", 3, false, []float32{2.2489, -2.1179, -0.25, -2.0357, -1.8044, 2.64},
			"imagenet (RGB, 0 to 1, mean 0.485 0.456 0.406, std 0.229 0.224 0.225)",
		},
		{"imagenet", 1, false, []float32{0.3732, -1.4835}, "imagenet (0 to 1, mean 0.449, std 0.226)"},
	} {
		preprocessing, err := NamedPreprocessing(test.name, test.channels)
		if err != nil {
			t.Fatal(err)
		}
		checkEqual(t, preprocessing.String(), test.description)
		got := evaluate(t, set, Format{1, 2, test.channels, test.channelsLast, preprocessing})
		if _, largest := differences(t, got, test.want); largest > 1e-4 {
			t.Errorf("%v: got %v, want %v", preprocessing, got, test.want)
		}
	}
}

func TestBadPreprocessingIsExplained(t *testing.T) {
	_, err := NamedPreprocessing("torch", 3)
	checkError(t, err, `"torch": use imagenet, unit`)
	_, err = NamedPreprocessing("unit", 4)
	checkError(t, err, "not 4")

	format := rawFormat(8, 8, 3)
	format.Std = []float32{1, 1}
	checkError(t, format.Check(), "one for each of 3 channels")
	format.Std = []float32{0}
	checkError(t, format.Check(), "must not be 0")
}
