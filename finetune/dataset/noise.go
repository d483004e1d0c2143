package dataset

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/dsp/fourier"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// pinkNoise returns a square of Gaussian noise, of side leavesSide and with the given standard
// deviation, whose amplitude falls with frequency f as 1/f^exponent.
func pinkNoise(random *rand.Rand, exponent, deviation float64) []float64 {
	const side, half = leavesSide, leavesSide/2 + 1 // The spectrum of real values is symmetric.

	var (
		spectrum  = make([]complex128, side*half)
		column    = make([]complex128, side)
		amplitude [half]float64
		down      = fourier.NewCmplxFFT(side)
	)
	for u := range half {
		for v := range amplitude {
			amplitude[v] = math.Exp(-exponent * math.Log(math.Sqrt(float64(u*u+v*v))+1))
			if u == 0 || u == half-1 {
				amplitude[v] *= math.Sqrt2 // These columns have no mirror image to add to them.
			}
		}
		for v := range column {
			a := amplitude[min(v, side-v)]
			column[v] = complex(a*random.NormFloat64(), a*random.NormFloat64())
		}
		for y, value := range down.Sequence(column, column) {
			spectrum[y*half+u] = value
		}
	}

	noise, across := make([]float64, side*side), fourier.NewFFT(side)
	for y := range side {
		across.Sequence(noise[y*side:][:side], spectrum[y*half:][:half])
	}
	floats.Scale(deviation/stat.PopStdDev(noise, nil), noise)
	return noise
}
