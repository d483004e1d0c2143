package dataset

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
)

func TestGeneratedImagesDependOnSeedAndIndex(t *testing.T) {
	format := rawFormat(16, 16, 3)
	second := evaluate(t, Generated(2, 1).Slice(1, 2), format)
	checkEqual(t, evaluate(t, Generated(9, 1).Slice(1, 2), format), second)
	for _, other := range []*Set{Generated(1, 1), Generated(2, 2).Slice(1, 2)} {
		if slices.Equal(evaluate(t, other, format), second) {
			t.Error("another index or seed gave the same image")
		}
	}
}

func TestGeneratedImagesHaveTheStatisticsOfPhotographs(t *testing.T) {
	var green []float64
	for rgb := range slices.Chunk(evaluate(t, Generated(24, 1), rawFormat(224, 224, 3)), 3) {
		green = append(green, float64(rgb[1]))
	}
	mean, deviation := stat.MeanStdDev(green, nil)
	checkWithin(t, "mean", mean, 100, 130)
	checkWithin(t, "deviation", deviation, 50, 70)
	checkWithin(t, "correlation of neighbours", stat.Correlation(green[1:], green[:len(green)-1], nil), 0.85, 0.98)
}

func TestPinkNoiseFallsWithFrequency(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	// With power 1/f² at each frequency, the covariance at a lag is the spectrum's cosine transform.
	var covariance, variance float64
	for u := -leavesSide / 2; u < leavesSide/2; u++ {
		for v := -leavesSide / 2; v < leavesSide/2; v++ {
			power := math.Pow(math.Hypot(float64(u), float64(v))+1, -2)
			covariance, variance = covariance+power*math.Cos(2*math.Pi*float64(u)/leavesSide), variance+power
		}
	}
	want := covariance / variance

	noise := pinkNoise(random, 1, 7)
	checkWithin(t, "deviation", stat.PopStdDev(noise, nil), 6.999, 7.001)
	for direction, lag := range map[string]int{"across": 1, "down": leavesSide} {
		checkWithin(t, "correlation "+direction, stat.Correlation(noise[lag:], noise[:len(noise)-lag], nil), want-0.05, want+0.05)
	}
}

func TestLeavesHaveTheRightArea(t *testing.T) {
	area := func(fill func(*canvas)) (covered float64) {
		c := new(canvas)
		fill(c)
		for y := range c {
			for _, colour := range &c[y] {
				covered += float64(colour)
			}
		}
		return covered
	}
	ellipse := area(func(c *canvas) { c.fillEllipse(0, 100, 200, 80, 1) })
	checkWithin(t, "half an ellipse", ellipse/(math.Pi*50*80/2), 0.99, 1.01)
	triangle := area(func(c *canvas) { c.fillConvex([]point{{100, 10}, {200, 110}, {20, 110}}, 1) })
	checkWithin(t, "triangle", triangle/(180*100/2), 0.99, 1.01)
}
