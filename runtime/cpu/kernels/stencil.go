package kernels

// A Tap is one position of a kernel: where its pixel and its weights start.
type Tap struct{ Pixel, Weights int }

// Stencil sets each row of dst to the sum over taps of the same row of src times
// the weights, both from the tap's offset. Rows are pixels, columns are channels,
// and the taps are in ascending order. ahead is as in a [Product].
//
// Channels mix in groups of width, which is one or the set's Lanes. A tap has a row
// of weights for each channel of a group.
func (s *Set) Stencil(pixels, channels, width int, dst, src Matrix, weights []float32, taps []Tap, finish Finish, ahead *Prefetch) {
	if s.plain || len(taps) == 0 {
		ahead.spread(0)
		for i := range pixels {
			sums := dst.From(i, 0).Data[:channels]
			clear(sums)
			for _, tap := range taps {
				for j := range sums {
					for k := range width {
						sums[j] += *src.at(i, tap.Pixel+j-j%width+k) * weights[tap.Weights+k*channels+j]
					}
				}
			}
			finish.apply(sums)
		}
		return
	}
	last := taps[len(taps)-1]
	dst.first(pixels, channels)
	src.first(pixels, last.Pixel+channels)
	_ = weights[last.Weights+width*channels-1]
	done := 0
	for kernel, count := range [...]int{pixels &^ 3, pixels & 3} {
		if count > 0 {
			// A kernel prefetches once for each tap of each block.
			vectors, unroll := channels/s.Lanes, 2<<kernel
			blocks := (vectors/unroll + vectors%unroll + min(1, channels%s.Lanes)) * (count >> (2 - 2*kernel))
			pairs, step := ahead.spread(blocks * len(taps))
			s.stencils[asInt(width > 1)][kernel](dst.at(done, 0), dst.Row*floatBytes, src.at(done, 0), src.Row*floatBytes, &weights[0], &taps[0], len(taps), count, channels, finish.bias(channels), 0, finish.Clamp, pairs, step)
		}
		done += count
	}
}

// StencilGradient adds to the weights of one tap the gradient that some pixels give them.
func (s *Set) StencilGradient(pixels, channels, width int, sums []float32, src, gradient Matrix) {
	switch dst := Rows(sums, channels); {
	case width == 1:
		s.FoldColumns(Dot, pixels, channels, sums, src, gradient)
	case s.plain:
		for group := 0; group < channels; group += width {
			s.Multiply(&Product{
				C: dst.From(0, group), A: src.From(0, group).T(), B: gradient.From(0, group),
				Rows: width, Columns: width, Depth: pixels, Accumulate: true,
			})
		}
	default:
		s.groupDot(dst.first(width, channels), dst.Row*floatBytes, src.first(pixels, channels), src.Row*floatBytes,
			gradient.first(pixels, channels), gradient.Row*floatBytes, pixels, channels)
	}
}
