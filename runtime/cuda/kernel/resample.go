package kernel

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
)

// Resample is the kernel that draws a crop. It takes the crop as [PackCrop] leaves
// it, the layout's levels, and the image to write.
func Resample(l engine.Layout) Code {
	const threads = 256
	return Code{Blocks: ceilDiv(l.Height*l.Width, threads), Threads: threads, Definition: fmt.Sprintf(
		`(const int* crop, const float* levels, float* image) {
  constexpr int Threads = %d, Height = %d, Width = %d, Channels = %d, Bits = %d;
  constexpr bool ChannelsLast = %t, BGR = %t;
`, threads, l.Height, l.Width, l.Channels, engine.FilterBits, l.ChannelsLast, l.BGR) + `
  const int at = blockIdx.x * Threads + threadIdx.x;
  if (at >= Height * Width) return;
  struct Filter { int first, taps, weights; };
  const Filter* filters = (const Filter*)(crop + 2);
  const Filter across = filters[at % Width], down = filters[Width + at / Width];
  auto rounded = [](int sum) { return (sum + (1 << Bits - 1)) >> Bits; };
  int colour[3] = {};
  for (int y = 0; y < down.taps; y++) {
    const int* row = crop + crop[0] + (down.first + y) * crop[1] + across.first;
    int sum[3] = {};
    for (int x = 0; x < across.taps; x++) UNROLL for (int c = 0; c < 3; c++) sum[c] += crop[across.weights + x] * (row[x] >> 8 * c & 255);
    UNROLL for (int c = 0; c < 3; c++) colour[c] += crop[down.weights + y] * rounded(sum[c]);
  }
  UNROLL for (int c = 0; c < 3; c++) colour[c] = rounded(colour[c]);
  if (Channels == 1) colour[0] = (19595 * colour[0] + 38470 * colour[1] + 7471 * colour[2] + (1 << 15)) >> 16;
  UNROLL for (int c = 0; c < Channels; c++) {
    image[ChannelsLast ? at * Channels + c : c * Height * Width + at] = levels[256 * c + colour[BGR && Channels == 3 ? 2 - c : c]];
  }
}`}
}

// PackCrop writes a crop as 32-bit words: where its pixels start and the length of
// their rows, the filters, their weights, and the pixels. It returns the part of
// memory that this takes, or nil if that is too short.
func PackCrop(memory []byte, c engine.Crop) []byte {
	filters := slices.Concat(c.Columns, c.Rows)
	weights := 2 + 3*len(filters)
	pixels := weights
	for _, f := range filters {
		pixels += len(f.Weights)
	}
	width := c.Bounds.Dx()
	if 4*(pixels+width*c.Bounds.Dy()) > len(memory) {
		return nil
	}
	packed := memory[:0]
	put := func(words ...int) {
		for _, word := range words {
			packed = binary.LittleEndian.AppendUint32(packed, uint32(word))
		}
	}
	put(pixels, width)
	for i, f := range filters {
		origin := c.Bounds.Min.X
		if i >= len(c.Columns) {
			origin = c.Bounds.Min.Y
		}
		put(f.First-origin, len(f.Weights), weights)
		weights += len(f.Weights)
	}
	for _, f := range filters {
		for _, weight := range f.Weights {
			put(int(weight))
		}
	}
	for y := c.Bounds.Min.Y; y < c.Bounds.Max.Y; y++ {
		packed = append(packed, c.Image.Pix[y*c.Image.Stride+4*c.Bounds.Min.X:][:4*width]...)
	}
	return packed
}
