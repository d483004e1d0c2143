// Package initializer draws weights afresh, by the schemes of Glorot and Bengio
// (2010) and He et al. (2015), or from a distribution that is given.
package initializer

import (
	"math"
	"math/rand/v2"

	"github.com/onnx-gwp/onnx-gwp/onnxio"
)

// A Scheme gives the distribution of a layer's weights.
type Scheme func(Layer) Distribution

// A Layer is what a scheme goes by.
type Layer struct {
	FanIn, FanOut int
	Activation    onnxio.Activation
}

// Describe counts the fans as PyTorch does, which leaves groups out of the fan-out.
func Describe(m *onnxio.Model, l *onnxio.Layer) Layer {
	return Layer{l.Channels * l.Taps, l.Filters * l.Taps, m.ActivationAfter(l)}
}

// A Distribution is normal or uniform, or with no deviation a constant.
type Distribution struct {
	Mean    float64 `json:"mean"`
	Std     float64 `json:"std"`
	Uniform bool    `json:"uniform"`
}

// Fill overwrites weights with samples. A constant needs no source of randomness.
func (d Distribution) Fill(weights []float32, random *rand.Rand) {
	for i := range weights {
		switch {
		case d.Std == 0:
			weights[i] = float32(d.Mean)
		case d.Uniform:
			weights[i] = float32(d.Mean + d.Std*math.Sqrt(3)*float64(2*random.Float32()-1))
		default:
			weights[i] = float32(d.Mean + d.Std*random.NormFloat64())
		}
	}
}

// Auto is He's scheme before a rectifier, and Xavier's elsewhere.
func Auto(l Layer) Distribution {
	if isRectifier(l.Activation) {
		return He(false, false)(l)
	}
	return Xavier(true, 0)(l)
}

// He has a variance of 2/F, where F is the fan-in or the fan-out.
func He(uniform, fanOut bool) Scheme {
	return func(l Layer) Distribution {
		if fanOut {
			return centred(2/float64(l.FanOut), uniform)
		}
		return centred(2/float64(l.FanIn), uniform)
	}
}

// Xavier has a variance of gain² over the mean of the fans. A gain of 0 stands for the activation's.
func Xavier(uniform bool, gain float64) Scheme {
	return func(l Layer) Distribution {
		g := gain
		if g == 0 {
			g = forwardGain(l.Activation)
		}
		return centred(2*g*g/float64(l.FanIn+l.FanOut), uniform)
	}
}

// XavierBackward is [Xavier] with the gain that keeps the gradients' variance while activations are near zero.
func XavierBackward(uniform bool) Scheme {
	return func(l Layer) Distribution { return Xavier(uniform, backwardGain(l.Activation))(l) }
}

// Torch is how PyTorch starts a linear layer: uniform within ±1/√fan-in. The
// adaptation methods were published with it.
func Torch(l Layer) Distribution { return centred(1/float64(3*l.FanIn), true) }

func fixed(mean, std float64, uniform bool) Scheme {
	return func(Layer) Distribution { return Distribution{mean, std, uniform} }
}

func centred(variance float64, uniform bool) Distribution {
	return Distribution{Std: math.Sqrt(variance), Uniform: uniform}
}
