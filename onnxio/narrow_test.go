package onnxio

import (
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/onnx-gwp/onnx-gwp/internal/testenv"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// expectNarrowing removes about a third of the units. In onnxruntime, the result must
// give what the whole model gives natively once nothing reads those units.
func expectNarrowing(t *testing.T, m *Model, x graph.Tensor) *Coupling {
	t.Helper()
	c, random := must(m.Couple(x.Shape)), rand.New(rand.NewPCG(1, 1))
	removed := make([]bool, c.Units)
	for unit := 1; unit < c.Units; unit++ {
		removed[unit] = random.IntN(3) == 0
	}
	for _, l := range c.Layers {
		for _, unit := range l.FilterUnits[:min(2, len(l.FilterUnits))] {
			removed[unit] = false
		}
	}
	for _, l := range c.Layers {
		weights := l.Canonical(l.Weight.Data)
		for i := range weights {
			if l.InputUnits != nil && removed[l.InputUnits[i/l.Taps%l.Channels]] {
				weights[i] = 0
			}
		}
		copy(l.Weight.Data, l.Stored(weights))
	}
	narrow, err := c.Without(removed)
	if err != nil {
		t.Fatal(err)
	}
	if slices.Contains(removed, true) && storedElements(narrow) >= storedElements(must(m.reloaded())) {
		t.Error("the file is no smaller")
	}
	evaluator(byCPU).agreesWithORT(t, m, written(t, narrow), 0.01, x)
	return c
}

func storedElements(m *Model) (count int) {
	for _, t := range tensorsOf(m.file) {
		count += t.Size()
	}
	return count
}

func TestChannelsAreFollowed(t *testing.T) {
	const width = 12 // of the first layer, which each case starts from
	names := 0
	weights := func(b *builder, dims ...int) string {
		names++
		return b.Random(strings.Repeat("w", names), dims...)
	}
	conv := func(b *builder, x string, filters, channels, groups int) string {
		return b.Op("Conv", x, weights(b, filters, channels/groups, 3, 3), weights(b, filters), attrs{"group": groups, "pads": ints{1, 1, 1, 1}})
	}
	end := func(b *builder, x string) string { return conv(b, x, 2, width, 1) }
	dense := func(b *builder, x string, filters, inputs int) string {
		return b.Op("Gemm", x, weights(b, filters, inputs), weights(b, filters), attrs{"transB": 1})
	}
	for _, c := range []struct {
		name  string
		units int
		rest  func(b *builder, x string) string
	}{
		{"a chain", width + 7, func(b *builder, x string) string { return conv(b, b.Op("Relu", conv(b, x, 7, width, 1)), 2, 7, 1) }},
		{"a residual block", width + 5, func(b *builder, x string) string {
			return end(b, b.Op("Add", x, conv(b, conv(b, x, 5, width, 1), width, 5, 1)))
		}},
		{"a concatenation with the input", width + 6, func(b *builder, x string) string {
			return conv(b, b.Op("Concat", x, "x", conv(b, x, 6, width, 1), attrs{"axis": 1}), 2, width+3+6, 1)
		}},
		{"a depthwise convolution with a multiplier", width, func(b *builder, x string) string { return conv(b, conv(b, x, 2*width, width, width), 2, 2*width, 1) }},
		{"groups", 6, func(b *builder, x string) string { return end(b, conv(b, x, width, width, 6)) }},
		{"a transposed convolution", width + 9, func(b *builder, x string) string {
			return conv(b, b.Op("ConvTranspose", x, weights(b, width, 9, 2, 2)), 2, 9, 1)
		}},
		{"squeeze and excite", width + 6, func(b *builder, x string) string {
			gate := dense(b, dense(b, b.Op("ReduceMean", x, attrs{"axes": ints{2, 3}, "keepdims": 0}), 6, width), width, 6)
			return end(b, b.Op("Mul", x, b.Op("Sigmoid", b.Op("Reshape", gate, ints{-1, width, 1, 1}))))
		}},
		{"normalisation, slopes and gains", width, func(b *builder, x string) string {
			x = b.Op("BatchNormalization", x, weights(b, width), weights(b, width), weights(b, width), slices.Repeat(floats{2}, width))
			return end(b, b.Op("Mul", b.Op("PRelu", x, weights(b, width, 1, 1)), b.Op("Reshape", weights(b, width), ints{1, width, 1, 1})))
		}},
		{"a flattening", width, func(b *builder, x string) string {
			return dense(b, b.Op("Reshape", x, ints{1, 16 * width}), 2, 16*width)
		}},
		{"a flattening with channels last", width, func(b *builder, x string) string {
			return b.Op("MatMul", b.Op("Flatten", b.Op("Transpose", x, attrs{"perm": ints{0, 2, 3, 1}})), b.Op("Transpose", weights(b, 2, 16*width)))
		}},
		{"a shape that is put together", width, func(b *builder, x string) string {
			shape := b.Op("Concat", b.Op("Shape", x, attrs{"end": 1}), ints{16 * width}, attrs{"axis": 0})
			return dense(b, b.Op("Reshape", x, shape), 2, 16*width)
		}},
		{"padding, slicing and resizing", width, func(b *builder, x string) string {
			x = b.Op("Slice", b.Op("Pad", x, ints{0, 0, 1, 1, 0, 0, 1, 1}), ints{1}, ints{5}, ints{2})
			return end(b, b.Op("Resize", x, "", "", ints{1, width, 8, 8}))
		}},
		{"a gate with one channel", width, func(b *builder, x string) string { return end(b, b.Op("Mul", conv(b, x, 1, width, 1), x)) }},

		{"the output", 0, func(b *builder, x string) string { return b.Op("Add", x, conv(b, x, width, width, 1)) }},
		{"a softmax", 0, func(b *builder, x string) string { return end(b, b.Op("Softmax", x, attrs{"axis": 1})) }},
		{"a mean over channels", 0, func(b *builder, x string) string {
			return end(b, b.Op("Sub", x, b.Op("ReduceMean", x, attrs{"axes": ints{1}})))
		}},
		{"a shuffle", 0, func(b *builder, x string) string {
			x = b.Op("Transpose", b.Op("Reshape", x, ints{1, 2, width / 2, 4, 4}), attrs{"perm": ints{0, 2, 1, 3, 4}})
			return end(b, b.Op("Reshape", x, ints{1, width, 4, 4}))
		}},
		{"a product along another axis", 0, func(b *builder, x string) string { return end(b, b.Op("MatMul", x, weights(b, 4, 4))) }},
		{"tied weights", 0, func(b *builder, x string) string {
			w := weights(b, width, width, 1, 1)
			return end(b, b.Op("Conv", b.Op("Conv", x, w), w))
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := parse(build(17, ints{1, 3, 4, 4}, func(b *builder, x string) string { return c.rest(b, conv(b, x, width, 3, 1)) }))
			if units := expectNarrowing(t, m, noise(1, 1, 3, 4, 4)).Units - 1; units != c.units {
				t.Errorf("%d units can be removed, want %d", units, c.units)
			}
		})
	}
}

func TestOtherPeoplesExportsNarrow(t *testing.T) {
	for _, path := range must(filepath.Glob(filepath.Join(testenv.SharedData(t, "models"), "*.onnx"))) {
		if strings.Contains(path, "quantized") {
			continue
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			m := must(Read(path))
			shape := slices.Clone(m.Inputs()[0].Dims)
			for axis, length := range shape {
				if length <= 0 {
					shape[axis] = []int{1, 48}[min(1, axis)]
				}
			}
			if expectNarrowing(t, m, noise(1, shape...)).Units == 1 {
				t.Error("nothing can be removed")
			}
		})
	}
}
