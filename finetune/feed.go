package finetune

import (
	"github.com/onnx-gwp/onnx-gwp/finetune/dataset"
	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// A Feed supplies the images of each step.
type Feed interface {
	// Next fills a program's input with the source images, then any target images,
	// and gives the class of each source image.
	Next(p engine.Program, pixels *graph.Node, classes []int) error
}

// An ImageFeed draws augmented images from one or two domains.
type ImageFeed struct {
	labels   []int
	streams  []*dataset.Stream
	position int
}

// NewImageFeed starts decoding for a classifier. The target may be nil. The caller must close the feed.
func NewImageFeed(c *Classifier, source, target *dataset.Set, augment dataset.Augmentation, batch int, seed uint64) (*ImageFeed, error) {
	sets := []*dataset.Set{source}
	if target != nil {
		unlabelled, err := target.Unlabelled()
		if err != nil {
			return nil, err
		}
		sets = append(sets, unlabelled)
	}
	f := &ImageFeed{labels: source.Labels()}
	for i, set := range sets {
		f.streams = append(f.streams, dataset.NewStreamFor(c.Engine, set, c.Input.Format, augment, batch, 2*seed+uint64(i)))
	}
	return f, nil
}

// Next implements [Feed].
func (f *ImageFeed) Next(p engine.Program, pixels *graph.Node, classes []int) error {
	f.position++
	indices, err := f.streams[0].Feed(p, pixels, 0)
	for i, index := range indices {
		classes[i] = f.labels[index]
	}
	if err == nil && len(f.streams) > 1 {
		_, err = f.streams[1].Feed(p, pixels, len(classes))
	}
	return err
}

// Mark has [ImageFeed.Seek] count from the next batch.
func (f *ImageFeed) Mark() { f.position = 0 }

// Seek goes forward or back to a batch, without decoding those in between.
func (f *ImageFeed) Seek(batch int) {
	for _, s := range f.streams {
		s.Skip(batch - f.position)
	}
	f.position = batch
}

// Close stops decoding, and returns one error for each damaged image that was skipped.
func (f *ImageFeed) Close() (damaged []error) {
	for _, s := range f.streams {
		s.Close()
		damaged = append(damaged, s.Damaged()...)
	}
	return damaged
}
