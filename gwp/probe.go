package gwp

import (
	"context"
	"slices"

	"github.com/onnx-gwp/onnx-gwp/finetune/dataset"
	"github.com/onnx-gwp/onnx-gwp/finetune/diagnose"
	"github.com/onnx-gwp/onnx-gwp/gwp/report"
	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
)

// The least and most images of each domain whose features are diagnosed. In between, one
// for every so many that are trained on keeps the cost near a sixteenth of the training's.
const (
	leastProbed      = 200
	mostProbed       = 1800
	trainedPerProbed = 16
)

// A featureFunc gives what the model's head reads, in a row for each image.
type featureFunc func(ctx context.Context, stage string, images *dataset.Set) ([]float32, error)

// A probe is the images on which the features of every model of a run are diagnosed.
type probe struct {
	samples []*dataset.Set
	domains []report.Domain
	classes []string

	features featureFunc
	engine   engine.Engine
	seed     uint64
}

// newProbe lets the evaluation images stand for the target, as they alone have labels that may be read.
func newProbe(j *job, features featureFunc) (*probe, error) {
	p := &probe{classes: slices.Clone(j.source.Classes()), features: features, engine: j.Engine, seed: j.Seed}
	count := min(mostProbed, max(leastProbed, j.Steps*j.Batch/trainedPerProbed))
	err := p.add("source", j.source, count, true)
	switch {
	case err != nil:
	case j.eval != nil && !samePath(j.Eval, j.Source):
		err = p.add("evaluation", j.eval, count, true)
	case j.target != nil:
		err = p.add("target", j.target, count, false)
	}
	return p, err
}

func (p *probe) add(name string, set *dataset.Set, count int, labelled bool) error {
	sample, _, err := set.SoundSample(count, p.seed)
	if err != nil {
		return err
	}
	labels := slices.Repeat([]int{-1}, sample.Len())
	if labelled {
		for i, label := range sample.Labels() {
			class := set.Classes()[label]
			if labels[i] = slices.Index(p.classes, class); labels[i] < 0 {
				labels[i], p.classes = len(p.classes), append(p.classes, class)
			}
		}
	}
	p.samples, p.domains = append(p.samples, sample), append(p.domains, report.Domain{Name: name, Path: set.String(), Labels: labels, Total: set.Len()})
	return nil
}

func (p *probe) diagnose(ctx context.Context, model string) (*report.Features, error) {
	var domains []diagnose.Points
	var labels []int
	for i, sample := range p.samples {
		rows, err := p.features(ctx, "Probing "+model+" on the "+p.domains[i].Name+" images", sample)
		if err != nil {
			return nil, err
		}
		domains, labels = append(domains, slices.Collect(slices.Chunk(rows, len(rows)/sample.Len()))), append(labels, p.domains[i].Labels...)
	}
	distances, err := slices.Concat(domains...).Distances(p.engine)
	if err != nil {
		return nil, err
	}
	plane, err := distances.TSNE(ctx, "Laying out the features of "+model, p.seed)
	if err != nil {
		return nil, err
	}
	inPlane, err := plane.Distances(p.engine)
	if err != nil {
		return nil, err
	}
	f := &report.Features{Silhouette: distances.Silhouette(labels), PlaneSilhouette: inPlane.Silhouette(labels), Plane: plane}
	if len(domains) == 2 {
		if distance, err := diagnose.ADistance(domains[0], domains[1], p.seed); err == nil { // A tiny domain has none.
			f.ADistance = &distance
		}
	}
	return f, nil
}
