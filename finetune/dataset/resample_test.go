package dataset

import (
	"image"
	"image/color"
	"math"
	"math/rand/v2"
	"testing"
)

func noiseImage(random *rand.Rand, width, height int) *image.RGBA {
	return paint(width, height, func(int, int) color.RGBA {
		return color.RGBA{uint8(random.Uint32()), uint8(random.Uint32()), uint8(random.Uint32()), 255}
	})
}

// tent is the weight of an input pixel in an output pixel, before normalising.
func tent(s span, input, inputs, output, outputs int) float64 {
	if s.flip {
		output = outputs - 1 - output
	}
	output = min(max(output+s.shift, 0), outputs-1)
	centre := (s.start + s.length*(float64(output)+0.5)/float64(outputs)) * float64(inputs)
	width := max(1, s.length*float64(inputs)/float64(outputs))
	return max(0, 1-math.Abs(float64(input)+0.5-centre)/width)
}

func TestResampleFollowsTheFormula(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var reused resampler
	for range 200 {
		src := noiseImage(random, 1+random.IntN(30), 1+random.IntN(30))
		width, height := 1+random.IntN(12), 1+random.IntN(12)
		v := randomCrop(random)
		v.y.shift = random.IntN(5) - 2

		for i, p := range reused.resample(v.crop(src, width, height)) {
			var sum [3]float64
			var total float64
			for y := range src.Rect.Dy() {
				for x := range src.Rect.Dx() {
					weight := tent(v.x, x, src.Rect.Dx(), i%width, width) * tent(v.y, y, src.Rect.Dy(), i/width, height)
					total += weight
					for channel := range sum {
						sum[channel] += weight * float64(src.Pix[src.PixOffset(x, y)+channel])
					}
				}
			}
			r, g, b := p.rgb()
			for channel, got := range []uint8{r, g, b} {
				// Each of the two passes rounds to a whole level.
				if want := sum[channel] / total; math.Abs(float64(got)-want) > 1.1 {
					t.Fatalf("%v to %dx%d through %+v: pixel %d is %d, want %.2f", src.Rect.Size(), width, height, v, i, got, want)
				}
			}
		}
	}
}
