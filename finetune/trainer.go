package finetune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime/debug"
	"slices"

	"github.com/onnx-gwp/onnx-gwp/finetune/adapt"
	"github.com/onnx-gwp/onnx-gwp/finetune/dataset"
	"github.com/onnx-gwp/onnx-gwp/onnxio"
	"github.com/onnx-gwp/onnx-gwp/progress"
	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// ErrDiverged is the cause of a run's failure to give a usable model.
var ErrDiverged = errors.New("training diverged")

// A Task is what to train a classifier on, and how.
type Task struct {
	Recipe
	Method  adapt.Method
	Feed    Feed
	Classes Matching
	Seed    uint64
	// Untrained says that the weights are random, so that there is no function to preserve.
	Untrained bool
	// Statistics, if set, is the images whose statistics an exported model normalises by.
	Statistics *dataset.Set
	Saver      Saver // may be nil
	// Engine takes the steps. It is the classifier's if nil, and otherwise on the same device.
	Engine engine.Engine
}

// A Trainer steps a classifier's variables. From its creation on, those hold a
// usable model only inside [Trainer.Export].
type Trainer struct {
	Task
	// Losses has an entry for each step taken, and Accuracies the percentage of its source images that were right.
	Losses, Accuracies []float32

	format   dataset.Format
	layers   []*onnxio.Layer
	saved    int // the steps that the Saver has seen
	restored []restoredNorm
	weights  map[*graph.Node]*weight

	pixels, labels, rate, progress, share *graph.Node // inputs
	loss, accuracy                        *graph.Node
	variables, updates, noises            []*graph.Node
}

// A weight is what the optimiser knows about a variable.
type weight struct {
	gradient, velocity, mask *graph.Node
	share                    float64 // of the learning rate
}

// NewTrainer measures the network on the first batches, and prepares it for training.
func NewTrainer(ctx context.Context, c *Classifier, task Task) (_ *Trainer, err error) {
	defer graph.Catch(&err)
	t, n, err := newTrainer(c, task)
	if err != nil {
		return nil, err
	}
	headShare, err := t.calibrate(ctx, c.Engine, n)
	if err != nil {
		return nil, err
	}
	t.differentiate(n, headShare)
	return t, nil
}

func newTrainer(c *Classifier, task Task) (*Trainer, *network, error) {
	images := 2 * task.Batch
	if task.Method.SourceOnly {
		images = task.Batch
	}
	n, err := c.lower(images)
	if err != nil {
		return nil, nil, err
	}
	task.Engine = cmp.Or(task.Engine, c.Engine)
	return &Trainer{
		Task: task, format: c.Input.Format, layers: c.Model.Layers(), weights: map[*graph.Node]*weight{},
		pixels: n.Inputs[0], labels: graph.Input("labels", task.Batch, n.logits.Shape[1]),
		rate: graph.Input("rate"), progress: graph.Input("progress"), share: graph.Input("share"),
	}, n, nil
}

// A Phase is a stretch of steps.
type Phase struct {
	Name        string
	From, Until int // the number of steps taken when it begins and ends
	// RateFactor multiplies the recipe's learning rate.
	RateFactor float64
	// Tallies are kept for some weights, in the phase's last SquaredSteps steps.
	Tallies      map[*graph.Node]Tally
	SquaredSteps int
}

// A Tally adds the squares of some function of a weight's gradient to a variable.
type Tally struct {
	Squares *graph.Node
	Of      func(gradient *graph.Node) *graph.Node
}

// Run takes the steps that remain of a phase.
func (t *Trainer) Run(ctx context.Context, phase Phase) error {
	first := len(t.Losses)
	if first >= phase.Until {
		return nil
	}
	s, err := t.Compile(phase)
	if err != nil {
		return err
	}
	defer s.Close()
	err = progress.Each(ctx, phase.Name, phase.Until-first, func(int) error {
		if err := s.Step(); err != nil || t.Saver == nil || !t.Saver.Due() {
			return err
		}
		return s.save()
	})
	if err != nil && !errors.Is(err, ctx.Err()) {
		return err // A step that failed leaves nothing worth saving.
	}
	return cmp.Or(s.save(), err)
}

// A Stepper is a phase that is compiled. The variables are current only after its
// Sync. The caller must close it.
type Stepper struct {
	engine.Program
	trainer  *Trainer
	phase    Phase
	counting *graph.Node // 1 in the steps that add to the squares
}

// Compile prepares a phase for callers that take its steps themselves.
func (t *Trainer) Compile(phase Phase) (*Stepper, error) {
	s := &Stepper{trainer: t, phase: phase, counting: graph.Input("counting")}
	outputs := append([]*graph.Node{t.loss, t.accuracy}, t.updates...)
	for _, v := range t.variables {
		w := t.weights[v]
		outputs = append(outputs, t.nesterov(v, w.velocity, w.gradient, graph.Scale(t.rate, float32(w.share)), w.mask)...)
		if tally, ok := phase.Tallies[v]; ok {
			squares := graph.Mul(graph.Square(tally.Of(w.gradient)), s.counting)
			outputs = append(outputs, graph.Assign(tally.Squares, graph.Add(tally.Squares, squares)))
		}
	}
	var err error
	s.Program, err = t.Engine.Compile(outputs...)
	debug.FreeOSMemory() // The arena is about to fill, and steps make little garbage.
	return s, err
}

// Step runs forward and backward on the next batch, and updates the weights.
func (s *Stepper) Step() error {
	t, step := s.trainer, len(s.trainer.Losses)
	classes := make([]int, t.Batch)
	if err := t.Feed.Next(s.Program, t.pixels, classes); err != nil {
		return err
	}
	oneHot(s.Input(t.labels), graph.Permuted(t.Classes, classes))
	passed := float64(step) / float64(t.Steps)
	s.Input(t.progress)[0] = float32(passed)
	s.Input(t.rate)[0] = float32(s.phase.RateFactor * t.Recipe.rate(passed))
	// Running statistics forget the phase before at once: pruning outdates them.
	s.Input(t.share)[0] = max(0.1, 1/float32(1+step-s.phase.From))
	random := rand.New(rand.NewPCG(t.Seed, uint64(1+step)))
	for _, noise := range t.noises {
		for i, values := 0, s.Input(noise); i < len(values); i++ {
			values[i] = random.Float32()
		}
	}
	if step >= s.phase.Until-s.phase.SquaredSteps {
		s.Input(s.counting)[0] = 1
	}
	if err := s.Run(); err != nil {
		return err
	}
	loss := s.Output(0)[0]
	if math.IsNaN(float64(loss)) || math.IsInf(float64(loss), 0) {
		return fmt.Errorf("%w at step %d: the loss is %v; lower --lr, or check --preprocess", ErrDiverged, step+1, loss)
	}
	t.Losses, t.Accuracies = append(t.Losses, loss), append(t.Accuracies, 100*s.Output(1)[0])
	return nil
}

// Mask zeroes a variable where the mask is zero, and holds it there in the phases
// that follow. A nil mask lets all of it train again.
func (t *Trainer) Mask(variable *graph.Node, mask []float32) {
	w := t.weights[variable]
	if w == nil {
		w = &weight{velocity: variable} // the loss does not depend on it
	}
	if w.mask = nil; mask != nil {
		w.mask = graph.Constant(mask, variable.Shape...)
	}
	for i, keep := range mask {
		if keep == 0 {
			variable.Data[i], w.velocity.Data[i] = 0, 0
		}
	}
}

// Export calls use while the model's variables hold the network as trained so
// far, with the restored normalisation folded in. use may change them.
func (t *Trainer) Export(use func() error) error {
	for _, v := range graph.Variables(append(t.updates, t.loss)...) {
		defer copy(v.Data, slices.Clone(v.Data))
	}
	if t.Statistics != nil {
		if err := t.adoptStatistics(); err != nil {
			return err
		}
	}
	for _, r := range t.restored {
		r.fold()
	}
	return use()
}
