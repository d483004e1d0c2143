package initializer

import (
	"math"
	"slices"

	"github.com/onnx-gwp/onnx-gwp/onnxio"
)

// Rectifiers pass about half of their input: ReLU, and its leaky and smooth relatives.
var rectifiers = []string{"Relu", "LeakyRelu", "PRelu", "ThresholdedRelu", "Elu", "Celu", "Gelu", "Swish", "HardSwish", "Mish", "Softplus"}

func isRectifier(a onnxio.Activation) bool { return slices.Contains(rectifiers, a.Op) }

// forwardGain follows PyTorch's table.
func forwardGain(a onnxio.Activation) float64 {
	switch {
	case isRectifier(a):
		return math.Sqrt(2 / (1 + a.Slope*a.Slope))
	case a.Op == "Tanh":
		return 5.0 / 3
	case a.Op == "Selu":
		return 0.75
	}
	return 1
}

// backwardGain is one over the activation's root-mean-square slope near zero.
func backwardGain(a onnxio.Activation) float64 {
	switch a.Op {
	case "Sigmoid", "HardSigmoid":
		return 4
	case "Tanh":
		return 1
	}
	return forwardGain(a)
}
