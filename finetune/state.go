package finetune

import (
	"fmt"
	"slices"

	"github.com/onnx-gwp/onnx-gwp/finetune/checkpoint"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// A Saver keeps a trainer's state safe while a phase runs.
type Saver interface {
	// Due is asked after each step.
	Due() bool
	// Save is called when due, at the end of the phase, and on cancellation.
	// The arrays are the trainer's own.
	Save(state checkpoint.Arrays)
}

// save is called between steps.
func (s *Stepper) save() error {
	err := s.Sync()
	if t := s.trainer; err == nil && t.Saver != nil && t.saved < len(t.Losses) {
		t.Saver.Save(t.State(s.phase))
		t.saved = len(t.Losses)
	}
	return err
}

// named lists every variable that training or masking can change. The names are
// part of the checkpoints' format. Those that repeat are numbered.
func (t *Trainer) named() map[string]*graph.Node {
	roots := append([]*graph.Node{t.loss}, t.updates...)
	for _, layer := range t.layers {
		roots = append(roots, layer.Weight)
	}
	variables := map[string]*graph.Node{}
	for _, v := range graph.Variables(roots...) {
		name := v.Name
		for i := 2; variables[name] != nil; i++ {
			name = fmt.Sprint(v.Name, "#", i)
		}
		variables[name] = v
	}
	return variables
}

// Variables gives the values that [Trainer.Export] starts from, without copying them.
func (t *Trainer) Variables() checkpoint.Arrays {
	arrays := checkpoint.Arrays{}
	for name, v := range t.named() {
		arrays[name] = v.Data
	}
	return arrays
}

// State is all that the trainer needs to go on from here, without copying it.
func (t *Trainer) State(phase Phase) checkpoint.Arrays {
	state := checkpoint.Arrays{"losses": t.Losses, "accuracies": t.Accuracies}
	state.Put("variable", t.Variables())
	for name, v := range t.named() {
		if squares := phase.Tallies[v].Squares; squares != nil {
			state["squares/"+name] = squares.Data
		}
		if w := t.weights[v]; w != nil {
			state["velocity/"+name], state["share/"+name] = w.velocity.Data, []float32{float32(w.share)}
			if w.mask != nil {
				state["mask/"+name] = w.mask.Data
			}
		}
	}
	return state
}

// StepsIn is the number of steps that had been taken when a state was saved.
func StepsIn(state checkpoint.Arrays) int { return len(state["losses"]) }

// Restore takes a trainer to a state that was saved during the given phase.
// The caller must skip the batches of [StepsIn] steps in the feed.
func (t *Trainer) Restore(state checkpoint.Arrays, phase Phase) error {
	t.Losses, t.Accuracies, t.saved = slices.Clone(state["losses"]), slices.Clone(state["accuracies"]), StepsIn(state)
	for name, v := range t.named() {
		w := t.weights[v]
		if share := state["share/"+name]; w != nil && len(share) == 1 {
			w.share = float64(share[0]) // The head's was measured, perhaps by another engine.
		}
		if t.Mask(v, nil); w != nil && state["mask/"+name] != nil {
			w.mask = graph.Constant(make([]float32, v.Size()), v.Shape...)
		}
	}
	return t.State(phase).Fill(state)
}
