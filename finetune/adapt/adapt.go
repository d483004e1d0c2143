// Package adapt holds the training objectives. Each is a function that builds a
// loss from a batch, so it needs no gradient of its own and runs on any engine.
package adapt

import (
	"math/rand/v2"

	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// A Method is a way to learn from labelled source and unlabelled target images.
type Method struct {
	Name string
	// SourceOnly means that batches hold no target images.
	SourceOnly bool
	// TargetStatistics means that the model is written with the target's statistics in its BatchNorm.
	TargetStatistics bool
	// GuessesLabels means that a new head is fitted to guesses for the target as well as to the source.
	GuessesLabels bool
	// Loss is added to the cross-entropy on the source images.
	Loss func(b *Batch) *graph.Node
	// Paper is how the method is trained in the literature. Fields left at zero are as for DANN.
	Paper Settings
}

// Settings are those that differ between methods in the paper's recipe.
type Settings struct {
	Steps, Batch                     int
	LearningRate, Gamma, WeightDecay float64
	// Bottleneck is the width of a layer before the head, or -1 for none.
	Bottleneck  int
	NoBatchNorm bool    // in the bottleneck
	Dropout     float64 // after it
}

// Methods lists the built-in methods, the default first.
var Methods = []Method{Spread, MI, DAN, DANN, CDAN, DALN, DDC, JAN, MCD, BSP, GVB, DADA, TSA, SCDA, MCC, AdaBN, None}

// None trains on the source alone.
var None = Method{
	Name: "none", SourceOnly: true, Loss: func(*Batch) *graph.Node { return graph.Scalar(0) },
	Paper: Settings{Steps: 2500, LearningRate: 0.001, Gamma: 0.0003, WeightDecay: 5e-4, Bottleneck: -1},
}

// AdaBN trains on the source alone, and then normalises by the target (Li et al., 2016).
var AdaBN = Method{Name: "adabn", SourceOnly: true, TargetStatistics: true, Loss: None.Loss, Paper: None.Paper}

// UsesTarget reports whether the method needs target images.
func (m Method) UsesTarget() bool { return !m.SourceOnly || m.TargetStatistics }

// A Batch is what a network makes of one step's images. Features and Logits have a
// row for each source image, followed by as many rows for the target.
type Batch struct {
	Features *graph.Node // what the head reads
	Logits   *graph.Node // of the source's classes
	Labels   *graph.Node // one-hot, for the source's rows
	// Head is the layer between Features and Logits. It fails if the model has no such layer.
	Head func() Head

	Progress *graph.Node // a scalar that goes from 0 to 1 over the run
	Warmth   *graph.Node // one that gets near 1 sooner
	Random   *rand.Rand  // for the method's own weights

	// Noises and Updates collect what the trainer must do for the method in each step.
	Noises, Updates []*graph.Node
	// Parameters lists the method's own, as they were made.
	Parameters []*graph.Node
}

// A Head has weights [classes, features], and a bias.
type Head struct{ Weights, Bias *graph.Node }

// Apply gives the logits of some features.
func (h Head) Apply(features *graph.Node) *graph.Node {
	return graph.Add(graph.MatMul(features, graph.T(h.Weights)), h.Bias)
}

// Source is the rows of x that belong to source images.
func Source(x *graph.Node) *graph.Node { return graph.Range(x, 0, 0, x.Shape[0]/2) }

// Target is the rows of x that belong to target images.
func Target(x *graph.Node) *graph.Node { return graph.Range(x, 0, x.Shape[0]/2, x.Shape[0]) }

// Reversed is x with its gradient reversed, gently at first and fully by the end.
func (b *Batch) Reversed(x *graph.Node) *graph.Node {
	fixed := graph.StopGradient(x)
	return graph.Add(fixed, graph.Mul(b.Warmth, graph.Sub(fixed, x)))
}

// Noise is drawn afresh in each step, evenly from 0 to 1.
func (b *Batch) Noise(shape ...int) *graph.Node {
	noise := graph.Input("noise", shape...)
	b.Noises = append(b.Noises, noise)
	return noise
}

// Remember keeps a value from step to step, starting from zeros. next makes this
// step's value, which is returned, from the last one's.
func (b *Batch) Remember(name string, shape graph.Shape, next func(last *graph.Node) *graph.Node) *graph.Node {
	memory := graph.Variable(name, graph.State, nil, shape...)
	value := graph.StopGradient(next(memory))
	b.Updates = append(b.Updates, graph.Assign(memory, value))
	return value
}
