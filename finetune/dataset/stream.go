package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// A Stream is an endless series of augmented batches, reshuffled on each pass over its set.
// What a batch holds depends only on the seed and on its number. One goroutine uses it at a time.
type Stream struct {
	set    *Set
	images *loader
	seed   uint64
	err    error // once set, the answer to every call of Next

	drawn int   // images asked for so far, the batch ahead included
	order []int // of the current pass

	ahead *job
	slots []slot
	// The batch ahead is in one of these.
	pixels []float32
	canvas engine.Canvas

	damaged   []error
	isDamaged map[int]bool
}

// A slot is one place in the batch ahead.
type slot struct {
	index    int
	failures []failure // of the images that were tried before it
}

type failure struct {
	index int
	err   error
}

// maxAttempts is the number of images that are tried for one slot.
const maxAttempts = 32

// NewStream starts decoding the first batch. The caller must close the stream.
func NewStream(set *Set, format Format, augment Augmentation, batch int, seed uint64) *Stream {
	return NewStreamFor(nil, set, format, augment, batch, seed)
}

// NewStreamFor makes a stream that feeds an engine's programs. If the engine can,
// it crops, resizes and normalises the images itself.
func NewStreamFor(e engine.Engine, set *Set, format Format, augment Augmentation, batch int, seed uint64) *Stream {
	s := &Stream{set: set, seed: seed, isDamaged: map[int]bool{}}
	s.err = cmp.Or(checkBatch(format, batch), augment.Check())
	if set.Len() == 0 {
		s.err = fmt.Errorf("%s: no images to train on", set)
	}
	if s.err != nil {
		return s
	}
	s.images, s.slots = newLoader(format, augment), make([]slot, batch)
	if painter, ok := e.(engine.Painter); ok {
		s.canvas, s.err = painter.NewCanvas(s.images.layout(), batch)
	} else {
		s.pixels = make([]float32, batch*format.Size())
	}
	if s.err == nil {
		s.begin()
	}
	return s
}

// Next fills dst with the next batch, and returns the index in the set of each of its images.
// A damaged image gives its place to another, until there are too many to ignore.
func (s *Stream) Next(dst []float32) (indices []int, err error) {
	return s.take(func() error {
		if copy(dst, s.pixels) < len(s.pixels) {
			return fmt.Errorf("a batch takes %d values, but there is room for %d", len(s.pixels), len(dst))
		}
		return nil
	})
}

// Feed is [Stream.Next] for a stream from [NewStreamFor]. It fills a program's input from the given image on.
func (s *Stream) Feed(p engine.Program, input *graph.Node, first int) (indices []int, err error) {
	if s.canvas == nil {
		return s.Next(p.Input(input)[first*input.Size()/input.Shape[0]:])
	}
	return s.take(func() error { return s.canvas.Deliver(p, input, first) })
}

func (s *Stream) take(deliver func() error) (indices []int, err error) {
	if s.err != nil {
		return nil, s.err
	}
	s.ahead.wait()
	if s.err = s.recordDamage(); s.err != nil {
		return nil, s.err
	}
	if err := deliver(); err != nil {
		return nil, err
	}
	indices = make([]int, len(s.slots))
	for i, place := range s.slots {
		indices[i] = place.index
	}
	s.begin()
	return indices, nil
}

// Skip passes over so many batches without decoding them, or goes back if the number is negative.
func (s *Stream) Skip(batches int) {
	if s.err == nil && batches != 0 {
		s.ahead.cancel()
		s.drawn, s.order = s.drawn+(batches-1)*len(s.slots), nil
		s.begin()
	}
}

// Damaged returns one error for each image that has been replaced so far.
func (s *Stream) Damaged() []error { return slices.Clone(s.damaged) }

// Close stops the decoding in the background.
func (s *Stream) Close() {
	if s.err == nil {
		s.ahead.cancel()
		s.err = errors.New("the stream is closed")
	}
	if s.canvas != nil {
		s.canvas.Close()
		s.canvas = nil
	}
}

// begin chooses the images of the next batch and starts to load them.
func (s *Stream) begin() {
	first, count := s.drawn, s.set.Len()
	for i := range s.slots {
		if s.drawn%count == 0 || s.order == nil {
			s.order = newRandom(s.seed, shuffling, s.drawn/count).Perm(count)
		}
		s.slots[i] = slot{index: s.order[s.drawn%count]}
		s.drawn++
	}
	s.ahead = startJob(len(s.slots), func(i int) { s.fill(i, first+i) })
}

// fill loads slot i, which is at that position in the endless series.
func (s *Stream) fill(i, position int) {
	place, random := &s.slots[i], newRandom(s.seed, augmenting, position)
	for range maxAttempts {
		err := s.load(i, s.set.items[place.index].picture, random)
		if err == nil {
			return
		}
		place.failures = append(place.failures, failure{place.index, err})
		place.index = random.IntN(s.set.Len())
	}
}

func (s *Stream) load(slot int, p picture, random *rand.Rand) error {
	if s.canvas != nil {
		return s.images.loadOnto(s.canvas, slot, p, random)
	}
	size := s.images.format.Size()
	return s.images.load(s.pixels[slot*size:][:size], p, random)
}

// recordDamage notes the failures in the batch ahead, and returns an error if there are too many.
func (s *Stream) recordDamage() error {
	unfilled := false
	for _, place := range s.slots {
		unfilled = unfilled || len(place.failures) == maxAttempts
		for _, f := range place.failures {
			if !s.isDamaged[f.index] {
				s.isDamaged[f.index] = true
				s.damaged = append(s.damaged, f.err)
			}
		}
	}
	if unfilled || len(s.damaged) > s.set.damageAllowed(s.drawn) {
		return s.set.damageError(s.damaged)
	}
	return nil
}
