package oneshot

import (
	"math"
	"slices"

	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

const (
	// A layer with longer filters than this is fitted on few enough rows to do without their Gram matrix.
	maxGramSide = 8192
	blockFloats = 1 << 22 // of rows that are collected before they are multiplied
)

// A problem is the weighted regression of a layer's wanted outputs y on its inputs x.
// Each row is one position of one example, and the groups of a convolution are a batch.
type problem struct {
	site
	engine      engine.Engine
	rows, added int
	// Sums of the rows' weights, and of their squares.
	weights, squaredWeights float64

	x, y      *graph.Node // a block: [groups, rows, inputs or filters]
	roots     *graph.Node // of the weights of its rows
	collector engine.Program
	// Weighted sums over rows. Where there are few rows, kept stands in for xx.
	sumX, sumY, squaresX, squaresY, yx, xx, kept *graph.Node
}

func newProblem(e engine.Engine, site site, rows int) (*problem, error) {
	groups, inputs, filters := site.Layer.Groups, site.Layer.Channels*site.Layer.Taps, site.Layer.Filters/site.Layer.Groups
	few := 2*rows <= inputs
	blocks := 1
	if !few {
		blocks += rows * groups * inputs / blockFloats
	}
	block := (rows + blocks - 1) / blocks
	p := &problem{site: site, engine: e, rows: rows, x: graph.Input("x", groups, block, inputs), y: graph.Input("y", groups, block, filters)}
	p.roots = graph.Input("roots", 1, block, 1)
	x, y := graph.Mul(p.x, p.roots), graph.Mul(p.y, p.roots)
	var updates []*graph.Node
	total := func(term *graph.Node) *graph.Node {
		sum := graph.Variable("sum", graph.State, nil, term.Shape...)
		updates = append(updates, graph.Assign(sum, graph.Add(sum, term)))
		return sum
	}
	p.sumX, p.sumY, p.squaresX = total(graph.Sum(graph.Mul(x, p.roots), 1)), total(graph.Sum(graph.Mul(y, p.roots), 1)), total(graph.Sum(graph.Square(x), 1))
	p.squaresY = total(graph.Sum(graph.Square(y), 1))
	p.yx = total(graph.MatMul(graph.T(y), x))
	if few {
		p.kept = total(x)
	} else {
		p.xx = symmetricProduct(x, total)
	}
	var err error
	p.collector, err = e.Compile(updates...)
	return p, err
}

// add takes one row of the product, from the layer's whole input.
func (p *problem) add(input []float32, row drawnRow, wanted []float32) (err error) {
	x, y := p.collector.Input(p.x), p.collector.Input(p.y)
	block, inputs, filters := p.x.Shape[1], p.x.Shape[2], p.y.Shape[2]
	weight := float64(row.weight)
	p.collector.Input(p.roots)[p.added%block] = float32(math.Sqrt(weight))
	p.weights, p.squaredWeights = p.weights+weight, p.squaredWeights+weight*weight
	channels, taps := p.Layer.Channels, p.Layer.Taps
	for tap := range taps {
		pixel, ok := p.pixel(row.index, tap)
		if !ok {
			continue
		}
		for group := range p.Layer.Groups {
			dst := x[(group*block+p.added%block)*inputs+tap:]
			for c, value := range input[(pixel*p.Layer.Groups+group)*channels:][:channels] {
				dst[c*taps] = value
			}
		}
	}
	for group := range p.Layer.Groups {
		copy(y[(group*block+p.added%block)*filters:][:filters], wanted[group*filters:])
	}
	if p.added++; p.added%block == 0 || p.added == p.rows {
		err = engine.Repeat(p.collector, 1)
		clear(p.collector.Input(p.x))
		clear(p.collector.Input(p.y))
	}
	return err
}

// pixel is the row of the input that a tap meets for a row of the product, unless that is padding.
func (p *problem) pixel(row, tap int) (pixel int, ok bool) {
	if p.Product.Op == graph.OpMatMul {
		return row, true
	}
	w, in, out := p.Product.Window, p.Product.Inputs[0].Shape, p.Product.Shape
	pixel = row / (out[1] * out[2])
	outputs, taps := [2]int{row / out[2] % out[1], row % out[2]}, [2]int{tap / w.Kernel[1], tap % w.Kernel[1]}
	for axis := range outputs {
		shift := taps[axis]*w.Dilation[axis] - w.Before[axis]
		position := outputs[axis]*w.Stride[axis] + shift
		if p.Product.Op == graph.OpConvTranspose {
			if (outputs[axis]-shift)%w.Stride[axis] != 0 {
				return 0, false
			}
			position = (outputs[axis] - shift) / w.Stride[axis]
		}
		if position < 0 || position >= in[1+axis] {
			return 0, false
		}
		pixel = pixel*in[1+axis] + position
	}
	return pixel, true
}

// symmetricProduct totals xᵀx, but only the strips from the diagonal on. It
// returns the graph that makes the whole matrix from those totals.
func symmetricProduct(x *graph.Node, total func(*graph.Node) *graph.Node) *graph.Node {
	const strip = 512
	groups, side, upper := x.Shape[0], x.Shape[2], graph.Scalar(0)
	for from := 0; from < side; from += strip {
		width := min(strip, side-from)
		sum := total(graph.MatMul(graph.T(graph.Range(x, 2, from, from+width)), graph.Range(x, 2, from, side)))
		// Mirroring counts the block on the diagonal twice.
		shares := slices.Concat(slices.Repeat([]float32{0.5}, width), slices.Repeat([]float32{1}, side-from-width))
		sum = graph.Mul(sum, graph.Constant(shares, side-from))
		upper = graph.Add(upper, graph.Embed(sum, []int{0, from, from}, []int{1, 1, 1}, graph.Shape{groups, side, side}))
	}
	return graph.Add(upper, graph.T(upper))
}
