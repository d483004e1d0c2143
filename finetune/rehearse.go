package finetune

import (
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// Rehearse compiles the largest step of a task, without images and without changing
// the model. It fails as training would, with an engine.MemoryError for one.
func Rehearse(c *Classifier, task Task) (err error) {
	defer graph.Catch(&err)
	t, n, err := newTrainer(c, task)
	if err != nil {
		return err
	}
	t.Classes = graph.Identity(n.logits.Shape[1])
	for _, site := range n.foldedSites() {
		t.restored = append(t.restored, blankNorm(site))
	}
	t.differentiate(n, 1)
	phase := Phase{Tallies: map[*graph.Node]Tally{}}
	for _, v := range t.variables {
		phase.Tallies[v] = Tally{graph.Variable("squares", graph.State, nil, v.Shape...), func(gradient *graph.Node) *graph.Node { return gradient }}
	}
	stepper, err := t.Compile(phase)
	if err == nil {
		stepper.Close()
	}
	return err
}
