package cuda

import (
	"slices"

	"github.com/onnx-gwp/onnx-gwp/runtime/arena"
	"github.com/onnx-gwp/onnx-gwp/runtime/cuda/device"
	"github.com/onnx-gwp/onnx-gwp/runtime/cuda/fusion"
)

const (
	alignment = 256 // what cuBLAS assumes
	// A task that is set aside holds its memory for this many more, so that it can fall behind and delay nothing.
	leeway = 16
)

// A buffer is a place in the arena.
type buffer struct {
	size, offset int  // in bytes
	lasting      bool // it keeps its contents from run to run
}

func (p *program) buffer(v *fusion.Value) *buffer {
	if v.Variable != nil {
		v = v.Variable
	}
	if p.buffers[v] == nil {
		p.buffers[v] = &buffer{size: v.Size() * v.Type.Size(), lasting: v.Op.IsLeaf()}
	}
	return p.buffers[v]
}

func (t *task) lane() int {
	if t.Aside {
		return 1
	}
	return 0
}

// place sets the offsets of the buffers, and returns the size of the arena.
func place(tasks []*task, outputs []*buffer) int {
	end := len(tasks) + leeway
	var buffers []*buffer
	var blocks []arena.Block
	numbers := map[*buffer]int{}
	use := func(b *buffer, first, last int) {
		if b.lasting {
			first, last = 0, end
		}
		if _, known := numbers[b]; !known {
			numbers[b] = len(blocks)
			buffers, blocks = append(buffers, b), append(blocks, arena.Block{Size: (b.size + alignment - 1) / alignment * alignment, First: first})
		}
		blocks[numbers[b]].Last = max(blocks[numbers[b]].Last, last)
	}
	for time, t := range tasks {
		for _, a := range t.arguments {
			use(a.buffer, time, time+t.lane()*leeway)
		}
	}
	for _, b := range outputs {
		use(b, end, end)
	}
	offsets, size := arena.Pack(blocks)
	for i, b := range buffers {
		b.offset = offsets[i]
	}
	return size
}

// calls has each task wait for the last one in another lane whose memory it meets.
// That covers both what it reads and the arena's reuse.
func calls(tasks []*task, base device.Pointer) []device.Call {
	calls := make([]device.Call, len(tasks))
	var settled [device.Lanes]int // a lane has waited for all tasks before this one
	preparations := slices.IndexFunc(tasks, func(t *task) bool { return !t.Aside })
	for i, t := range tasks {
		var pointers []device.Pointer
		for _, a := range t.arguments {
			pointers = append(pointers, base.Plus(a.offset))
		}
		calls[i] = newCall(t.routine, pointers)
		calls[i].Lane = t.lane()
		for j := i - 1; j >= settled[t.lane()]; j-- {
			if tasks[j].lane() != t.lane() && t.conflicts(tasks[j]) {
				// Each wait costs a little, so from the second layer on one covers all the weights.
				if t.lane() == 0 && settled[0] > 0 {
					j = max(j, preparations-1)
				}
				calls[i].After, settled[t.lane()] = []int{j}, j+1
			}
		}
	}
	return calls
}

func (t *task) conflicts(other *task) bool {
	return slices.ContainsFunc(t.arguments, func(a argument) bool {
		return slices.ContainsFunc(other.arguments, func(b argument) bool {
			return (a.written || b.written) && max(a.offset, b.offset) < min(a.offset+a.size, b.offset+b.size)
		})
	})
}
