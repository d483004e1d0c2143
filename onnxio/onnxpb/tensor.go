package onnxpb

import (
	"encoding/binary"
	"fmt"
	"math"

	"google.golang.org/protobuf/proto"
)

// Number is a Go type that elements can be read as and written from.
type Number interface{ int | float32 | float64 }

// NewTensor stores data as elements of the given type.
func NewTensor[T Number](name string, element Element, data []T, dims ...int) *Tensor {
	return &Tensor{
		Name:    &name,
		Element: proto.Int32(int32(element)),
		Dims:    Convert[int64](dims),
		Raw:     Encode(element, data),
	}
}

// Type is the type of the tensor's elements.
func (t *Tensor) Type() Element { return Element(t.GetElement()) }

// Shape is the length of each axis.
func (t *Tensor) Shape() []int { return Convert[int](t.Dims) }

// Size is the number of elements that the dimensions call for.
func (t *Tensor) Size() int {
	size := 1
	for _, length := range t.Dims {
		size *= int(length)
	}
	return size
}

// Bytes is the length of the elements in raw form, or 0 if they are not numbers.
func (t *Tensor) Bytes() int { return t.Size() * formats[t.Type()].bytes }

// CheckData reports whether the tensor holds as many numbers as its dimensions say.
func (t *Tensor) CheckData() error {
	if !t.Type().IsNumber() {
		return nil
	}
	if len(t.Raw) > 0 && len(t.Raw) != t.Bytes() {
		return fmt.Errorf("its dimensions %v need %d bytes of %v, but it holds %d", t.Dims, t.Bytes(), t.Type(), len(t.Raw))
	}
	if count, _ := t.listed(); len(t.Raw) == 0 && count != t.Size() {
		return fmt.Errorf("its dimensions %v need %d values, but it holds %d", t.Dims, t.Size(), count)
	}
	return nil
}

// listed reads the field that holds the elements when they are not raw.
func (t *Tensor) listed() (count int, bits func(i int) uint64) {
	switch t.Type() {
	case Float32:
		return len(t.Floats), func(i int) uint64 { return uint64(math.Float32bits(t.Floats[i])) }
	case Float64:
		return len(t.Doubles), func(i int) uint64 { return math.Float64bits(t.Doubles[i]) }
	case Int64:
		return len(t.Int64S), func(i int) uint64 { return uint64(t.Int64S[i]) }
	case Uint32, Uint64:
		return len(t.Uint64S), func(i int) uint64 { return t.Uint64S[i] }
	}
	return len(t.Int32S), func(i int) uint64 { return uint64(t.Int32S[i]) }
}

// Decode reads the elements of a tensor of numbers that passes [Tensor.CheckData].
func Decode[T Number](t *Tensor) []T {
	data, f := make([]T, t.Size()), formats[t.Type()]
	switch {
	case len(t.Raw) == 0:
		_, bits := t.listed()
		for i := range data {
			data[i] = T(f.decode(bits(i)))
		}
	case t.Type() == Float32: // Nearly every byte of a model takes this path.
		for i := range data {
			data[i] = T(math.Float32frombits(binary.LittleEndian.Uint32(t.Raw[4*i:])))
		}
	default:
		var word [8]byte
		for i := range data {
			copy(word[:f.bytes], t.Raw[i*f.bytes:])
			data[i] = T(f.decode(binary.LittleEndian.Uint64(word[:])))
		}
	}
	return data
}

// Encode gives the raw form of data as elements of the given type.
func Encode[T Number](element Element, data []T) []byte {
	f := formats[element]
	return pack(len(data), f.bytes, func(i int) uint64 { return f.encode(float64(data[i])) })
}

// RawForm gives the elements as bytes, whichever field holds them.
func (t *Tensor) RawForm() []byte {
	if len(t.Raw) > 0 {
		return t.Raw
	}
	count, bits := t.listed()
	return pack(count, formats[t.Type()].bytes, bits)
}

// pack writes whole words, each over the unused end of the last.
func pack(count, width int, bits func(i int) uint64) []byte {
	raw := make([]byte, count*width+8)
	for i := range count {
		binary.LittleEndian.PutUint64(raw[i*width:], bits(i))
	}
	return raw[:count*width]
}

// Convert changes the Go type of each number.
func Convert[To, From Number | int64](values []From) []To {
	converted := make([]To, len(values))
	for i, x := range values {
		converted[i] = To(x)
	}
	return converted
}
