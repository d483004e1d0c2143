package fusion

import (
	"slices"

	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// The engine's dialect adds these operations to the graph's. It has no Scatter or
// MaxPoolGradient, and no views but Reshape. Convolutions have weights [filters,
// height, width, channels per group], and the same padding on opposite sides.
const (
	// OpOperand is its input, in memory, in the type that products read.
	OpOperand graph.Op = 128 + iota
	// OpOutput is its input, in memory, in float32.
	OpOutput
	// OpTransposed swaps the last two axes of an operand, as a product reads it.
	OpTransposed
	// OpWinner is the place of the maximum under a window: see [Place].
	OpWinner
	// OpUnpool sends each element of its second input to the place that its first names.
	OpUnpool
)

// OpName names an operation of the dialect.
func OpName(op graph.Op) string {
	if op >= OpOperand {
		return []string{"Operand", "Output", "Transposed", "Winner", "Unpool"}[op-OpOperand]
	}
	return op.String()
}

// Span is the number of pixels from a window's first tap to its last, along an axis.
func Span(w graph.Window, axis int) int { return (w.Kernel[axis]-1)*w.Dilation[axis] + 1 }

// Place numbers the pixels that a window spans, by their distance from its corner.
func Place(w graph.Window, down, across int) int { return down*Span(w, 1) + across }

// IsProduct reports whether a library computes n.
func IsProduct(n *graph.Node) bool {
	return n.Op >= graph.OpMatMul && n.Op <= graph.OpConvWeightGradient
}

func wrap(op graph.Op, x *graph.Node) *graph.Node {
	return &graph.Node{Op: op, Inputs: []*graph.Node{x}, Shape: x.Shape}
}

// lower also undoes the recomputing that differentiation asks for: a GPU is short
// of bandwidth sooner than of memory, and the plan recomputes where that saves some.
func lower(outputs []*graph.Node, precision engine.Precision) []*graph.Node {
	outputs = graph.Rewrite(outputs, func(_, n *graph.Node) *graph.Node {
		if bare := graph.Bare(n); bare != n {
			return bare
		}
		switch n.Op {
		case graph.OpTranspose:
			return graph.Transpose(n.Inputs[0], n.Axes...)
		case graph.OpMatMul:
			return lowerMatMul(n)
		case graph.OpScatter:
			return lowerScatter(n)
		case graph.OpConv, graph.OpConvTranspose, graph.OpConvWeightGradient:
			return lowerConvolution(n, precision)
		case graph.OpMaxPoolGradient:
			winner := &graph.Node{Op: OpWinner, Inputs: n.Inputs[:1], Shape: n.Inputs[1].Shape, Window: n.Window}
			return &graph.Node{Op: OpUnpool, Inputs: []*graph.Node{winner, n.Inputs[2]}, Shape: n.Shape, Window: n.Window}
		}
		return n
	})
	for i, n := range outputs {
		if n.Op != graph.OpAssign {
			outputs[i] = wrap(OpOutput, n)
		}
	}
	return graph.Deduplicate(outputs)
}

// operand wraps x beneath its reshapes, so that all products which read it share one copy.
func operand(x *graph.Node) *graph.Node {
	return graph.Reshape(wrap(OpOperand, x.Source()), x.Shape...)
}

// lowerMatMul leaves each factor with one matrix, or with one for each of the result's.
func lowerMatMul(n *graph.Node) *graph.Node {
	if n.Op != graph.OpMatMul {
		return graph.Reshape(lowerMatMul(n.Inputs[0]), n.Shape...)
	}
	rows := n.Rank() - 2
	factor := func(x *graph.Node) *graph.Node {
		if x.Shape[:rows].Size() > 1 {
			x = graph.Broadcast(x, slices.Concat(n.Shape[:rows], x.Shape[rows:])...)
		}
		if x.Op == graph.OpTranspose && x.Axes[rows] == rows+1 {
			return &graph.Node{Op: OpTransposed, Inputs: []*graph.Node{operand(graph.T(x))}, Shape: x.Shape}
		}
		return operand(x)
	}
	return n.With(factor(n.Inputs[0]), factor(n.Inputs[1]))
}

// lowerScatter multiplies by a matrix of ones and zeros, which adds in a fixed order.
func lowerScatter(n *graph.Node) *graph.Node {
	x, indices, axis := n.Inputs[0], n.Inputs[1], n.Axes[0]
	length := n.Shape[axis]
	positions := make([]float32, length)
	for i := range positions {
		positions[i] = float32(i)
	}
	offsets := graph.Sub(graph.Reshape(indices, indices.Size(), 1), graph.Constant(positions, length))
	hits := graph.Add(graph.Equal(offsets, graph.Scalar(0)), graph.Equal(offsets, graph.Scalar(float32(-length))))
	outer, across, inner := x.Shape.Split(n.Axes)
	rows := graph.T(graph.Reshape(x, outer, across, inner))
	return graph.Reshape(graph.T(lowerMatMul(graph.MatMul(rows, hits))), n.Shape...)
}
