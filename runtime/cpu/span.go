package cpu

// Work is cut into tasks of about this many floats where nothing else decides.
const taskFloats = 1 << 14

const lineFloats = 16 // in a cache line

// A span is the positions from one up to, but not including, another.
type span struct{ from, to int }

func (s span) len() int { return s.to - s.from }

func (s span) shifted(by int) span { return span{s.from + by, s.to + by} }

// within is the part of s that lies in another span. Its length may be negative.
func (s span) within(other span) span { return span{max(s.from, other.from), min(s.to, other.to)} }

// head is the start of s, up to the given length.
func (s span) head(length int) span { return span{s.from, min(s.from+length, s.to)} }

// share is to s what part is to whole.
func (s span) share(part, whole span) span {
	return span{(part.from - whole.from) * s.len() / whole.len(), (part.to - whole.from) * s.len() / whole.len()}.shifted(s.from)
}

// pieces yields s in pieces of at most the given length.
func (s span) pieces(length int) func(yield func(span) bool) {
	return func(yield func(span) bool) {
		for from := s.from; from < s.to; from += length {
			if !yield(span{from, min(from+length, s.to)}) {
				return
			}
		}
	}
}

// lines cuts s wherever it crosses a multiple of length. It yields the number of
// each line that s touches, and the part of that line.
func (s span) lines(length int) func(yield func(int, span) bool) {
	return func(yield func(int, span) bool) {
		for line := s.from / length; line*length < s.to; line++ {
			if !yield(line, s.shifted(-line*length).within(span{0, length})) {
				return
			}
		}
	}
}

// A cut divides a length into blocks of one size, and a last that may be smaller.
type cut struct{ length, size, count int }

// evenCut makes blocks of about most, as equal as multiples of unit can be.
func evenCut(length, most, unit int) cut {
	size := roundUp(ceilDiv(length, ceilDiv(length, max(most, unit))), unit)
	return cut{length, size, ceilDiv(length, size)}
}

// inPairs makes the number of blocks even where one over would leave a thread
// idle for long. It does not ask how many there are, so it may order sums.
func (c cut) inPairs(unit int) cut {
	if c.count == 1 || c.count%2 == 0 || c.count > 64 {
		return c
	}
	return evenCut(c.length, ceilDiv(c.length, c.count+1), unit)
}

func (c cut) block(i int) span { return span{i * c.size, min((i+1)*c.size, c.length)} }

// finer halves the blocks until there are enough, or they are down to least.
func (c cut) finer(count, least, unit int) cut {
	for c.count < count && c.size >= 2*max(least, unit) {
		c = evenCut(c.length, roundUp(c.size/2, unit), unit)
	}
	return c
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func roundUp(a, unit int) int { return ceilDiv(a, unit) * unit }

// padded rounds up to an odd number of cache lines. Rows that far apart spread
// over all the cache's sets, where a power of two would crowd a few.
func padded(floats int) int { return (ceilDiv(floats, lineFloats) | 1) * lineFloats }
