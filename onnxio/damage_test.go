package onnxio

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxpb"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// exercise takes whatever parses through everything that a run does with a
// model. Any of it may fail, but none may panic, hang or write a damaged file.
func exercise(t *testing.T, data []byte) {
	m, err := Parse("damaged", data)
	if err != nil {
		return
	}
	for _, batches := range (ints{1, 2}) {
		var shapes []graph.Shape
		for _, input := range m.Inputs() {
			if len(input.Dims) > 0 {
				input.Dims[0] *= batches
			}
			shapes = append(shapes, input.Dims)
		}
		_, _ = m.Lower(shapes...)
		for _, l := range m.Layers() {
			if !slices.Equal(l.Stored(l.Canonical(l.Weight.Data)), l.Weight.Data) {
				t.Errorf("%s: Stored does not undo Canonical", l.Name)
			}
			_ = m.ReplaceHead(l, 3)
		}
	}

	perturb(m)
	if try(func() { m.storeVariables(new(edits)) }) == nil {
		if _, err := Parse("written", (&builder{Model: m.file}).Bytes()); err != nil {
			t.Error(err)
		}
	}
}

func seedModels() []*builder {
	models := []*builder{classifier(onnxpb.Float16), nested(2), edited(func(b *builder) { doubling(b, 2, "Relu") })}
	for _, c := range operatorCases {
		models = append(models, c.model(c.opset, c.shape))
	}
	return models
}

// FuzzParse wants -fuzzminimizetime=1x, or it spends most of its time minimising.
func FuzzParse(f *testing.F) {
	for _, b := range seedModels() {
		f.Add(b.Bytes())
	}
	f.Fuzz(exercise)
}

// TestDamagedGraphs reaches the operators with the well-formed nonsense that a
// fuzzer of bytes is slow to find.
func TestDamagedGraphs(t *testing.T) {
	random, models := rand.New(rand.NewPCG(1, 1)), seedModels()
	for range 10_000 {
		file := proto.CloneOf(pick(random, models).Model)
		for range 1 + random.IntN(3) {
			damage(random, file.Graph, pick(random, models).Graph)
		}
		exercise(t, (&builder{Model: file}).Bytes())
	}
}

func pick[T any](random *rand.Rand, options []T) T { return options[random.IntN(len(options))] }

func damage(random *rand.Rand, g, donor *onnxpb.Graph) {
	number := func() int { return pick(random, ints{math.MinInt32, -2, -1, 0, 0, 1, 1, 2, 3, 4, 7, math.MaxInt32}) }
	numbers := func(most int) (list ints) {
		for range random.IntN(most + 1) {
			list = append(list, number())
		}
		return list
	}
	node := pick(random, g.Nodes)
	switch random.IntN(7) {
	case 0:
		node.Op = new(pick(random, slices.Sorted(maps.Keys(operators))))
	case 1:
		node.Inputs = node.Inputs[:random.IntN(len(node.Inputs)+1)]
	case 2:
		node.Inputs = slices.Insert(node.Inputs, random.IntN(len(node.Inputs)+1), pick(random, []string{x, ""}))
	case 3:
		node.Attributes = append(node.Attributes, proto.CloneOf(pick(random, donor.Nodes)).Attributes...)
	case 4:
		if len(node.Attributes) > 0 {
			a := pick(random, node.Attributes)
			a.Int, a.Float = new(int64(number())), new(float32(number()))
			if len(a.Ints) > 0 {
				a.Ints[random.IntN(len(a.Ints))] = int64(number())
			}
		}
	case 5:
		g.Inputs[0] = onnxpb.NewValue(x, pick(random, []onnxpb.Element{onnxpb.Float32, onnxpb.Int64}), numbers(4)...)
	case 6:
		if len(g.Initializers) > 0 {
			i := random.IntN(len(g.Initializers))
			old, data := g.Initializers[i], numbers(8)
			g.Initializers[i] = onnxpb.NewTensor(old.GetName(), old.Type(), data, len(data))
			if elements := onnxpb.Decode[int](old); len(elements) > 0 && random.IntN(2) == 0 {
				elements[random.IntN(len(elements))] = number()
				g.Initializers[i] = onnxpb.NewTensor(old.GetName(), old.Type(), elements, old.Shape()...)
			}
		}
	}
}
