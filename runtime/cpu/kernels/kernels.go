// Package kernels holds the inner loops of the CPU engine: one [Set] in
// generated assembly for each instruction set, and their twins in plain Go.
//
// Kernels own no memory and no threads. Each method checks that its last
// element lies within the slice it was given, and then trusts the strides.
package kernels

//go:generate go run ./generate

import (
	"fmt"
	"os"
	"slices"

	"github.com/onnx-gwp/onnx-gwp/runtime/cpu/kernels/winograd"
)

// A Set is the kernels for one instruction set.
type Set struct {
	Name        string
	Lanes       int  // floats in a vector
	TileColumns int  // columns of a product that are held in registers
	BF16        bool // whether it has [Set.PairRows] and paired products

	plain bool // whether the twins in plain Go stand in for the fields below

	tiles, pairTiles [TileRows][4]func(c *float32, cRow int, a *float32, aRow, aStep int, b *float32, bStep, depth, columns, accumulate int, ahead *uintptr, aheadAt, aheadStep int, bias *float32, column int, after *After)
	maps             [formulas]func(dst *float32, dstSkip int, x *float32, xSkip, xStep int, y *float32, ySkip, yStep int, z *float32, zSkip, zStep, rows, columns int, after *After)
	foldColumns      [folds]func(dst, x *float32, xRow int, y *float32, yRow, rows, columns int)
	foldRows         [folds]func(dst, x *float32, xRow int, y *float32, yRow, rows, columns int)
	transforms       [len(winograd.Transforms)]func(dst *float32, dstOffset, dstRow, dstColumn int, dstValid uint64, src *float32, srcOffset, srcRow, srcColumn int, srcValid uint64, channels int)
	groupDot         func(dst *float32, dstRow int, x *float32, xRow int, y *float32, yRow, rows, columns int)
	stencils         [2][2]func(dst *float32, dstStep int, src *float32, srcStep int, weights *float32, taps *Tap, count, pixels, channels int, bias *float32, column int, after *After, ahead *uintptr, aheadStep int)
	sparse           [SparseVectors]func(sums, panel *float32, rows *sparseRow, count int, terms *Term, accumulate int)
	copyRows         func(dst *float32, dstRow int, src *float32, srcRow, rows, columns int)
	transpose        func(dst *float32, dstRow int, src *float32, srcRow, blocks int)
}

// Plain is the set in plain Go, which runs anywhere.
var Plain = &Set{Name: "go", Lanes: 8, TileColumns: 16, BF16: true, plain: true}

// Available lists the sets that this processor can run, the default first.
func Available() []*Set { return append(vectorSets(), Plain) }

// Default is the set that $ONNX_GWP_KERNELS names, or else the first available.
func Default() (*Set, error) {
	sets, name := Available(), os.Getenv("ONNX_GWP_KERNELS")
	i := slices.IndexFunc(sets, func(s *Set) bool { return name == "" || s.Name == name })
	if i < 0 {
		return nil, fmt.Errorf("ONNX_GWP_KERNELS is %q, but this processor runs only %v", name, sets)
	}
	return sets[i], nil
}

func (s *Set) String() string { return s.Name }

const floatBytes = 4

// A Matrix is a strided view: element (i, j) is Data[i*Row + j*Step]. A stride
// of zero repeats values.
type Matrix struct {
	Data      []float32
	Row, Step int
}

// Rows views data as rows that start a given distance apart.
func Rows(data []float32, pitch int) Matrix { return Matrix{data, pitch, 1} }

// From is the part of m that starts at element (i, j).
func (m Matrix) From(i, j int) Matrix {
	m.Data = m.Data[i*m.Row+j*m.Step:]
	return m
}

// T is the transposed view.
func (m Matrix) T() Matrix { return Matrix{m.Data, m.Step, m.Row} }

func (m Matrix) at(i, j int) *float32 { return &m.Data[i*m.Row+j*m.Step] }

// first checks that m holds a block of the given size, and returns its start.
func (m Matrix) first(rows, columns int) *float32 {
	_ = m.at(rows-1, columns-1)
	return &m.Data[0]
}
