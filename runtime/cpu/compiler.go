package cpu

import (
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// A compiler turns steps into passes, and notes the memory that they use.
type compiler struct {
	target
	*program
	buffers map[*graph.Node]*buffer
	planned []*buffer // those that live in the arena
	setup   []func()  // to run once that exists

	step                    *step
	time                    int // counts the steps, and their prologues
	began                   int // the time at the start of the step
	scratchSize, tileMemory int // floats that each worker needs
}

func (c *compiler) emit(s *step) {
	c.step, c.began = s, c.time
	n := s.head
	if n == nil {
		c.loop(s.loop)
		c.time++
		return
	}
	switch n.Op {
	case graph.OpMatMul:
		c.matMul(n)
	case graph.OpConv:
		c.conv(n)
	case graph.OpConvWeightGradient:
		c.convWeightGradient(n)
	case opStencil:
		c.stencil(n)
	case opStencilGradient:
		c.stencilGradient(n)
	case opWinograd:
		c.winograd(n)
	case opWinogradWeights:
		c.winogradWeights(n)
	case opWinogradGradient:
		c.winogradGradient(n)
	case opSparse:
		c.sparse(n)
	case graph.OpMaxPool:
		c.maxPool(n)
	case graph.OpMaxPoolGradient:
		c.maxPoolGradient(n)
	case graph.OpTranspose, graph.OpSlice:
		c.rearrange(n)
	case opAssemble:
		c.assemble(n)
	case graph.OpGather:
		c.gather(n)
	case graph.OpScatter:
		c.scatter(n)
	default:
		graph.Fail("the CPU engine cannot run %v", n)
	}
	c.time++
}

// buffer is where n's elements are. It keeps them there until the current step.
func (c *compiler) buffer(n *graph.Node) *buffer {
	n = storage(n)
	b := c.buffers[n]
	if b == nil {
		if n.Op == graph.OpConstant || n.Op == graph.OpVariable {
			b = &buffer{data: n.Data, size: len(n.Data)}
		} else {
			b = c.temporary(n.Size())
		}
		c.buffers[n] = b
	}
	b.last = c.time
	if n.Op == graph.OpInput {
		c.inputs[n], b.first, b.last = b, 0, forever
	}
	return b
}

// temporary is memory for the current step.
func (c *compiler) temporary(size int) *buffer {
	b := &buffer{size: size, first: c.began, born: c.time, last: c.time}
	c.planned = append(c.planned, b)
	return b
}

// reserve makes sure that every worker's scratch holds that many floats.
func (c *compiler) reserve(floats int) { c.scratchSize = max(c.scratchSize, floats) }

// parallel adds a pass of independent tasks.
func (c *compiler) parallel(tasks int, run func(w *worker, task int)) {
	c.passes = append(c.passes, &pass{step: c.step, tasks: int64(tasks), run: run})
}

// enoughTasks is how many it takes for the threads to finish at about the same time.
func (t target) enoughTasks() int {
	if t.threads == 1 {
		return 1
	}
	return 4 * t.threads
}
