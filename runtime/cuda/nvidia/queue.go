package nvidia

import (
	"sync"

	"github.com/onnx-gwp/onnx-gwp/runtime/cuda/device"
)

const streamNonBlocking = 1

// A stream is an order of work. Only those of lanes can launch the libraries'
// routines: each has its own handles, since those hold scratch memory.
type stream struct {
	handle
	cudnn, cublas handle
}

// A routine is what this package hands out as a [device.Routine].
type routine struct {
	name      string
	workspace int
	launch    func(s *stream, arguments []device.Pointer)
}

func (r *routine) Workspace() int { return r.workspace }

func (r *routine) String() string { return r.name }

func (g *gpu) newStream(urgent bool) *stream {
	priority := 0
	if urgent {
		priority = -1
	}
	return &stream{handle: g.driver.create("cuStreamCreateWithPriority", streamNonBlocking, priority)}
}

type queue struct {
	*gpu
	stream *stream
	mutex  sync.Mutex
	err    error
}

func (g *gpu) NewQueue() (device.Queue, error) {
	q := &queue{gpu: g}
	return q, g.do(func() { q.stream = g.newStream(false) })
}

func (q *queue) submit(calls func()) error {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if q.err == nil {
		q.err = q.do(calls)
	}
	return q.err
}

// enqueue calls a function of the driver that takes the stream last.
func (q *queue) enqueue(function string, arguments ...any) {
	_ = q.submit(func() { q.driver.must(function, append(arguments, q.stream.handle)...) })
}

func (q *queue) Upload(dst device.Pointer, src []byte) {
	q.enqueue("cuMemcpyHtoDAsync_v2", dst, src, len(src))
}

func (q *queue) Download(dst []byte, src device.Pointer) {
	q.enqueue("cuMemcpyDtoHAsync_v2", dst, src, len(dst))
}

func (q *queue) Copy(dst, src device.Pointer, size int) {
	q.enqueue("cuMemcpyDtoDAsync_v2", dst, src, size)
}

func (q *queue) Launch(r device.Routine, arguments ...device.Pointer) {
	_ = q.submit(func() { r.(*routine).launch(q.stream, arguments) })
}

func (q *queue) Replay(g device.Graph) { q.enqueue("cuGraphLaunch", g.(*captured).executable) }

func (q *queue) Wait() error {
	return q.submit(func() { q.driver.must("cuStreamSynchronize", q.stream.handle) })
}

func (q *queue) Close() {
	_ = q.Wait()
	q.release("cuStreamDestroy_v2", q.stream.handle)
}
