package cpu

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/onnx-gwp/onnx-gwp/runtime/cpu/kernels"
)

// A pass is tasks that may run in any order, on any worker.
type pass struct {
	step  *step
	tasks int64
	run   func(w *worker, task int)
	done  atomic.Int64
	took  time.Duration // in the last run
}

// A worker is the memory of one thread.
type worker struct {
	number int
	// claimed counts, for each pass, the tasks that were taken from this worker's share.
	claimed []atomic.Int64
	scratch []float32 // for the head of a step
	tiles   []float32 // for its loop
	ahead   kernels.Prefetch
	// right is the block of a product that was last packed in scratch, and holds is
	// its number, or -1 at the start of a pass.
	right kernels.Matrix
	holds int
}

// Run takes every worker through the passes in order. The passes are too short
// and too many to sleep between, so workers spin until each is done.
func (p *program) Run() error {
	for _, pass := range p.passes {
		pass.done.Store(0)
	}
	for _, w := range p.workers {
		clear(w.claimed)
	}
	var finished atomic.Int64 // passes
	var helpers sync.WaitGroup
	for _, w := range p.workers[1:] {
		helpers.Go(func() { p.help(w, &finished) })
	}
	began := time.Now()
	var elapsed time.Duration
	for i, pass := range p.passes {
		p.work(p.workers[0], i)
		await(&pass.done, pass.tasks)
		finished.Add(1)
		pass.took = time.Since(began) - elapsed
		elapsed += pass.took
	}
	helpers.Wait()
	return nil
}

// help joins in the passes that have more than one task. A helper that is held
// up delays nobody, unless it is in the middle of a task.
func (p *program) help(w *worker, finished *atomic.Int64) {
	for i, pass := range p.passes {
		if pass.tasks > 1 {
			await(finished, int64(i))
			p.work(w, i)
		}
	}
}

// work does the worker's own share of a pass, and then what is left of the others'.
// Shares cover much the same images from pass to pass, which keeps those in one cache.
func (p *program) work(w *worker, i int) {
	pass, threads, done := p.passes[i], int64(len(p.workers)), int64(0)
	w.holds = -1
	for turn := range threads {
		owner := (int64(w.number) + turn) % threads
		claimed, from, to := &p.workers[owner].claimed[i], pass.tasks*owner/threads, pass.tasks*(owner+1)/threads
		for claimed.Load() < to-from {
			if task := from + claimed.Add(1) - 1; task < to {
				pass.run(w, int(task))
				done++
			}
		}
	}
	pass.done.Add(done)
}

// await lets other goroutines, such as image decoders, have the processor now and then.
func await(counter *atomic.Int64, value int64) {
	for spins := 1; counter.Load() < value; spins++ {
		if spins%4096 == 0 {
			runtime.Gosched()
		}
	}
}
