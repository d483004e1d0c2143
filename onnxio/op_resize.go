package onnxio

import (
	"math"
	"slices"

	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxpb"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

var resizeOperators = map[string]operator{"Resize": resize, "Upsample": resize}

// A stretch is the resizing of one axis.
type stretch struct {
	axis     int
	from, to int
	scale    float64
}

// resize works one axis at a time, as a weighted sum of gathers.
func resize(c *call) *graph.Node {
	x := c.in(0)
	require(x.Size() > 0, "the shape %v is empty", x.Shape)
	for _, s := range c.stretches() {
		if s.to != s.from || s.scale != 1 {
			checkShape(x.Shape.With(s.axis, s.to))
			x = c.resample(x, s)
		}
	}
	return x
}

// predatesResize11 marks Upsample and the first Resize, which have no options.
func (c *call) predatesResize11() bool { return len(c.inputs) < 3 }

func (c *call) stretches() []stretch {
	shape, axes := c.in(0).Shape, c.axesOrAll(c.list("axes", nil))
	var scales []float64
	var sizes []int
	switch {
	case c.attributes["scales"] != nil:
		scales = onnxpb.Convert[float64](c.attributes["scales"].Floats)
	case c.predatesResize11():
		scales = c.numbers(1)
	case c.has(3) && c.in(3).Size() > 0:
		sizes = c.integers(3)
	default:
		scales = c.numbers(2)
	}
	require(len(scales)+len(sizes) == len(axes) && len(axes) > 0, "its scales or sizes do not suit %d axes", len(axes))

	if sizes != nil {
		for i, axis := range axes {
			scales = append(scales, float64(sizes[i])/float64(shape[axis]))
		}
		policies := map[string]func([]float64) float64{"stretch": nil, "not_larger": slices.Min[[]float64], "not_smaller": slices.Max[[]float64]}
		if common := choice(c, "keep_aspect_ratio_policy", "stretch", policies); common != nil {
			scales = slices.Repeat([]float64{common(scales)}, len(axes))
			for i, axis := range axes {
				sizes[i] = int(math.Round(scales[i] * float64(shape[axis])))
			}
		}
	}
	stretches := make([]stretch, len(axes))
	for i, axis := range axes {
		require(scales[i] > 0 && scales[i] <= maxFolded, "a scale of %v is not supported", scales[i])
		stretches[i] = stretch{axis, shape[axis], int(float32(scales[i]) * float32(shape[axis])), scales[i]}
		if sizes != nil {
			stretches[i].to = sizes[i]
		}
	}
	return stretches
}

// origins give the place in the input that position i of the result looks at.
var origins = map[string]func(s stretch, i float64) float64{
	"asymmetric":           func(s stretch, i float64) float64 { return i / s.scale },
	"half_pixel":           halfPixel,
	"tf_half_pixel_for_nn": func(s stretch, i float64) float64 { return (i + 0.5) / s.scale },
	"half_pixel_symmetric": func(s stretch, i float64) float64 {
		return halfPixel(s, i) + (float64(s.from)-float64(s.to)/s.scale)/2
	},
	"pytorch_half_pixel": func(s stretch, i float64) float64 {
		if s.to == 1 {
			return 0
		}
		return halfPixel(s, i)
	},
	"align_corners": func(s stretch, i float64) float64 {
		require(math.Abs(s.scale*float64(s.from)-float64(s.to)) < 1e-3,
			"align_corners to a fractional length is not supported, as ONNX and onnxruntime disagree on it; give sizes")
		return i * float64(s.from-1) / float64(max(1, s.to-1))
	},
}

func halfPixel(s stretch, i float64) float64 { return (i+0.5)/s.scale - 0.5 }

var roundings = map[string]func(float64) float64{
	"floor":              math.Floor,
	"ceil":               math.Ceil,
	"round_prefer_floor": func(x float64) float64 { return math.Ceil(x - 0.5) },
	"round_prefer_ceil":  func(x float64) float64 { return math.Floor(x + 0.5) },
}

// A filter weighs a pixel by its distance, and is zero from its radius on.
type filter struct {
	radius float64
	weight func(distance float64) float64
}

func cubic(a float64) filter {
	return filter{2, func(d float64) float64 {
		if d <= 1 {
			return ((a+2)*d-(a+3))*d*d + 1
		}
		return a * (((d-5)*d+8)*d - 4)
	}}
}

func (c *call) resample(x *graph.Node, s stretch) *graph.Node {
	mapping, rounding := "half_pixel", "round_prefer_floor"
	if c.predatesResize11() {
		if mapping, rounding = "asymmetric", "floor"; s.scale < 1 {
			rounding = "ceil"
		}
	}
	origin := choice(c, "coordinate_transformation_mode", mapping, origins)
	// Rounding to float32 puts what should be a tie back on it.
	centre := func(i int) float64 { return float64(float32(origin(s, float64(i)))) }
	pick := func(at func(i int) float64) *graph.Node {
		return graph.Gather(x, tabulate(s.to, func(i int) float64 { return max(0, min(at(i), float64(s.from-1))) }), s.axis)
	}

	linear := filter{1, func(d float64) float64 { return 1 - d }}
	f := choice(c, "mode", "nearest", map[string]filter{
		"nearest": {}, "linear": linear, "bilinear": linear, "cubic": cubic(float64(c.float("cubic_coeff_a", -0.75))),
	})
	if f.weight == nil {
		round := choice(c, "nearest_mode", rounding, roundings)
		return pick(func(i int) float64 { return round(centre(i)) })
	}

	width := 1.0
	if c.flag("antialias") {
		width = max(1, 1/s.scale)
	}
	radius := math.Ceil(f.radius * width)
	require(radius*float64(max(1, s.to)) <= maxFolded && radius <= maxNodes, "a scale of %v is not supported", s.scale)
	var pixels, weights []*graph.Node
	for tap := 1 - radius; tap <= radius; tap++ {
		at := func(i int) float64 { return math.Floor(centre(i)) + tap }
		pixels = append(pixels, pick(at))
		weights = append(weights, tabulate(s.to, func(i int) float64 {
			distance, outside := math.Abs(at(i)-centre(i))/width, at(i) < 0 || at(i) >= float64(s.from)
			if distance >= f.radius || outside && c.flag("exclude_outside") {
				return 0
			}
			return f.weight(distance)
		}))
	}
	total := c.folded(combine(graph.Add, weights))
	for i := range pixels {
		pixels[i] = graph.Mul(pixels[i], along(c.folded(graph.Div(weights[i], total)), s.axis, x.Rank()))
	}
	return combine(graph.Add, pixels)
}
