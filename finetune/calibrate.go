package finetune

import (
	"context"

	"github.com/onnx-gwp/onnx-gwp/finetune/initializer"
	"github.com/onnx-gwp/onnx-gwp/progress"
	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

const (
	calibrationImages = 128
	// The recipes' rates suit a head whose features have up to this squared length, as ResNet's do.
	featureEnergy = 1000
)

// calibrate restores the folded normalisations from the statistics of the first
// batches. It returns the share of the learning rate that keeps the head stable.
func (t *Trainer) calibrate(ctx context.Context, e engine.Engine, n *network) (headShare float64, err error) {
	sites := n.foldedSites()
	measures := []*graph.Node{graph.Mean(graph.Sum(graph.Square(n.features()), 1), 0)}
	for _, site := range sites {
		mean, variance := moments(site.Product)
		measures = append(measures, mean, variance)
	}
	program, err := e.Compile(measures...)
	if err != nil {
		return 0, err
	}
	defer program.Close()

	batches := min(t.Steps, max(1, calibrationImages/t.pixels.Shape[0]))
	means := make([][]float32, len(measures))
	for i, measure := range measures {
		means[i] = make([]float32, measure.Size())
	}
	err = progress.Each(ctx, "Measuring the layers", batches, func(int) error {
		if err := t.Feed.Next(program, t.pixels, make([]int, t.Batch)); err != nil {
			return err
		}
		if err := program.Run(); err != nil {
			return err
		}
		for i := range means {
			for j, value := range program.Output(i) {
				means[i][j] += value / float32(batches)
			}
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	for i, site := range sites {
		t.restored = append(t.restored, restoreNorm(site, means[1+2*i], means[2+2*i]))
	}
	if t.Untrained {
		// Random residual layers double the variance at each block, which is no function worth keeping.
		for _, r := range t.restored {
			initializer.Distribution{Mean: 1}.Fill(r.Scale.Data, nil)
			clear(r.Shift.Data)
		}
		return 1, nil
	}
	return min(1, featureEnergy/float64(means[0][0])), nil
}
