package dataset

import (
	"math/rand/v2"
	"sync"

	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
)

var resamplers = sync.Pool{New: func() any { return new(resampler) }}

// A loader turns pictures into a model's input. It is safe for concurrent use.
type loader struct {
	format  Format
	augment Augmentation
	minSide int
	levels  [3][256]float32
}

func newLoader(format Format, augment Augmentation) *loader {
	l := &loader{format: format, augment: augment, minSide: fullSize}
	if augment == Photo {
		// The smallest crop spans half the image. Detail beyond that is not worth decoding.
		l.minSide = 2 * max(format.Height, format.Width)
	}
	for channel := range l.levels {
		l.levels[channel] = format.levels(channel)
	}
	return l
}

// load fills dst with one image. Without augmentation, random may be nil.
func (l *loader) load(dst []float32, p picture, random *rand.Rand) error {
	c, err := l.crop(p, random)
	if err == nil {
		l.draw(dst, c)
	}
	return err
}

// loadOnto leaves the drawing to a device, unless the image is too large for that.
func (l *loader) loadOnto(canvas engine.Canvas, slot int, p picture, random *rand.Rand) error {
	c, err := l.crop(p, random)
	if err == nil && !canvas.Draw(slot, c) {
		values := make([]float32, l.format.Size())
		l.draw(values, c)
		canvas.Put(slot, values)
	}
	return err
}

func (l *loader) layout() engine.Layout {
	f := l.format
	return engine.Layout{Height: f.Height, Width: f.Width, Channels: f.Channels, ChannelsLast: f.ChannelsLast, BGR: f.BGR, Levels: l.levels}
}

func (l *loader) crop(p picture, random *rand.Rand) (engine.Crop, error) {
	src, err := p.render(l.minSide)
	if err != nil {
		return engine.Crop{}, err
	}
	// A generated image has no subject to close in on, and enlarging it would blur its texture.
	plain := wholeView
	if _, isFile := p.(file); isFile && l.format.takesPhotos() {
		plain = centreCrop(src.Rect.Size(), l.format)
	}
	return l.augment.vary(plain, l.format, random).crop(src, l.format.Width, l.format.Height), nil
}

func (l *loader) draw(dst []float32, c engine.Crop) {
	r := resamplers.Get().(*resampler)
	defer resamplers.Put(r)
	l.normalise(dst, r.resample(c))
}

func (l *loader) normalise(dst []float32, pixels []pixel) {
	if l.format.Channels == 1 {
		for i, p := range pixels {
			dst[i] = l.levels[0][luma(p.rgb())]
		}
		return
	}
	pixelStride, channelStride := 1, len(pixels)
	if l.format.ChannelsLast {
		pixelStride, channelStride = 3, 1
	}
	for i, p := range pixels {
		first, second, third := p.rgb()
		if l.format.BGR {
			first, third = third, first
		}
		at := i * pixelStride
		dst[at] = l.levels[0][first]
		dst[at+channelStride] = l.levels[1][second]
		dst[at+2*channelStride] = l.levels[2][third]
	}
}

// luma weighs the colours as ITU-R BT.601 and Pillow do.
func luma(r, g, b uint8) uint8 {
	return uint8((19595*uint32(r) + 38470*uint32(g) + 7471*uint32(b) + 1<<15) >> 16)
}
