package gwp

import (
	"slices"
	"strings"

	"github.com/onnx-gwp/onnx-gwp/finetune/initializer"
)

// schemeOr is [Choice] for a flag that also takes the schemes of [Init].
func schemeOr(name, value string, allowed ...string) error {
	if _, err := initializer.Parse(value); err != nil && !slices.Contains(allowed, value) {
		return usage("%s is %s or a scheme, and %v", name, strings.Join(allowed, ", "), err)
	}
	return nil
}

// drawsHead reports whether a new head is drawn, and not fitted. Random features are not worth fitting to.
func (j *job) drawsHead() bool {
	return j.untrained || j.Bottleneck > 0 || j.Head != "new" && j.replacesHead()
}

func (j *job) drawHead() error {
	scheme, err := initializer.Parse(j.Head)
	if err != nil {
		scheme = initializer.Auto
		if j.Bottleneck > 0 {
			scheme = initializer.Torch
		}
	}
	head, err := j.ReplaceableHead()
	if err == nil {
		err = j.model.ReplaceHead(head, len(j.names))
	}
	if err == nil {
		draw(head.Weight.Data, j.model, head, scheme, j.Seed)
	}
	return err
}

// regrow gives the pruned weights random values, if a scheme is asked for.
func (j *job) regrow() {
	scheme, err := initializer.Parse(j.Regrow)
	if err != nil {
		return
	}
	if j.Regrow == "normal" {
		scheme, _ = initializer.Parse("normal:0.01") // as in the paper's ablation
	}
	for _, t := range j.targets {
		fresh := make([]float32, t.Weight.Size())
		draw(fresh, j.model, t.Layer, scheme, j.Seed)
		for i, w := range t.Weight.Data {
			if w == 0 {
				t.Weight.Data[i] = fresh[i]
			}
		}
	}
}
