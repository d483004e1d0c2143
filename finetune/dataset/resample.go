package dataset

import (
	"encoding/binary"
	"image"
	"math"
	"slices"

	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
)

// A pixel holds red, green and blue in three lanes of one word. Each lane has room for a level
// times a weight, so that one multiplication filters all three.
type pixel uint64

const (
	weightBits = engine.FilterBits
	laneBits   = 8 + weightBits

	eachLane pixel = 1 | 1<<laneBits | 1<<(2*laneBits)
)

func pixelOf(rgba uint32) pixel {
	p := pixel(rgba)
	return p&0xff | p&0xff00<<(laneBits-8) | p&0xff0000<<(2*laneBits-16)
}

func (p pixel) rgb() (r, g, b uint8) {
	return uint8(p), uint8(p >> laneBits), uint8(p >> (2 * laneBits))
}

// rounded turns a weighted sum of pixels back into a pixel.
func (p pixel) rounded() pixel {
	return (p + eachLane<<(weightBits-1)) >> weightBits & (0xff * eachLane)
}

// filters returns Pillow's bilinear filters, which are triangles that widen as the image shrinks,
// along with the range of inputs that they read.
func (s span) filters(inputs, outputs int) (filters []engine.Filter, from, to int) {
	step := s.length * float64(inputs) / float64(outputs)
	radius := max(step, 1)
	weights := make([]uint32, 0, outputs*int(2*radius+2))
	filters, from = make([]engine.Filter, outputs), inputs
	for i := range filters {
		centre := s.start*float64(inputs) + (float64(min(max(i+s.shift, 0), outputs-1))+0.5)*step
		first, end := max(int(centre-radius+0.5), 0), min(int(centre+radius+0.5), inputs)
		triangle := func(input int) float64 { return radius - math.Abs(float64(input)+0.5-centre) }

		var total, sum float64
		for input := first; input < end; input++ {
			total += triangle(input)
		}
		var given uint32
		for input := first; input < end; input++ {
			sum += triangle(input)
			due := max(given, uint32(sum/total*(1<<weightBits)+0.5))
			weights, given = append(weights, due-given), due
		}
		filters[i] = engine.Filter{First: first, Weights: weights[len(weights)-(end-first):]}
		from, to = min(from, first), max(to, end)
	}
	if s.flip {
		slices.Reverse(filters)
	}
	return filters, from, to
}

func (v view) crop(src *image.RGBA, width, height int) engine.Crop {
	columns, left, right := v.x.filters(src.Rect.Dx(), width)
	rows, top, bottom := v.y.filters(src.Rect.Dy(), height)
	return engine.Crop{Image: src, Columns: columns, Rows: rows, Bounds: image.Rect(left, top, right, bottom)}
}

// A resampler crops, resizes and flips in one pass over each axis. It reuses its memory.
type resampler struct {
	row, narrowed, result []pixel
}

// resample returns a crop row by row. The result is valid until the next call.
func (r *resampler) resample(c engine.Crop) []pixel {
	width, left, top, bottom := len(c.Columns), c.Bounds.Min.X, c.Bounds.Min.Y, c.Bounds.Max.Y
	r.row = resized(r.row, c.Bounds.Max.X)
	r.narrowed = resized(r.narrowed, (bottom-top)*width)
	r.result = resized(r.result, len(c.Rows)*width)

	for y := top; y < bottom; y++ {
		unpack(r.row[left:], c.Image.Pix[y*c.Image.Stride+4*left:])
		filterRow(r.narrowed[(y-top)*width:], r.row, c.Columns)
	}
	for y, f := range c.Rows {
		blendRows(r.result[y*width:][:width], r.narrowed[(f.First-top)*width:], f.Weights)
	}
	return r.result
}

func unpack(dst []pixel, rgba []uint8) {
	for x := range dst {
		dst[x] = pixelOf(binary.LittleEndian.Uint32(rgba[4*x : 4*x+4]))
	}
}

func filterRow(dst, row []pixel, filters []engine.Filter) {
	dst = dst[:len(filters)]
	for x, f := range filters {
		var sum pixel
		inputs := row[f.First:][:len(f.Weights)]
		for i, weight := range f.Weights {
			sum += pixel(weight) * inputs[i]
		}
		dst[x] = sum.rounded()
	}
}

func blendRows(dst, rows []pixel, weights []uint32) {
	clear(dst)
	for i, weight := range weights {
		for x, p := range rows[i*len(dst):][:len(dst)] {
			dst[x] += pixel(weight) * p
		}
	}
	for x, sum := range dst {
		dst[x] = sum.rounded()
	}
}

// resized returns a slice of length n with any content, in the same memory if that is enough.
func resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }
