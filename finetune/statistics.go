package finetune

import (
	"github.com/onnx-gwp/onnx-gwp/finetune/dataset"
)

// Statistics of so many images are good to a few percent.
const statisticsImages = 1024

// adoptStatistics sets every batch normalisation to the mean of its statistics over batches of the target.
func (t *Trainer) adoptStatistics() error {
	program, err := t.Engine.Compile(t.updates...)
	if err != nil {
		return err
	}
	defer program.Close()
	stream := dataset.NewStream(t.Statistics, t.format, dataset.None, t.Batch, t.Seed)
	defer stream.Close()
	for batch := range 1 + (min(statisticsImages, t.Statistics.Len())-1)/t.Batch {
		if _, err := stream.Next(program.Input(t.pixels)); err != nil {
			return err
		}
		program.Input(t.share)[0] = 1 / float32(1+batch)
		if err := program.Run(); err != nil {
			return err
		}
	}
	return program.Sync()
}
