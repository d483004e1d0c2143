package onnxpb

import (
	"fmt"
	"math"

	"github.com/x448/float16"
)

// Element is the type of a tensor's elements.
type Element int32

// The types whose elements can be read as numbers.
const (
	Float32  Element = 1
	Uint8    Element = 2
	Int8     Element = 3
	Uint16   Element = 4
	Int16    Element = 5
	Int32    Element = 6
	Int64    Element = 7
	Bool     Element = 9
	Float16  Element = 10
	Float64  Element = 11
	Uint32   Element = 12
	Uint64   Element = 13
	BFloat16 Element = 16
)

// A format converts between numbers and the bits that store them.
type format struct {
	name     string
	bytes    int
	smallest float32 // the least positive normal number of a float, as far as float32 reaches
	decode   func(bits uint64) float64
	encode   func(x float64) uint64
}

var formats = map[Element]format{
	Bool:   integer[uint8]("bool", 1),
	Uint8:  integer[uint8]("uint8", 1),
	Int8:   integer[int8]("int8", 1),
	Uint16: integer[uint16]("uint16", 2),
	Int16:  integer[int16]("int16", 2),
	Uint32: integer[uint32]("uint32", 4),
	Int32:  integer[int32]("int32", 4),
	Uint64: integer[uint64]("uint64", 8),
	Int64:  integer[int64]("int64", 8),
	Float16: {
		"float16", 2, 0x1p-14,
		func(bits uint64) float64 { return float64(float16.Frombits(uint16(bits)).Float32()) },
		func(x float64) uint64 { return uint64(float16.Fromfloat32(float32(x)).Bits()) },
	},
	BFloat16: {
		"bfloat16", 2, 0x1p-126,
		func(bits uint64) float64 { return float64(math.Float32frombits(uint32(bits) << 16)) },
		func(x float64) uint64 {
			bits := uint64(math.Float32bits(float32(x)))
			return (bits + 0x7fff + bits>>16&1) >> 16 // to nearest, ties to even
		},
	},
	Float32: {
		"float32", 4, 0x1p-126,
		func(bits uint64) float64 { return float64(math.Float32frombits(uint32(bits))) },
		func(x float64) uint64 { return uint64(math.Float32bits(float32(x))) },
	},
	Float64: {"float64", 8, 0x1p-126, math.Float64frombits, math.Float64bits},
}

func integer[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64](name string, bytes int) format {
	return format{
		name: name, bytes: bytes,
		decode: func(bits uint64) float64 { return float64(T(bits)) },
		encode: func(x float64) uint64 { return uint64(T(x)) },
	}
}

// IsNumber reports whether the type is one of this package's constants.
func (e Element) IsNumber() bool { return formats[e].bytes > 0 }

// IsFloat reports whether the type is a float of 16 bits or more.
func (e Element) IsFloat() bool { return formats[e].smallest > 0 }

// Round replaces each element with the nearest float of the type that is not denormal.
func (e Element) Round(data []float32) {
	f := formats[e]
	for i, x := range data {
		switch size := max(x, -x); {
		case size <= f.smallest/2:
			data[i] = 0
		case size < f.smallest:
			data[i] = x / size * f.smallest
		case f.bytes < 4 && !math.IsNaN(float64(x)):
			data[i] = float32(f.decode(f.encode(float64(x))))
		}
	}
}

func (e Element) String() string {
	const text = 8
	switch {
	case e.IsNumber():
		return formats[e].name
	case e == text:
		return "string"
	case e == 0:
		return "non-tensor"
	}
	return fmt.Sprintf("type %d", int32(e))
}
