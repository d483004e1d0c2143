package dataset

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// A job is work on the slots of one batch, running in the background.
type job struct {
	claimed atomic.Int64
	slots   int
	workers sync.WaitGroup
}

// startJob calls work once for each slot, on as many goroutines as there are cores.
func startJob(slots int, work func(slot int)) *job {
	j := &job{slots: slots}
	for range min(slots, runtime.GOMAXPROCS(0)) {
		j.workers.Go(func() {
			for slot := j.claim(); slot < slots; slot = j.claim() {
				work(slot)
			}
		})
	}
	return j
}

func (j *job) claim() int { return int(j.claimed.Add(1)) - 1 }

func (j *job) wait() { j.workers.Wait() }

// cancel drops the slots that have not been started, and waits for the rest.
func (j *job) cancel() {
	j.claimed.Store(int64(j.slots))
	j.wait()
}
