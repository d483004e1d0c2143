package finetune

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/onnx-gwp/onnx-gwp/finetune/dataset"
	"github.com/onnx-gwp/onnx-gwp/onnxio"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// ErrNotImages reports a model whose input is something else.
var ErrNotImages = errors.New("the model does not take images")

// The side of the images for a model that takes any size.
const defaultSide = 224

// An ImageInput is how a model takes images.
type ImageInput struct {
	dataset.Format
	shape graph.Shape // for one image
}

// Shape is the shape of the model's input for a batch.
func (in ImageInput) Shape(batch int) graph.Shape { return in.shape.With(0, batch) }

// FindImageInput reads the layout and size of the images from a model's
// signature, and leaves the preprocessing empty. A height and width other than
// zero apply where the signature leaves them open.
func FindImageInput(m *onnxio.Model, height, width int) (ImageInput, error) {
	inputs := m.Inputs()
	if len(inputs) != 1 {
		return ImageInput{}, fmt.Errorf("%w: it has %d inputs", ErrNotImages, len(inputs))
	}
	dims := inputs[0].Dims
	isChannels := func(length int) bool { return length == 1 || length == 3 }
	var f dataset.Format
	switch {
	case !strings.Contains(inputs[0].Type, "float") && len(dims) != 4:
	case len(dims) == 4 && isChannels(dims[1]):
		f = dataset.Format{Channels: dims[1], Height: dims[2], Width: dims[3]}
	case len(dims) == 4 && isChannels(dims[3]):
		f = dataset.Format{Height: dims[1], Width: dims[2], Channels: dims[3], ChannelsLast: true}
	case len(dims) == 3 && dims[1] == dims[2] && dims[1] > 3:
		f = dataset.Format{Channels: 1, Height: dims[1], Width: dims[2]}
	case len(dims) == 2 && slices.Contains([]int{28 * 28, 3 * 32 * 32}, dims[1]): // MNIST and CIFAR, flattened
		f.Channels = 1 + 2*min(1, dims[1]/3072)
		f.Height = int(math.Sqrt(float64(dims[1] / f.Channels)))
		f.Width = f.Height
	}
	if f.Channels == 0 {
		return ImageInput{}, fmt.Errorf("%w: its input %q is %s %v", ErrNotImages, inputs[0].Name, inputs[0].Type, graph.Shape(dims))
	}
	if height > 0 && (f.Height > 0 && f.Height != height || f.Width > 0 && f.Width != width) {
		return ImageInput{}, fmt.Errorf("the model's input is fixed at %v, so the size cannot be %dx%d", graph.Shape(dims), height, width)
	}
	f.Height, f.Width = cmp.Or(max(f.Height, 0), height, defaultSide), cmp.Or(max(f.Width, 0), width, defaultSide)
	switch {
	case f.ChannelsLast:
		dims = []int{1, f.Height, f.Width, f.Channels}
	case len(dims) == 4:
		dims = []int{1, f.Channels, f.Height, f.Width}
	}
	return ImageInput{f, dims}, nil
}
