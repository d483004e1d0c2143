package dataset

import (
	"bytes"
	"errors"
	"image"
	"image/color"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// rawFormat gives each pixel's levels unchanged, with its channels together.
func rawFormat(height, width, channels int) Format {
	return Format{Height: height, Width: width, Channels: channels, ChannelsLast: true, Preprocessing: Preprocessing{Scale: 1}}
}

func paint(width, height int, colourAt func(x, y int) color.RGBA) *image.RGBA {
	m := image.NewRGBA(image.Rect(0, 0, width, height))
	for y := range height {
		for x := range width {
			m.SetRGBA(x, y, colourAt(x, y))
		}
	}
	return m
}

func encodePNG(m image.Image) string {
	var data bytes.Buffer
	if err := png.Encode(&data, m); err != nil {
		panic(err)
	}
	return data.String()
}

// greyPNG returns a flat image, which its level identifies through any crop.
func greyPNG(level int) string {
	return encodePNG(paint(4, 4, func(int, int) color.RGBA { return color.RGBA{uint8(level), uint8(level), uint8(level), 255} }))
}

// writeFiles makes a temporary folder of files, given by path and content.
func writeFiles(t testing.TB, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func mustOpen(t testing.TB, path string) *Set {
	t.Helper()
	set, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

// evaluate returns the pixels of every image, one image after another.
func evaluate(t testing.TB, set *Set, format Format) []float32 {
	t.Helper()
	var pixels []float32
	for batch, err := range set.Batches(format, 3) {
		if err != nil {
			t.Fatal(err)
		}
		pixels = append(pixels, batch.Pixels[:batch.Count*format.Size()]...)
	}
	return pixels
}

// classOfLevel maps the level of each flat image to its class, or to "" if the set has no labels.
func classOfLevel(t testing.TB, set *Set) map[int]string {
	t.Helper()
	classes := map[int]string{}
	for i, level := range evaluate(t, set, rawFormat(1, 1, 1)) {
		classes[int(level)] = ""
		if set.Labelled() {
			classes[int(level)] = set.Classes()[set.Labels()[i]]
		}
	}
	checkEqual(t, set.Len(), len(classes))
	return classes
}

func checkEqual[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func checkError(t testing.TB, err error, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got error %q, want one line with %q", err, want)
		}
	}
}

// differences returns the mean and the largest absolute difference.
func differences[A, B uint8 | float32](t testing.TB, a []A, b []B) (mean, largest float64) {
	t.Helper()
	if len(a) != len(b) {
		t.Fatalf("got %d values, want %d", len(a), len(b))
	}
	for i := range a {
		difference := math.Abs(float64(a[i]) - float64(b[i]))
		mean, largest = mean+difference/float64(len(a)), max(largest, difference)
	}
	return mean, largest
}

func checkWithin(t testing.TB, what string, got, low, high float64) {
	t.Helper()
	if !(low <= got && got <= high) {
		t.Errorf("%s is %.4g, want %.4g to %.4g", what, got, low, high)
	}
}
