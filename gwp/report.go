package gwp

import (
	"context"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"

	"github.com/onnx-gwp/onnx-gwp/finetune"
	"github.com/onnx-gwp/onnx-gwp/finetune/dataset"
	"github.com/onnx-gwp/onnx-gwp/gwp/report"
	"github.com/onnx-gwp/onnx-gwp/internal/atomicfile"
	"github.com/onnx-gwp/onnx-gwp/progress"
)

// A reporter gathers the page of a run, as each model goes by. A nil one does nothing.
type reporter struct {
	job  *job
	path string
	page report.Run
	step int // at which the current phase ends
	// probe is nil where there are no features to show.
	probe *probe
}

// newReporter fails now, and not after the run, if the page cannot be written.
func newReporter(j *job, path string, command []string, features featureFunc) (_ *reporter, err error) {
	if path == "" {
		return nil, nil
	}
	sparse, redense := j.paths()
	if samePath(path, sparse) || samePath(path, redense) {
		return nil, usage("--report names %s, where a model goes: choose another file", path)
	}
	if err := j.claim(path); err != nil {
		return nil, fmt.Errorf("cannot write %s: %w; choose another file with --report", path, withoutPath(err))
	}
	r := &reporter{job: j, path: path, page: report.Run{Title: filepath.Base(j.Options.Model), Command: command}}
	if j.source != nil {
		if r.probe, err = newProbe(j, features); err != nil {
			return nil, err
		}
		r.page.Domains, r.page.PointClasses = r.probe.domains, r.probe.classes
	}
	return r, nil
}

func samePath(a, b string) bool {
	absoluteA, _ := filepath.Abs(a)
	absoluteB, _ := filepath.Abs(b)
	return absoluteA == absoluteB
}

// enter notes a phase of training, even one that a resumed run skips.
func (r *reporter) enter(phase finetune.Phase) {
	if r != nil {
		r.page.Phases, r.step = append(r.page.Phases, report.Phase{Name: phase.Name, Until: phase.Until}), phase.Until
	}
}

// trained notes the loss and the accuracy of every step.
func (r *reporter) trained(loss, accuracy []float32) {
	if r == nil {
		return
	}
	if r.page.Loss = loss; len(accuracy) == len(loss) { // An early checkpoint has no accuracies.
		r.page.Accuracy = accuracy
	}
}

// observe notes the model that the variables hold now, with its top answers in the
// exam. It returns the diagnostics of its features, where there are any.
func (r *reporter) observe(ctx context.Context, name string, top []int) *report.Features {
	if r == nil {
		return nil
	}
	m := report.Model{Name: name, Step: r.step, Histogram: r.histogram()}
	if e := r.job.exam; e != nil && e.labelled != nil {
		r.page.Classes, m.ClassTop1 = accuracyByClass(e.labelled, e.classes, top)
	}
	if r.probe != nil {
		var err error
		// A missing chart is no reason to lose the run.
		if m.Features, err = r.probe.diagnose(ctx, name); err != nil && ctx.Err() == nil {
			note := fmt.Sprintf("The features of the %s model are not shown: %v.", name, err)
			progress.Note(ctx, "%s", note)
			r.page.Notes = append(r.page.Notes, note)
		}
	}
	r.page.Models = append(r.page.Models, m)
	return m.Features
}

// histogram measures each weight against its filter, since folding gives each filter a scale of its own.
func (r *reporter) histogram() []float64 {
	const bins = 100
	counts, total := make([]float64, bins), 0
	for _, t := range r.job.targets {
		total += t.Weight.Size()
		for filter := range slices.Chunk(t.Canonical(t.Weight.Data), t.Channels*t.Taps) {
			squares := 0.0
			for _, w := range filter {
				squares += float64(w) * float64(w)
			}
			scale := bins / 2 / (report.Spread * math.Sqrt(squares/float64(len(filter))))
			for _, w := range filter {
				if bin := float64(w)*scale + bins/2; w != 0 && bin >= 0 && bin < bins {
					counts[int(bin)]++
				}
			}
		}
	}
	for i := range counts {
		counts[i] *= 100 / float64(total)
	}
	return counts
}

// accuracyByClass leaves out classes with no images.
func accuracyByClass(set *dataset.Set, outputs, top []int) (classes []report.Class, top1 []float64) {
	labels := set.Labels()
	for _, mark := range markClasses(labels, func(i int) bool { return top[i] == outputs[labels[i]] }) {
		classes, top1 = append(classes, report.Class{Name: set.Classes()[mark.label], Images: mark.images}), append(top1, 100*mark.share())
	}
	return classes, top1
}

// write adds the run's result, and saves the page.
func (r *reporter) write(result *Result) error {
	if r == nil {
		return nil
	}
	page := r.page
	page.Verdict, page.Warnings = verdict(result.Models), result.Warnings
	if result.Input != "" {
		page.Notes = append(page.Notes, fmt.Sprintf("Input: %s.", result.Input))
	}
	if result.MeasuredOn != "" {
		page.Notes = append(page.Notes, fmt.Sprintf("Measured by %s on %s.", result.Engine, result.MeasuredOn))
	}
	for i, m := range result.Models {
		shown := &page.Models[i]
		shown.Path, shown.Zeros, shown.Bytes, shown.GzipBytes = m.Path, m.PrunedZeros, m.Bytes, m.GzipBytes
		shown.Top1, shown.Agreement, shown.OutputError = m.Top1, m.Agreement, m.OutputError
	}
	for _, l := range result.Layers {
		page.Layers = append(page.Layers, report.Layer{Name: l.Name, Weights: l.Weights, Zeros: l.Zeros, Pruned: l.Pruned})
	}
	if err := atomicfile.Write(r.path, func(w io.Writer) error { return report.Write(w, page) }); err != nil {
		return fmt.Errorf("the models are written, but not %s: %w", r.path, withoutPath(err))
	}
	return nil
}

// verdict sums up the first model that was written, against the starting one.
func verdict(models []*Model) string {
	start, m := models[0], models[1]
	text := fmt.Sprintf("With %.0f%% of its weights at zero, the model ", m.Zeros)
	if m.Name == "dense" {
		text = "With no pruning, the model "
	}
	switch {
	case m.Top1 != nil:
		text += fmt.Sprintf("goes from %.1f%% to %.1f%% top-1.", *start.Top1, *m.Top1)
	case m.Agreement != nil:
		text += fmt.Sprintf("gives its old answer on %.1f%% of the inputs.", *m.Agreement)
	case m.OutputError != nil:
		text += fmt.Sprintf("has outputs %.1f%% off its old ones.", *m.OutputError)
	default:
		text += "was written, but not run."
	}
	if last := models[len(models)-1]; last != m && last.Top1 != nil {
		text += fmt.Sprintf(" Dense again, it scores %.1f%%.", *last.Top1)
	}
	return text
}
