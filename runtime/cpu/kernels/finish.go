package kernels

import "math"

// An After is scalar work on a kernel's result, done before that is stored:
// times Scale, plus Shift, then at least Low, and then at most High.
type After struct{ Scale, Shift, Low, High float32 }

// Unchanged is the After that does nothing.
var Unchanged = After{1, 0, float32(math.Inf(-1)), float32(math.Inf(1))}

func (a *After) apply(x float32) float32 {
	if a == nil {
		return x
	}
	return twins[Min](twins[Max](x*a.Scale+a.Shift, a.Low, 0), a.High, 0)
}

// A Finish is what a convolution does to its sums while they are in registers.
// Both parts are optional, and the After must neither scale nor shift.
type Finish struct {
	Bias  []float32 // for each column
	Clamp *After
}

func (f Finish) bias(columns int) *float32 {
	if f.Bias == nil {
		return nil
	}
	return &f.Bias[:columns][0]
}

func (f Finish) apply(sums []float32) {
	for j, sum := range sums {
		if f.Bias != nil {
			sum += f.Bias[j]
		}
		sums[j] = f.Clamp.apply(sum)
	}
}
