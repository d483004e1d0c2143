package finetune

import (
	"cmp"
	"math"

	"github.com/onnx-gwp/onnx-gwp/finetune/adapt"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// A Recipe is the settings of a training run. Its schedules follow the share of
// the run that has passed, so they suit any number of steps.
type Recipe struct {
	Steps int
	Batch int // images from each domain
	// LearningRate is that of the head and of new layers at the first step.
	// If left at zero it follows the batch: see [Recipe.FirstRate].
	LearningRate float64
	// BackboneShare is the share of it that pretrained layers get.
	BackboneShare float64
	Momentum      float64
	WeightDecay   float64
	// The rate falls as (1 + Decay x progress)^-0.75, and adversaries warm up as tanh(Warming x progress).
	// They are 10 and 5 if left at zero.
	Decay, Warming float64

	// Bottleneck is the width of a new layer before the head, if there is to be one.
	Bottleneck int
	// BareBottleneck leaves out that layer's BatchNorm.
	BareBottleneck bool
	// Dropout is the share of the head's inputs that each step zeroes.
	Dropout float64
	// TransPar is the share of weights whose gradient each step drops: those with the lowest |weight x gradient|.
	TransPar float64
}

// Quick is a recipe for runs of minutes.
var Quick = Recipe{Steps: 256, Batch: 32, BackboneShare: 0.3, Momentum: 0.9, WeightDecay: 1e-3}

// Paper is the recipe of the GWP paper and of the benchmarks that it follows, for a method.
func Paper(method adapt.Method) Recipe {
	own, usual := method.Paper, adapt.DANN.Paper
	steps := cmp.Or(own.Steps, usual.Steps)
	return Recipe{
		Steps: steps, Batch: cmp.Or(own.Batch, usual.Batch), LearningRate: cmp.Or(own.LearningRate, usual.LearningRate),
		BackboneShare: 0.1, Momentum: 0.9, WeightDecay: cmp.Or(own.WeightDecay, usual.WeightDecay),
		Decay: cmp.Or(own.Gamma, usual.Gamma) * float64(steps), Warming: float64(steps) / 2000,
		Bottleneck: max(0, cmp.Or(own.Bottleneck, usual.Bottleneck)), BareBottleneck: own.NoBatchNorm, Dropout: own.Dropout,
	}
}

// FirstRate is the learning rate, which by default is 0.01 from 32 images up, and in proportion for fewer:
// their gradients are noisier.
func (r Recipe) FirstRate() float64 { return cmp.Or(r.LearningRate, float64(min(r.Batch, 32))/3200) }

// rate is the learning rate when a share of the run has passed.
func (r Recipe) rate(progress float64) float64 {
	return r.FirstRate() * math.Pow(1+cmp.Or(r.Decay, 10)*progress, -0.75)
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
