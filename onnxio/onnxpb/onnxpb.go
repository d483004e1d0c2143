// Package onnxpb is the part of the ONNX file format that this project touches.
// Fields outside it survive reading and writing as unknown fields.
package onnxpb

import "google.golang.org/protobuf/proto"

//go:generate go -C generator run .

// The values of [Attribute.Kind].
const (
	KindFloat  int32 = 1
	KindInt    int32 = 2
	KindText   int32 = 3
	KindTensor int32 = 4
	KindGraph  int32 = 5
	KindFloats int32 = 6
	KindInts   int32 = 7
)

// NewValue describes a tensor. A negative length stands for a dynamic one.
func NewValue(name string, element Element, dims ...int) *Value {
	shape := &Shape{}
	for _, length := range dims {
		dimension := &Dimension{}
		if length >= 0 {
			dimension.Length = proto.Int64(int64(length))
		}
		shape.Dims = append(shape.Dims, dimension)
	}
	return &Value{Name: &name, Type: &Type{Tensor: &TensorType{Element: proto.Int32(int32(element)), Shape: shape}}}
}

// Element is the type of the value's elements.
func (v *Value) Element() Element { return Element(v.GetType().GetTensor().GetElement()) }

// Shape is nil if the file leaves even the value's rank open.
func (v *Value) Shape() *Shape { return v.GetType().GetTensor().GetShape() }
