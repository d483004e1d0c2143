package cpu

import (
	"runtime"
	"runtime/debug"
	"sync/atomic"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/shirou/gopsutil/v4/mem"

	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
)

// A smaller arena is not worth asking the system about.
const trivialBytes = 4 << 20

// mappedBytes is the size of the open arenas that lie outside Go's heap.
var mappedBytes atomic.Int64

// checkFits is needed because memory is handed out on trust: a process that
// takes too much is killed only later, and without a word.
func checkFits(bytes int64) error {
	if bytes < trivialBytes || bytes <= freeBytes() {
		return nil
	}
	debug.FreeOSMemory()
	if free := freeBytes(); bytes > free {
		return engine.MemoryError{Needed: bytes, Available: free}
	}
	return nil
}

// freeBytes is what the machine, the container and GOMEMLIMIT all allow, less a
// tenth for garbage and for decoding.
func freeBytes() int64 {
	limit := debug.SetMemoryLimit(-1)
	if container, err := memlimit.FromCgroup(); err == nil {
		limit = int64(min(uint64(limit), container))
	}
	var heap runtime.MemStats
	runtime.ReadMemStats(&heap)
	free := limit - int64(heap.Sys-heap.HeapReleased) - mappedBytes.Load()
	if machine, err := mem.VirtualMemory(); err == nil {
		free = min(free, int64(machine.Available))
	}
	return max(0, free-free/10)
}
