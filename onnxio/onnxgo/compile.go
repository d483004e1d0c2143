package onnxgo

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/owulveryck/onnx-go"
	"gorgonia.org/tensor"

	"github.com/onnx-gwp/onnx-gwp/onnxio"
	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxbuild"
	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxpb"
	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// onnx-go does not tell inputs from initializers. So tensors up to this size,
// which may be shapes, axes or pads, are compiled in, and all others are inputs.
const largestConstant = 16

type compiled struct {
	program engine.Program
	net     *onnxio.Network
	leaves  []leaf
	inputs  []*value
	outputs []*value
}

// A leaf is a value that no operation computes, as it was when compiled.
type leaf struct {
	*value
	shape    []int
	dtype    tensor.Dtype
	constant []float64
}

func (l leaf) isStale() bool {
	t := l.tensor
	return !slices.Equal(l.shape, t.Shape()) || l.dtype != t.Dtype() ||
		l.constant != nil && !slices.Equal(l.constant, numbers[float64](t))
}

// label is unique, which the names that onnx-go makes up are not.
func (v *value) label() string {
	if !v.computed && v.tensor == nil {
		return ""
	}
	return fmt.Sprint(v.name, "#", v.id)
}

// compile rebuilds the model as an ONNX file, and lowers that.
func (b *Backend) compile() (*compiled, error) {
	c, file := &compiled{}, onnxbuild.New(b.Opset)
	var shapes []graph.Shape
	for _, v := range b.values {
		switch {
		case v.computed && !v.internal:
			file.Output(v.label())
			c.outputs = append(c.outputs, v)
		case !v.computed && v.internal && v.tensor != nil:
			l := leaf{value: v, shape: v.tensor.Shape().Clone(), dtype: v.tensor.Dtype()}
			element, ok := elements[l.dtype]
			if !ok {
				return nil, &onnx.ErrNotImplemented{Message: fmt.Sprintf("%q holds %v values", v.name, l.dtype)}
			}
			if graph.Shape(l.shape).Size() <= largestConstant {
				l.constant = slices.Clone(numbers[float64](v.tensor))
				file.Tensor(onnxpb.NewTensor(v.label(), element, l.constant, l.shape...))
			} else {
				file.Graph.Inputs = append(file.Graph.Inputs, onnxpb.NewValue(v.label(), element, l.shape...))
				c.inputs, shapes = append(c.inputs, v), append(shapes, l.shape)
			}
			c.leaves = append(c.leaves, l)
		}
	}
	for _, op := range b.operations {
		if err := op.addTo(file); err != nil {
			return nil, err
		}
	}

	m, err := onnxio.Parse("onnx-go model", file.Bytes())
	if err != nil {
		return nil, err
	}
	if c.net, err = m.Lower(shapes...); err != nil {
		if m.Check() != nil || strings.Contains(err.Error(), "supported") {
			return nil, &onnx.ErrNotImplemented{Message: err.Error()}
		}
		return nil, err
	}
	if c.program, err = b.engine.Compile(graph.Freeze(c.net.Outputs...)...); err != nil {
		return nil, err
	}
	return c, nil
}

func (op operation) addTo(file *onnxbuild.Builder) error {
	attrs := onnxbuild.Attrs{}
	for name, attribute := range op.Attributes {
		if attrs[name] = convertAttribute(attribute); attrs[name] == nil {
			return &onnx.ErrNotImplemented{Operator: op.Name, AttributeName: name, AttributeValue: attribute, Message: "its type is not supported"}
		}
	}
	node := file.Node(op.Name, 0, attrs)
	for i, output := range op.outputs {
		node.Outputs = append(node.Outputs, output.label())
		if i == 0 {
			node.Name = new(cmp.Or(output.name, op.Name))
			for _, input := range output.inputs {
				node.Inputs = append(node.Inputs, input.label())
			}
		}
	}
	return nil
}

// convertAttribute returns nil for a type that no supported operator takes.
func convertAttribute(attribute any) any {
	switch a := attribute.(type) {
	case string, []float32:
		return a
	case int64:
		return int(a)
	case float32:
		return float64(a)
	case []int64:
		return onnxpb.Convert[int](a)
	case tensor.Tensor:
		if element, ok := elements[a.Dtype()]; ok {
			return onnxpb.NewTensor("", element, numbers[float64](a), a.Shape()...)
		}
	}
	return nil
}

func (c *compiled) run() error {
	for i, v := range c.inputs {
		copy(c.program.Input(c.net.Inputs[i]), numbers[float32](v.tensor))
	}
	if err := c.program.Run(); err != nil {
		return err
	}
	for i, v := range c.outputs {
		dtype := tensor.Float32
		if v.tensor != nil { // The file has declared its type.
			dtype = v.tensor.Dtype()
		}
		v.tensor = newTensor(dtype, c.program.Output(i), c.net.Outputs[i].Shape)
	}
	return nil
}
