package cpu

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// newArena maps memory outside Go's heap, where it would double the amount of
// garbage that the collector lets pile up.
func newArena(floats int) (arena []float32, release func(), err error) {
	memory, err := unix.Mmap(-1, 0, 4*floats, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		return nil, nil, err
	}
	_ = unix.Madvise(memory, unix.MADV_HUGEPAGE) // only advice
	mappedBytes.Add(int64(len(memory)))
	return unsafe.Slice((*float32)(unsafe.Pointer(&memory[0])), floats), func() {
		mappedBytes.Add(-int64(len(memory)))
		_ = unix.Munmap(memory)
	}, nil
}
