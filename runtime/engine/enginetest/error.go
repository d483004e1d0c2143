package enginetest

import "math"

// RelativeError compares lengths, with a floor for results that are nearly zero.
func RelativeError[T float32 | float64](got []float32, want []T) float64 {
	difference, norm := 0.0, 0.01*float64(len(want)+1)
	for i := range want {
		x, y := float64(want[i]), float64(got[i])
		difference, norm = difference+(y-x)*(y-x), norm+x*x
	}
	return math.Sqrt(difference / norm)
}
