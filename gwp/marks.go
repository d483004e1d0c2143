package gwp

import (
	"fmt"
	"math"
	"slices"

	"github.com/onnx-gwp/onnx-gwp/finetune"
	"github.com/onnx-gwp/onnx-gwp/finetune/dataset"
)

// Accuracy is in percent. Each interval is Wilson's, at 95%.
type Accuracy struct {
	Top1         float64    `json:"top1"`
	Top1Interval [2]float64 `json:"top1_interval"`
	Top5         float64    `json:"top5"`
	Top5Interval [2]float64 `json:"top5_interval"`
	// PerClass is the mean of the classes' own top-1, so that a rare class counts as much as any.
	PerClass         float64    `json:"mean_per_class"`
	PerClassInterval [2]float64 `json:"mean_per_class_interval"`
}

// A marker is a runner that notes where the right class ranks in each answer to an exam.
type marker struct {
	runner
	classes finetune.Matching
	labels  []int // nil if there are none
	ranks   []int // from 0
	width   int   // scores in an answer
}

func (m *marker) run(batch dataset.Tensors) ([][]float32, error) {
	outputs, err := m.runner.run(batch)
	if err != nil {
		return nil, err
	}
	if m.width = len(outputs[0]) / batch.Len(); m.labels == nil {
		return outputs, nil
	}
	if needed := slices.Max(m.classes) + 1; needed > m.width {
		return nil, fmt.Errorf("a model has %d outputs, where the classes of the first need %d", m.width, needed)
	}
	labels := m.labels[len(m.ranks):]
	for i, label := range labels[:min(len(labels), batch.Len())] {
		m.ranks = append(m.ranks, rank(outputs[0][i*m.width:][:m.width], m.classes[label]))
	}
	return outputs, nil
}

// rank counts the scores that beat one. The earlier wins a tie, and a NaN counts against it.
func rank(scores []float32, of int) (better int) {
	for i, score := range scores {
		if i != of && !(score < scores[of] || score == scores[of] && i > of) {
			better++
		}
	}
	return better
}

func newAccuracy(ranks, labels []int) *Accuracy {
	var top1, top5 float64
	for _, rank := range ranks {
		if rank == 0 {
			top1++
		}
		if rank < 5 {
			top5++
		}
	}
	var classes, shares, spread float64
	for _, class := range markClasses(labels, func(i int) bool { return ranks[i] == 0 }) {
		classes, shares, spread = classes+1, shares+class.share(), spread+1/float64(class.images)
	}
	a, count := &Accuracy{}, float64(len(ranks))
	a.Top1, a.Top1Interval = wilson(top1/count, count)
	a.Top5, a.Top5Interval = wilson(top5/count, count)
	// Unequal classes make the mean as uncertain as a smaller sample: Kish's effective size.
	a.PerClass, a.PerClassInterval = wilson(shares/classes, classes*classes/spread)
	return a
}

// A classMark counts the images of one class, and the right answers among them.
type classMark struct{ label, images, right int }

func (m classMark) share() float64 { return float64(m.right) / float64(m.images) }

// markClasses leaves out those without images.
func markClasses(labels []int, isRight func(image int) bool) []classMark {
	marks := make([]classMark, slices.Max(labels)+1)
	for i, label := range labels {
		mark := &marks[label]
		if mark.label, mark.images = label, mark.images+1; isRight(i) {
			mark.right++
		}
	}
	return slices.DeleteFunc(marks, func(m classMark) bool { return m.images == 0 })
}

// wilson turns a share of so many trials into percent, with its interval.
func wilson(share, trials float64) (percent float64, interval [2]float64) {
	const z = 1.959964
	centre, scale := share+z*z/(2*trials), 100/(1+z*z/trials)
	reach := z * math.Sqrt(share*(1-share)/trials+z*z/(4*trials*trials))
	return 100 * share, [2]float64{max(0, scale*(centre-reach)), min(100, scale*(centre+reach))}
}
