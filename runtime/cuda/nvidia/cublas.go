package nvidia

import (
	"fmt"
	"iter"
	"unsafe"

	"github.com/onnx-gwp/onnx-gwp/runtime/cuda/device"
	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
)

const (
	real32F, real16BF       = 0, 14
	compute32F, compute32TF = 68, 77
	transposeA, transposeB  = 3, 4
	batchCount, batchStride = 5, 6
	preferWorkspace         = 1
	preferReductions        = 3
	reductionInComputeType  = 2 // the others are unordered, or round partial sums
	productWorkspace        = 32 << 20
	mostProducts            = 8
)

// A heuristic is cublasLtMatmulHeuristicResult_t.
type heuristic struct {
	algorithm [8]uint64
	workspace int64
	status    int32
	_         [5]int32
}

func (g *gpu) loadCUBLAS(release int) {
	g.cublas = library{load(fmt.Sprint("libcublasLt.so.", release), "cuBLAS", installation(release)), func(status int32) string {
		return text(g.cublas.result("cublasLtGetStatusString", status))
	}}
}

func setAttribute[T int32 | int64](l library, kind string, h handle, attribute int, value T) {
	l.must("cublasLt"+kind+"SetAttribute", h, attribute, &value, unsafe.Sizeof(value))
}

// Products asks for the transposed product, right by left, as cuBLAS is column-major.
func (g *gpu) Products(p device.Product) iter.Seq2[device.Routine, error] {
	return func(yield func(device.Routine, error) bool) {
		var operation, left, right, result handle
		found, count := make([]heuristic, mostProducts), int32(0)
		err := g.do(func() {
			operation = g.multiplication(p)
			operands := device.Operands(p.Precision)
			left, right = g.matrices(operands, p.Batch, p.Rows, p.Depth, p.Left), g.matrices(operands, p.Batch, p.Depth, p.Columns, p.Right)
			result = g.matrices(p.Result, p.Batch, p.Rows, p.Columns, device.Factor{})
			preference := g.cublas.create("cublasLtMatmulPreferenceCreate")
			defer g.cublas.try("cublasLtMatmulPreferenceDestroy", preference)
			setAttribute(g.cublas, "MatmulPreference", preference, preferWorkspace, int64(productWorkspace))
			setAttribute(g.cublas, "MatmulPreference", preference, preferReductions, int32(reductionInComputeType))
			g.cublas.must("cublasLtMatmulAlgoGetHeuristic", g.lanes[0].cublas, operation, right, left, result, result, preference, len(found), found, &count)
		})
		if err != nil {
			yield(nil, err)
			return
		}
		for i, h := range found[:count] {
			one, zero := float32(1), float32(0)
			r := &routine{name: fmt.Sprint("cuBLAS ", i), workspace: int(h.workspace), launch: func(s *stream, a []device.Pointer) {
				g.cublas.must("cublasLtMatmul", s.cublas, operation, &one, a[1], right, a[0], left, &zero, a[2], result, a[2], result,
					&h.algorithm, a[3], h.workspace, s.handle)
			}}
			if h.status == 0 && !yield(r, nil) {
				return
			}
		}
	}
}

func (g *gpu) multiplication(p device.Product) handle {
	compute := compute32F
	if p.Precision == engine.TF32 {
		compute = compute32TF
	}
	operation := g.cublas.create("cublasLtMatmulDescCreate", compute, real32F)
	for attribute, factor := range map[int]device.Factor{transposeA: p.Right, transposeB: p.Left} {
		if factor.Transposed {
			setAttribute(g.cublas, "MatmulDesc", operation, attribute, int32(1))
		}
	}
	return operation
}

// matrices describes a batch of row-major matrices as their column-major transposes.
func (g *gpu) matrices(t device.Type, batch, rows, columns int, f device.Factor) handle {
	if f.Transposed {
		rows, columns = columns, rows
	}
	layout := g.cublas.create("cublasLtMatrixLayoutCreate", map[device.Type]int{device.Float32: real32F, device.BFloat16: real16BF}[t], columns, rows, columns)
	setAttribute(g.cublas, "MatrixLayout", layout, batchCount, int32(batch))
	if batch > 1 && !f.Shared {
		setAttribute(g.cublas, "MatrixLayout", layout, batchStride, int64(rows*columns))
	}
	return layout
}
