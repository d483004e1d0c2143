package onnxgo

import (
	"reflect"
	"slices"

	"gorgonia.org/tensor"

	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxpb"
)

var elements = map[tensor.Dtype]onnxpb.Element{
	tensor.Float32: onnxpb.Float32, tensor.Float64: onnxpb.Float64, tensor.Bool: onnxpb.Bool,
	tensor.Int8: onnxpb.Int8, tensor.Int16: onnxpb.Int16, tensor.Int32: onnxpb.Int32, tensor.Int64: onnxpb.Int64,
	tensor.Uint8: onnxpb.Uint8, tensor.Uint16: onnxpb.Uint16, tensor.Uint32: onnxpb.Uint32, tensor.Uint64: onnxpb.Uint64,
}

// numbers lists a tensor's elements in row-major order. They must not be changed.
func numbers[T float32 | float64](t tensor.Tensor) []T {
	data := tensor.Materialize(t).Data()
	if same, ok := data.([]T); ok {
		return same
	}
	list := reflect.ValueOf(data)
	if list.Kind() != reflect.Slice {
		return []T{number[T](list)}
	}
	converted := make([]T, list.Len())
	for i := range converted {
		converted[i] = number[T](list.Index(i))
	}
	return converted
}

func number[T float32 | float64](v reflect.Value) T {
	switch {
	case v.Kind() != reflect.Bool:
		return v.Convert(reflect.TypeFor[T]()).Interface().(T)
	case v.Bool():
		return 1
	}
	return 0
}

func newTensor(dtype tensor.Dtype, data []float32, shape []int) tensor.Tensor {
	list := reflect.ValueOf(slices.Clone(data))
	if dtype != tensor.Float32 {
		list = reflect.MakeSlice(reflect.SliceOf(dtype.Type), len(data), len(data))
		for i, x := range data {
			if dtype == tensor.Bool {
				list.Index(i).SetBool(x != 0)
			} else {
				list.Index(i).Set(reflect.ValueOf(x).Convert(dtype.Type))
			}
		}
	}
	if len(shape) == 0 {
		return tensor.New(tensor.FromScalar(list.Index(0).Interface()))
	}
	return tensor.New(tensor.WithShape(shape...), tensor.WithBacking(list.Interface()))
}
