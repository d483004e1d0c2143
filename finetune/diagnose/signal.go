package diagnose

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/onnx-gwp/onnx-gwp/finetune/initializer"
	"github.com/onnx-gwp/onnx-gwp/onnxio"
	"github.com/onnx-gwp/onnx-gwp/runtime/autodiff"
	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// A Variance is always finite, so that JSON can hold it.
type Variance float64

// Overflow stands for a variance that float32 cannot hold.
const Overflow Variance = math.MaxFloat32

func (v Variance) String() string {
	if v == Overflow {
		return "overflow"
	}
	return fmt.Sprintf("%.3g", float64(v))
}

// A Signal is what reaches a layer, forwards and backwards.
type Signal struct {
	// Activations is the variance of the layer's input, and Gradients that of the input's gradient.
	Activations Variance `json:"activation_variance"`
	Gradients   Variance `json:"gradient_variance"`
	// Dead and AlwaysOn are the percentages of the units in the ReLU after the
	// layer that passed nothing, and that cut nothing off. They are nil without a ReLU.
	Dead     *float64 `json:"dead,omitempty"`
	AlwaysOn *float64 `json:"always_on,omitempty"`
}

// Signals runs a batch forwards, with BatchNorm as in training, and standard normal
// noise backwards from the outputs. It returns a signal for each of the sites.
func Signals(e engine.Engine, sites []onnxio.Site, outputs []*graph.Node, inputs map[*graph.Node][]float32) (_ []Signal, err error) {
	defer graph.Catch(&err)
	var arrivals []*graph.Node
	for _, site := range sites {
		arrivals = append(arrivals, site.Product.Inputs[0])
	}
	loss, rectified := randomProjection(outputs), rectifiedAfter(sites, outputs)
	// One rewrite keeps all of these in one graph.
	nodes := withBatchStatistics(slices.Concat(arrivals, rectified, []*graph.Node{loss}))
	arrivals, rectified, loss = nodes[:len(sites)], nodes[len(sites):2*len(sites)], nodes[2*len(sites)]

	var measures []*graph.Node
	for i, gradient := range autodiff.Gradients(loss, arrivals...) {
		if gradient == nil {
			gradient = graph.Scalar(0)
		}
		x := rectified[i]
		measures = append(measures, variance(arrivals[i]), variance(gradient), neverPositive(x), neverPositive(graph.Neg(x)))
	}
	values, err := engine.Evaluate(e, inputs, measures...)
	if err != nil {
		return nil, err
	}
	var signals []Signal
	for v := range slices.Chunk(values, 4) {
		s := Signal{Activations: finite(v[0][0]), Gradients: finite(v[1][0])}
		if len(v[2]) > 1 {
			s.Dead, s.AlwaysOn = unitShares(v[2], v[3])
		}
		signals = append(signals, s)
	}
	return signals, nil
}

func randomProjection(outputs []*graph.Node) *graph.Node {
	sum, random := graph.Scalar(0), rand.New(rand.NewPCG(0, 0))
	for _, y := range outputs {
		noise := make([]float32, y.Size())
		initializer.Distribution{Std: 1}.Fill(noise, random)
		sum = graph.Add(sum, graph.Reshape(graph.Sum(graph.Mul(y, graph.Constant(noise, y.Shape...)), graph.Identity(y.Rank())...)))
	}
	return sum
}

// rectifiedAfter finds the input of the first ReLU between each site and the next, or else a scalar.
func rectifiedAfter(sites []onnxio.Site, outputs []*graph.Node) []*graph.Node {
	found := slices.Repeat([]*graph.Node{graph.Scalar(0)}, len(sites))
	latest := map[*graph.Node]int{} // the last site that a node comes after, counted from 1
	for i, site := range sites {
		latest[site.Product] = i + 1
	}
	for _, n := range graph.Sorted(outputs...) {
		for _, x := range n.Inputs {
			latest[n] = max(latest[n], latest[x])
		}
		if i := latest[n] - 1; i >= 0 && found[i].Rank() == 0 && n.Op == graph.OpMax && n.Inputs[1].IsScalar(0) &&
			n.Rank() > 1 && n.Shape[n.Rank()-1] == sites[i].Layer.Filters {
			found[i] = n.Inputs[0]
		}
	}
	return found
}

func withBatchStatistics(outputs []*graph.Node) []*graph.Node {
	return graph.Rewrite(outputs, func(_, n *graph.Node) *graph.Node {
		if n.Op != graph.OpBatchNorm {
			return n
		}
		x, norm := n.BatchNorm()
		return graph.Add(graph.Mul(graph.Normalise(x, norm.Epsilon, graph.Identity(x.Rank()-1)...), norm.Scale), norm.Shift)
	})
}

func variance(x *graph.Node) *graph.Node {
	all := graph.Identity(x.Rank())
	return graph.Mean(graph.Square(graph.Sub(x, graph.Mean(x, all...))), all...)
}

// neverPositive is 1 for each such channel.
func neverPositive(x *graph.Node) *graph.Node {
	return graph.Equal(graph.Greatest(graph.Relu(x), graph.Identity(max(0, x.Rank()-1))...), graph.Scalar(0))
}

// unitShares counts a unit that is always zero as dead.
func unitShares(neverPositive, neverNegative []float32) (dead, alwaysOn *float64) {
	var off, on float64
	for unit, never := range neverPositive {
		off, on = off+float64(never), on+float64((1-never)*neverNegative[unit])
	}
	units := float64(len(neverPositive))
	return new(100 * off / units), new(100 * on / units)
}

func finite(variance float32) Variance {
	if Variance(variance) < Overflow {
		return Variance(variance)
	}
	return Overflow
}
