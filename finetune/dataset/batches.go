package dataset

import (
	"cmp"
	"fmt"
	"iter"
)

// A Batch is a run of images from a set.
type Batch struct {
	Start  int       // the index of its first image
	Count  int       // the number of real images: in the last batch, zeros may follow them
	Pixels []float32 // reused once the loop moves on
}

// Batches yields every image in order, as evaluation sees it, and decodes one batch ahead.
// A score must count every image, so a damaged one ends the pass with an error that names it.
func (s *Set) Batches(format Format, batch int) iter.Seq2[Batch, error] {
	return func(yield func(Batch, error) bool) {
		if err := checkBatch(format, batch); err != nil {
			yield(Batch{}, err)
			return
		}
		images, size := newLoader(format, None), format.Size()
		failures := make([]error, batch)
		begin := func(start int, pixels []float32) *job {
			return startJob(min(batch, s.Len()-start), func(slot int) {
				failures[slot] = images.load(pixels[slot*size:][:size], s.items[start+slot].picture, nil)
			})
		}

		current, spare := make([]float32, batch*size), make([]float32, batch*size)
		ahead := begin(0, spare)
		defer func() { ahead.cancel() }()
		for start := 0; start < s.Len(); start += batch {
			ahead.wait()
			if err := cmp.Or(failures...); err != nil {
				yield(Batch{}, err)
				return
			}
			count := ahead.slots
			current, spare = spare, current
			clear(current[count*size:])
			ahead = begin(start+count, spare)
			if !yield(Batch{Start: start, Count: count, Pixels: current}, nil) {
				return
			}
		}
	}
}

func checkBatch(format Format, batch int) error {
	if batch < 1 {
		return fmt.Errorf("a batch needs at least one image, not %d", batch)
	}
	return format.Check()
}
