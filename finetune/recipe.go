package finetune

import (
	"math"

	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// A Recipe is the settings of a training run.
type Recipe struct {
	Steps int
	Batch int // images from each domain
	// LearningRate is that of the head and of new layers at the first step.
	LearningRate float64
	// BackboneShare is the share of it that pretrained layers get.
	BackboneShare float64
	Momentum      float64
	WeightDecay   float64
}

// Quick is a recipe for runs of minutes.
var Quick = Recipe{Steps: 256, Batch: 32, LearningRate: 0.01, BackboneShare: 0.3, Momentum: 0.9, WeightDecay: 1e-3}

// rate is the learning rate when a share of the run has passed.
func (r Recipe) rate(progress float64) float64 {
	return r.LearningRate * math.Pow(1+10*progress, -0.75)
}

// nesterov is one step of SGD with Nesterov's momentum. Where a mask is zero, the
// weight and its velocity stay as they are.
func (r Recipe) nesterov(weight, velocity, gradient, rate, mask *graph.Node) []*graph.Node {
	momentum := float32(r.Momentum)
	gradient = graph.Add(gradient, graph.Scale(weight, float32(r.WeightDecay)))
	if mask != nil {
		gradient = graph.Mul(gradient, mask)
	}
	moved := graph.Add(gradient, graph.Scale(velocity, momentum))
	step := graph.Mul(graph.Add(gradient, graph.Scale(moved, momentum)), graph.Neg(rate))
	return []*graph.Node{graph.Assign(velocity, moved), graph.Assign(weight, graph.Add(weight, step))}
}
