package onnxio

import (
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxpb"
)

// An Activation is the nonlinear function that a layer's output goes through.
type Activation struct {
	// Op is the ONNX operator that it amounts to, or "" if there is none.
	Op string
	// Slope is that of LeakyRelu or PRelu below zero.
	Slope float64
}

var (
	normalisations = []string{"BatchNormalization", "InstanceNormalization", "GroupNormalization", "LayerNormalization", "RMSNormalization"}
	// carriers hand a layer's output on without mixing its channels.
	carriers   = []string{"Dropout", "MaxPool", "AveragePool", "GlobalAveragePool", "Pad"}
	arithmetic = []string{"Add", "Sum", "Sub", "Mul", "Div", "Concat", "Split", "Slice"}
	// spelledOut names what an operator is part of when it gates its own input.
	spelledOut = map[string]string{"Sigmoid": "Swish", "HardSigmoid": "HardSwish", "Tanh": "Gelu", "Erf": "Gelu"}
)

// ActivationAfter finds the nearest activation between a layer and the next ones,
// looking through additions, normalisation and pooling.
func (m *Model) ActivationAfter(l *Layer) Activation {
	reached := follow(l.weight.outputs[0], func(s *step) bool { return s.isAnyOf(views, carriers, normalisations, arithmetic) })
	for _, w := range reached {
		for _, reader := range w.readers {
			if name := spelledOut[reader.op]; name != "" && gates(reader.step, reached) {
				return Activation{Op: name}
			}
			if a := activationAt(reader.step); a.Op != "" {
				return a
			}
		}
	}
	return Activation{}
}

func activationAt(s *step) Activation {
	switch s.op {
	case "LeakyRelu":
		if alpha := s.attributes["alpha"]; alpha != nil {
			return Activation{s.op, float64(alpha.GetFloat())}
		}
		return Activation{s.op, 0.01}
	case "PRelu":
		if slopes := storedBehind(s.input(1), views); slopes != nil {
			return Activation{s.op, stat.Mean(onnxpb.Convert[float64](slopes.elements()), nil)}
		}
	case "Clip": // as ReLU6 is exported
		floor, attribute := storedBehind(s.input(1), views), s.attributes["min"]
		if floor != nil && floor.elements()[0] == 0 || attribute != nil && attribute.GetFloat() == 0 {
			return Activation{Op: "Relu"}
		}
	case "Softmax", "LogSoftmax", "Dropout":
	default:
		if activationOperators[s.op] != nil {
			return Activation{Op: s.op}
		}
	}
	return Activation{}
}

// gates reports whether a step's result, perhaps scaled and shifted, multiplies one of the wires.
func gates(s *step, wires []*wire) bool {
	return len(s.outputs) > 0 && slices.ContainsFunc(follow(s.outputs[0], (*step).isAffine), func(w *wire) bool {
		return slices.ContainsFunc(w.readers, func(p port) bool {
			return p.op == "Mul" && p.index < 2 && slices.Contains(wires, p.input(1-p.index))
		})
	})
}

// follow lists a wire and those that come of it through the steps that pass, nearest first.
func follow(start *wire, passes func(*step) bool) []*wire {
	wires, seen := []*wire{start}, map[*step]bool{}
	for i := 0; i < len(wires); i++ {
		if wires[i] == nil {
			continue
		}
		for _, reader := range wires[i].readers {
			if !seen[reader.step] && passes(reader.step) {
				seen[reader.step], wires = true, append(wires, reader.outputs...)
			}
		}
	}
	return slices.DeleteFunc(wires, func(w *wire) bool { return w == nil })
}

func (s *step) isAnyOf(lists ...[]string) bool {
	return slices.ContainsFunc(lists, func(ops []string) bool { return slices.Contains(ops, s.op) })
}

// isAffine reports whether the step adds or multiplies by something stored.
func (s *step) isAffine() bool {
	return (s.op == "Add" || s.op == "Mul") && slices.ContainsFunc(s.inputs, func(w *wire) bool {
		w = behind(w, views)
		return w != nil && w.stored != nil
	})
}
