package cpu

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"github.com/onnx-gwp/onnx-gwp/runtime/arena"
)

// A buffer is memory that holds one value from the first step to the last.
type buffer struct {
	data        []float32 // set once the arena is planned
	size        int
	first, last int
	born        int // when it is written, which is after first if its step has a prologue
	offset      int
	// inPlaceOf lists buffers of the same size that this one may overwrite, if
	// it is born at their last reading.
	inPlaceOf []*buffer
	host      *buffer // the one whose memory it took over
	taken     bool
}

// isNear reports whether b is a result so small that listing it for prefetching costs more than that saves.
func (b *buffer) isNear() bool { return b.size <= 1<<20 && b.born > 0 && b.last != forever }

// allocate places all buffers and the workers' scratch in one arena.
func (c *compiler) allocate() error {
	end := pack(shareInPlace(c.planned))
	perWorker := padded(c.scratchSize) + padded(c.tileMemory)
	floats := end + c.threads*perWorker
	if err := checkFits(4 * int64(floats)); err != nil {
		return err
	}
	all, release, err := newArena(floats)
	if err != nil {
		return fmt.Errorf("cannot get %d MB of memory: %w", floats*4>>20, err)
	}
	c.release = release
	for _, b := range c.planned {
		b.data = all[cmp.Or(b.host, b).offset:][:b.size:b.size]
	}
	for memory := range slices.Chunk(all[end:], perWorker) {
		c.workers = append(c.workers, &worker{
			number: len(c.workers), claimed: make([]atomic.Int64, len(c.passes)),
			scratch: memory[:c.scratchSize], tiles: memory[padded(c.scratchSize):],
		})
	}
	return nil
}

// shareInPlace lets buffers take over from those that die as they are written,
// and returns the ones that still need memory of their own.
func shareInPlace(buffers []*buffer) (hosts []*buffer) {
	for _, b := range buffers {
		i := slices.IndexFunc(b.inPlaceOf, func(old *buffer) bool { return old.data == nil && old.last == b.born && !old.taken })
		if i < 0 {
			hosts = append(hosts, b)
			continue
		}
		old := b.inPlaceOf[i]
		old.taken, b.host = true, cmp.Or(old.host, old)
		b.host.last = b.last
	}
	return hosts
}

// pack sets the buffers' offsets, and returns the size of the arena.
func pack(buffers []*buffer) int {
	blocks := make([]arena.Block, len(buffers))
	for i, b := range buffers {
		blocks[i] = arena.Block{Size: padded(b.size), First: b.first, Last: b.last}
	}
	offsets, size := arena.Pack(blocks)
	for i, b := range buffers {
		b.offset = offsets[i]
	}
	return size
}

const forever = math.MaxInt
