//go:build cgo

package ort

import (
	"encoding/binary"
	"fmt"

	"github.com/x448/float16"
	onnxruntime "github.com/yalue/onnxruntime_go"
)

// A codec converts between float32 and onnxruntime's values of one element type.
type codec struct {
	encode func(onnxruntime.Shape, []float32) (onnxruntime.Value, error)
	decode func(onnxruntime.Value) []float32
}

var codecs = map[onnxruntime.TensorElementDataType]codec{
	onnxruntime.TensorElementDataTypeFloat:   numberCodec[float32](),
	onnxruntime.TensorElementDataTypeDouble:  numberCodec[float64](),
	onnxruntime.TensorElementDataTypeInt8:    numberCodec[int8](),
	onnxruntime.TensorElementDataTypeInt16:   numberCodec[int16](),
	onnxruntime.TensorElementDataTypeInt32:   numberCodec[int32](),
	onnxruntime.TensorElementDataTypeInt64:   numberCodec[int64](),
	onnxruntime.TensorElementDataTypeUint8:   numberCodec[uint8](),
	onnxruntime.TensorElementDataTypeUint16:  numberCodec[uint16](),
	onnxruntime.TensorElementDataTypeUint32:  numberCodec[uint32](),
	onnxruntime.TensorElementDataTypeUint64:  numberCodec[uint64](),
	onnxruntime.TensorElementDataTypeBool:    newCodec(toBool, fromBool),
	onnxruntime.TensorElementDataTypeFloat16: {encodeHalves, decodeHalves},
}

func checkType(p port) error {
	if _, ok := codecs[p.DataType]; !ok {
		return fmt.Errorf("%q is not a tensor of numbers that can be read here: it is %v of %v", p.Name, p.OrtValueType, p.DataType)
	}
	return nil
}

func toValue(p port, tensor Tensor) (onnxruntime.Value, error) {
	if err := checkType(p); err != nil {
		return nil, err
	}
	if len(tensor.Data) != elementCount(tensor.Shape) {
		return nil, fmt.Errorf("%q has shape %v but %d values", p.Name, tensor.Shape, len(tensor.Data))
	}
	value, err := codecs[p.DataType].encode(toShape(tensor.Shape), tensor.Data)
	if err != nil {
		return nil, err
	}
	return value, nil
}

func fromValue(p port, value onnxruntime.Value) Tensor {
	return Tensor{Shape: fromShape(value.GetShape()), Data: codecs[p.DataType].decode(value)}
}

func newCodec[T onnxruntime.TensorData](to func(float32) T, from func(T) float32) codec {
	return codec{
		encode: func(shape onnxruntime.Shape, data []float32) (onnxruntime.Value, error) {
			if len(shape) == 0 {
				return onnxruntime.NewScalar(to(data[0]))
			}
			return onnxruntime.NewTensor(shape, convert(data, to))
		},
		decode: func(value onnxruntime.Value) []float32 {
			if scalar, ok := value.(*onnxruntime.Scalar[T]); ok {
				return []float32{from(scalar.GetData())}
			}
			return convert(value.(*onnxruntime.Tensor[T]).GetData(), from)
		},
	}
}

func numberCodec[T onnxruntime.FloatData | onnxruntime.IntData]() codec {
	return newCodec(func(x float32) T { return T(x) }, func(x T) float32 { return float32(x) })
}

func toBool(x float32) bool { return x != 0 }

func fromBool(b bool) float32 {
	if b {
		return 1
	}
	return 0
}

func encodeHalves(shape onnxruntime.Shape, data []float32) (onnxruntime.Value, error) {
	raw := make([]byte, 0, 2*len(data))
	for _, x := range data {
		raw = binary.NativeEndian.AppendUint16(raw, float16.Fromfloat32(x).Bits())
	}
	return onnxruntime.NewCustomDataTensor(shape, raw, onnxruntime.TensorElementDataTypeFloat16)
}

func decodeHalves(value onnxruntime.Value) []float32 {
	raw := value.(*onnxruntime.CustomDataTensor).GetData()
	data := make([]float32, len(raw)/2)
	for i := range data {
		data[i] = float16.Frombits(binary.NativeEndian.Uint16(raw[2*i:])).Float32()
	}
	return data
}

func toShape(shape []int) onnxruntime.Shape {
	return convert(shape, func(size int) int64 { return int64(size) })
}

func fromShape(shape onnxruntime.Shape) []int {
	return convert(shape, func(size int64) int { return int(size) })
}

func elementCount(shape []int) int {
	count := 1
	for _, size := range shape {
		count *= size
	}
	return count
}

func convert[From, To any](values []From, each func(From) To) []To {
	converted := make([]To, len(values))
	for i, value := range values {
		converted[i] = each(value)
	}
	return converted
}
