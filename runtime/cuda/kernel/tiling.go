package kernel

import (
	"math/bits"
	"slices"

	"github.com/onnx-gwp/onnx-gwp/runtime/cuda/device"
	"github.com/onnx-gwp/onnx-gwp/runtime/cuda/fusion"
)

// A tiling shares a step's elements among threads. The names are those of Thread in the prelude.
type tiling struct {
	Lanes                 int
	Outers, Rows, Vectors int
	X, Y, Z, Splits       int
	Turns                 int // rows that a thread has under way at once
	Width                 int // of a thread's totals: 1 if its lanes are reduced too
	resident              int // see Code
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func powerOfTwo(atLeast int) int { return 1 << bits.Len(uint(atLeast-1)) }

// lanesIn is the widest vector, up to the given one, that divides a length.
func lanesIn(length, widest int) int { return min(widest, length&-length) }

func (t tiling) groups() int { return ceilDiv(t.Outers, t.Z) * ceilDiv(t.Vectors, t.X) }

func newTiling(s *fusion.Step, multiprocessors int) tiling {
	widest := 4 // for loads of 16 bytes
	for _, v := range s.Body {
		if v.Type == device.BFloat16 || slices.ContainsFunc(v.Reads, func(r fusion.Read) bool { return r.InPlace && r.Type == device.BFloat16 }) {
			widest = 8
		}
	}
	if s.Reduction != nil {
		return reductionTiling(s, widest, multiprocessors)
	}
	const threads, waves = 256, 4
	t := tiling{Lanes: lanesIn(s.Size, widest), Outers: 1, Vectors: 1, Z: 1, Turns: 2}
	if slices.ContainsFunc(s.Body, func(v *fusion.Value) bool { return v.Window.Taps() > 1 }) {
		t.Turns = 1 // A window is loads enough.
	}
	// With channels as columns, a thread loads what belongs to its channels only once.
	if shape := s.Body[0].Shape; len(shape) > 0 && shape[len(shape)-1]%t.Lanes == 0 {
		t.Vectors = shape[len(shape)-1] / t.Lanes
	}
	t.Rows, t.X = s.Size/t.Lanes/t.Vectors, ceilDiv(t.Vectors, ceilDiv(t.Vectors, threads))
	t.Y = min(t.Rows, threads/t.X)
	for t.Turns > 1 && t.groups()*t.Rows < t.Y*t.Turns*waves*multiprocessors {
		t.Turns /= 2
	}
	t.Splits = ceilDiv(t.Rows, t.Y*t.Turns)
	return t
}

func reductionTiling(s *fusion.Step, widest, multiprocessors int) tiling {
	const smallBlock, largeBlock = 256, 512
	outer, across, inner := s.Reduction.Inputs[0].Shape.Split(s.Reduction.Axes)
	lanes := lanesIn(inner, widest)
	t := tiling{Lanes: lanes, Width: lanes, Outers: outer, Rows: across, Vectors: inner / lanes, Turns: 8}
	if inner == 1 {
		t.Lanes = lanesIn(across, widest)
		t.Rows /= t.Lanes
	}
	t.X = min(powerOfTwo(t.Vectors), 8*widest/t.Lanes, 32)
	t.Y = min(powerOfTwo(ceilDiv(t.Rows, 2)), largeBlock/t.X)
	t.Z, t.Splits = max(1, smallBlock/(t.X*t.Y)), 1
	if t.Z == 1 {
		t.resident = 1
		t.Splits = max(1, min(multiprocessors/t.groups(), t.Rows/(4*t.Y)))
	}
	return t
}
