package engine

import (
	"image"

	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// A Painter is an engine whose device can crop, resize and normalise images itself.
type Painter interface {
	NewCanvas(layout Layout, slots int) (Canvas, error)
}

// A Canvas is a batch of images on a device. Its slots may be filled concurrently.
type Canvas interface {
	// Draw fills a slot in the background, unless the crop is too large for it.
	Draw(slot int, crop Crop) (fits bool)
	// Put fills a slot with finished values.
	Put(slot int, values []float32)
	// Deliver copies the batch into an input of a program of the same device, from the given image on.
	Deliver(p Program, input *graph.Node, first int) error
	Close()
}

// A Layout is the form of an image in a model's input.
type Layout struct {
	Height, Width     int
	Channels          int // 3, or 1 for the luma of ITU-R BT.601
	ChannelsLast, BGR bool
	// Levels has the input for each level of each of the model's channels.
	Levels [3][256]float32
}

// A Crop is a part of an image and the way to resize it: along rows, and then down
// columns, rounding to whole levels each time.
type Crop struct {
	Image *image.RGBA
	// Columns and Rows have a filter for each of the result's. They read only within Bounds.
	Columns, Rows []Filter
	Bounds        image.Rectangle
}

// FilterBits is the number of binary places in a filter's weights.
const FilterBits = 13

// A Filter makes one pixel from a run of them.
type Filter struct {
	First   int
	Weights []uint32 // they sum to exactly 1, so a flat colour stays as it is
}
