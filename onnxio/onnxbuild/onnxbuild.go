// Package onnxbuild writes small ONNX models from Go, for tests and fixtures.
//
//	b := onnxbuild.New(17)
//	x := b.Input("image", -1, 3, 8, 8)
//	x = b.Op("Conv", x, b.Random("weight", 4, 3, 3, 3), onnxbuild.Attrs{"pads": []int{1, 1, 1, 1}})
//	b.Output(b.Op("Relu", x), -1, 4, 8, 8)
//	file := b.Bytes()
//
// It panics on arguments of the wrong Go type.
package onnxbuild

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxpb"
)

// Attrs are a node's attributes. Each is an int, float64, string, []int,
// []float32, *onnxpb.Tensor or, from [Builder.Subgraph], a *Builder.
type Attrs map[string]any

// A Builder adds to one graph of a model. Values are known by their names.
type Builder struct {
	Model *onnxpb.Model
	Graph *onnxpb.Graph
	// Element is the type of the inputs, outputs and weights added from now on.
	Element onnxpb.Element

	random *rand.Rand
	serial *int
}

// New starts a float32 model of the given opset.
func New(opset int) *Builder {
	graph := &onnxpb.Graph{Name: proto.String("main")}
	model := &onnxpb.Model{
		IrVersion: proto.Int64(8),
		Opsets:    []*onnxpb.Opset{{Domain: proto.String(""), Version: proto.Int64(int64(opset))}},
		Graph:     graph,
	}
	return &Builder{model, graph, onnxpb.Float32, rand.New(rand.NewPCG(1, 2)), new(int)}
}

// Subgraph starts a branch of If or the body of a Loop.
func (b *Builder) Subgraph() *Builder {
	sub := *b
	sub.Graph = &onnxpb.Graph{Name: proto.String(b.fresh("graph"))}
	return &sub
}

func (b *Builder) fresh(stem string) string {
	*b.serial++
	return fmt.Sprint(stem, *b.serial)
}

// Input adds an input. A length of -1 is dynamic.
func (b *Builder) Input(name string, dims ...int) string {
	b.Graph.Inputs = append(b.Graph.Inputs, onnxpb.NewValue(name, b.Element, dims...))
	return name
}

// Output makes a value an output. Without dims, its rank is left open.
func (b *Builder) Output(name string, dims ...int) {
	value := onnxpb.NewValue(name, b.Element, dims...)
	if dims == nil {
		value.Type.Tensor.Shape = nil
	}
	b.Graph.Outputs = append(b.Graph.Outputs, value)
}

// Tensor adds an initializer.
func (b *Builder) Tensor(t *onnxpb.Tensor) string {
	b.Graph.Initializers = append(b.Graph.Initializers, t)
	return t.GetName()
}

// Weight adds an initializer with the given elements.
func (b *Builder) Weight(name string, data []float32, dims ...int) string {
	return b.Tensor(onnxpb.NewTensor(name, b.Element, data, dims...))
}

// Random adds an initializer of seeded normal numbers. Their variance is one
// over the size of all axes but the first, which suits a layer's weights.
func (b *Builder) Random(name string, dims ...int) string {
	size := 1
	for _, length := range dims {
		size *= length
	}
	data := make([]float32, size)
	for i := range data {
		data[i] = float32(b.random.NormFloat64() * math.Sqrt(float64(dims[0])/float64(size)))
	}
	return b.Weight(name, data, dims...)
}

// Op adds a node with one output, and returns that output's name. Each argument
// is Attrs or an input: a value's name ("" to skip one), or a constant given as
// an int, []int, float64 or []float32.
func (b *Builder) Op(op string, arguments ...any) string {
	return b.Node(op, 1, arguments...).Outputs[0]
}

// Node is [Builder.Op] for any number of outputs.
func (b *Builder) Node(op string, outputs int, arguments ...any) *onnxpb.Node {
	node := &onnxpb.Node{Op: &op, Name: proto.String(b.fresh(op))}
	for i := range outputs {
		node.Outputs = append(node.Outputs, fmt.Sprint(node.GetName(), "_", i))
	}
	for _, argument := range arguments {
		attrs, ok := argument.(Attrs)
		if !ok {
			node.Inputs = append(node.Inputs, b.operand(argument))
		}
		for _, name := range slices.Sorted(maps.Keys(attrs)) {
			node.Attributes = append(node.Attributes, attribute(name, attrs[name]))
		}
	}
	b.Graph.Nodes = append(b.Graph.Nodes, node)
	return node
}

func (b *Builder) operand(argument any) string {
	switch v := argument.(type) {
	case string:
		return v
	case int:
		return b.Tensor(onnxpb.NewTensor(b.fresh("int"), onnxpb.Int64, []int{v}))
	case []int:
		return b.Tensor(onnxpb.NewTensor(b.fresh("ints"), onnxpb.Int64, v, len(v)))
	case float64:
		return b.Weight(b.fresh("float"), []float32{float32(v)})
	case []float32:
		return b.Weight(b.fresh("floats"), v, len(v))
	}
	panic(fmt.Sprintf("onnxbuild: %T is not an input", argument))
}

func attribute(name string, value any) *onnxpb.Attribute {
	a := &onnxpb.Attribute{Name: &name, Kind: new(int32)}
	switch v := value.(type) {
	case int:
		*a.Kind, a.Int = onnxpb.KindInt, proto.Int64(int64(v))
	case float64:
		*a.Kind, a.Float = onnxpb.KindFloat, proto.Float32(float32(v))
	case string:
		*a.Kind, a.Text = onnxpb.KindText, []byte(v)
	case []int:
		*a.Kind, a.Ints = onnxpb.KindInts, onnxpb.Convert[int64](v)
	case []float32:
		*a.Kind, a.Floats = onnxpb.KindFloats, v
	case *onnxpb.Tensor:
		*a.Kind, a.Tensor = onnxpb.KindTensor, v
	case *Builder:
		*a.Kind, a.Graph = onnxpb.KindGraph, v.Graph
	default:
		panic(fmt.Sprintf("onnxbuild: %T is not an attribute", value))
	}
	return a
}

// Metadata adds an entry to the model's metadata.
func (b *Builder) Metadata(key, value string) {
	b.Model.Metadata = append(b.Model.Metadata, &onnxpb.Entry{Key: &key, Value: &value})
}

// Bytes is the model as a file holds it.
func (b *Builder) Bytes() []byte {
	data, err := proto.Marshal(b.Model)
	if err != nil {
		panic(err)
	}
	return data
}
