package gwp

import (
	"context"
	"slices"

	"github.com/onnx-gwp/onnx-gwp/finetune"
	"github.com/onnx-gwp/onnx-gwp/finetune/adapt"
	"github.com/onnx-gwp/onnx-gwp/finetune/initializer"
	"github.com/onnx-gwp/onnx-gwp/gwp/mask"
)

// AsInPaper returns the options with the paper's recipe for a method.
func (o Options) AsInPaper(method adapt.Method) Options {
	o.Method, o.Recipe = method, finetune.Paper(method)
	o.Score, o.Scope, o.OnlyConvolutions = mask.GWPBatch, "layer", true
	return o
}

// addBottleneck comes before anything holds on to the model's layers.
func (j *job) addBottleneck(context.Context) error {
	if j.Bottleneck == 0 || j.Source == "" {
		return nil
	}
	if j.Head == "keep" {
		return usage("--head keep cannot serve a recipe that puts a bottleneck before the head")
	}
	head, err := j.ReplaceableHead()
	if err != nil {
		return err
	}
	at := slices.Index(j.model.Layers(), head)
	if j.model, err = j.model.WithBottleneck(head, j.Bottleneck, !j.BareBottleneck); err != nil {
		return err
	}
	j.Classifier.Model = j.model
	bottleneck := j.model.Layers()[at]
	draw(bottleneck.Weight.Data, j.model, bottleneck, initializer.Torch, j.Seed)
	return nil
}
