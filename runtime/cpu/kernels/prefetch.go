package kernels

import "unsafe"

// A Prefetch lists memory that will be needed soon. A product asks for it bit by
// bit as it goes, so that waiting for memory overlaps with arithmetic.
type Prefetch struct {
	pairs [4096]uintptr // of cache lines
	count int
}

// Add lists a block whose rows or columns are contiguous, as far as there is room.
func (p *Prefetch) Add(m Matrix, rows, columns int) {
	const pairBytes = 128
	if m.Step != 1 {
		m, rows, columns = m.T(), columns, rows
	}
	if m.Row == columns {
		rows, columns = 1, rows*columns
	}
	each, row := max(0, columns*floatBytes+pairBytes-1)/pairBytes, uintptr(unsafe.Pointer(unsafe.SliceData(m.Data)))
	free := p.pairs[p.count:]
	for range rows {
		pairs, at := free[:min(each, len(free))], row
		for i := range pairs {
			pairs[i], at = at, at+pairBytes
		}
		free, row = free[len(pairs):], row+uintptr(m.Row*floatBytes)
	}
	p.count = len(p.pairs) - len(free)
}

// idle is a list of one address that is safe and cheap to prefetch.
var idle = func() *uintptr {
	address := new(uintptr)
	*address = uintptr(unsafe.Pointer(address))
	return address
}()

// spread empties the list, and returns the step in 65536ths that covers it in so many turns.
func (p *Prefetch) spread(turns int) (pairs *uintptr, step int) {
	if p == nil || p.count == 0 {
		return idle, 0
	}
	step, p.count = min(1<<16, p.count<<16/max(1, turns)), 0
	return &p.pairs[0], step
}
