// Package diagnose measures what goes on inside a network: how the signal fares
// from layer to layer, and how its features separate domains and classes.
package diagnose

import (
	"errors"
	"math"
	"slices"

	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// Points are vectors of one length, such as the features of some images.
type Points [][]float32

// standardised moves the points' mean to zero, and scales all coordinates by one
// factor to a mean variance of 1. No measure here changes but for rounding, or should.
func (p Points) standardised() (Points, error) {
	mean := make([]float64, len(p[0]))
	for _, point := range p {
		for k, x := range point {
			mean[k] += float64(x)
		}
	}
	for k := range mean {
		mean[k] /= float64(len(p))
	}
	squares := 0.0
	for _, point := range p {
		for k, x := range point {
			squares += (float64(x) - mean[k]) * (float64(x) - mean[k])
		}
	}
	if !(squares > 0) || math.IsInf(squares, 0) {
		return nil, ErrDegenerate
	}
	scale, scaled := math.Sqrt(float64(len(p)*len(mean))/squares), make(Points, len(p))
	for i, point := range p {
		scaled[i] = make([]float32, len(mean))
		for k, x := range point {
			scaled[i][k] = float32((float64(x) - mean[k]) * scale)
		}
	}
	return scaled, nil
}

// ErrDegenerate reports points that nothing can be said about.
var ErrDegenerate = errors.New("the features are all the same, or not finite")

// Distances holds the square of the distance between each two points, up to a common factor.
type Distances [][]float32

// Distances takes memory for the square of the number of points.
func (p Points) Distances(e engine.Engine) (Distances, error) {
	p, err := p.standardised() // which spares the subtraction below most of its rounding error
	if err != nil {
		return nil, err
	}
	x := graph.Input("points", len(p), len(p[0]))
	lengths := graph.Sum(graph.Square(x), 1)
	squares := graph.Relu(graph.Sub(graph.Add(lengths, graph.T(lengths)), graph.Scale(graph.MatMul(x, graph.T(x)), 2)))
	values, err := engine.Evaluate(e, map[*graph.Node][]float32{x: slices.Concat(p...)}, squares)
	if err != nil {
		return nil, err
	}
	d := slices.Collect(slices.Chunk(values[0], len(p)))
	for i := range d {
		d[i][i] = 0
	}
	return d, nil
}
