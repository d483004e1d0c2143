package onnxio

import (
	"math"

	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// Limits far above what real models need. They bound the time and memory that a
// damaged file can cost. docs/models.md lists them.
const (
	maxFileBytes = math.MaxInt32 // protobuf's own
	maxNodes     = 200_000       // once functions are inlined and loops unrolled
	maxNesting   = 32            // of subgraphs and functions
	maxRank      = 16
	maxElements  = 1 << 32 // of any one tensor
	maxFolded    = 1 << 22 // elements of a constant that lowering computes itself

	maxFoldedInAll = 1 << 30
)

// checkShape must pass before anything multiplies lengths that came from a file.
func checkShape(shape graph.Shape) {
	require(len(shape) <= maxRank, "%d axes are over the limit of %d", len(shape), maxRank)
	size := 1.0
	for _, length := range shape {
		require(length >= 0, "the shape %v has a negative length", shape)
		size *= float64(max(1, length))
	}
	require(size <= maxElements, "the shape %v is over the limit of %d elements", shape, int64(maxElements))
}

// require stops with an error that [graph.Catch] reports, unless ok.
func require(ok bool, format string, args ...any) {
	if !ok {
		graph.Fail(format, args...)
	}
}

// try returns the error that f stops with, if any.
func try(f func()) (err error) {
	defer graph.Catch(&err)
	f()
	return nil
}
