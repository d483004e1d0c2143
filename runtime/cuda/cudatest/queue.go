package cudatest

import (
	"slices"
	"time"

	"github.com/onnx-gwp/onnx-gwp/runtime/cuda/device"
)

// A queue does everything at once.
type queue struct {
	*Simulator
	err error
}

// NewQueue implements [device.Device].
func (d *Simulator) NewQueue() (device.Queue, error) { return &queue{Simulator: d}, nil }

func (q *queue) do(work func()) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if q.err == nil {
		work()
	}
}

func (q *queue) Upload(dst device.Pointer, src []byte) {
	q.do(func() { copy(q.at(dst, len(src)), src) })
}

func (q *queue) Download(dst []byte, src device.Pointer) {
	q.do(func() { copy(dst, q.at(src, len(dst))) })
}

func (q *queue) Copy(dst, src device.Pointer, size int) {
	q.do(func() { copy(q.at(dst, size), q.at(src, size)) })
}

func (q *queue) Launch(r device.Routine, arguments ...device.Pointer) {
	q.do(func() { q.err = r.(routine)(arguments) })
}

func (q *queue) Wait() error { return q.err }

func (q *queue) Close() {}

// Replay lets one lane run as far ahead as it may, and another the next time, so
// that a missing dependency shows.
func (q *queue) Replay(g device.Graph) {
	r := g.(*recording)
	r.replays++
	done := make([]bool, len(r.calls))
	var run func(i int)
	run = func(i int) {
		for j, earlier := range r.calls[:i] {
			if !done[j] && (earlier.Lane == r.calls[i].Lane || slices.Contains(r.calls[i].After, j)) {
				run(j)
			}
		}
		q.Launch(r.calls[i].Routine, r.calls[i].Arguments...)
		done[i] = true
	}
	for turn := range device.Lanes {
		for i, call := range r.calls {
			if !done[i] && call.Lane == (r.replays+turn)%device.Lanes {
				run(i)
			}
		}
	}
}

type recording struct {
	calls   []device.Call
	replays int
}

// Capture implements [device.Device].
func (*Simulator) Capture(calls []device.Call, _ bool) (device.Graph, error) {
	return &recording{calls: calls}, nil
}

func (r *recording) Times() ([]time.Duration, error) { return make([]time.Duration, len(r.calls)), nil }

func (*recording) Close() {}
