package finetune

import (
	"math"
	"slices"

	"github.com/onnx-gwp/onnx-gwp/onnxio"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

const epsilon = 1e-5

// A restoredNorm is a batch normalisation that stands in for a convolution's bias
// while it trains. Without it, a folded network fine-tunes badly or not at all.
type restoredNorm struct {
	onnxio.Site
	graph.BatchNorm
}

// foldedSites lists the convolutions that may have had a normalisation folded in.
// The file does not say, so these are all that could take one and have none.
func (n *network) foldedSites() (sites []onnxio.Site) {
	nodes := graph.Sorted(n.logits)
	readers := graph.Readers(nodes)
	isNorm := func(x *graph.Node) bool { return x.Op == graph.OpBatchNorm || x.Op == graph.OpNormalise }
	var feedsNorm func(x *graph.Node) bool
	feedsNorm = func(x *graph.Node) bool {
		return slices.ContainsFunc(readers[x], func(r *graph.Node) bool { return isNorm(r) || r.Op.IsRearrangement() && feedsNorm(r) })
	}
	for _, site := range n.Sites {
		weight, conv := site.Layer.Weight, site.Product
		if conv.Op == graph.OpConv && readers[conv] != nil && conv.Shape[1]*conv.Shape[2] > 1 && !site.Layer.Final &&
			site.Layer.Bias != nil && len(readers[weight]) == 1 && !n.isTied(site) && !feedsNorm(site.Output) {
			sites = append(sites, site)
		}
	}
	return sites
}

// isTied reports whether another site has the same weights.
func (n *network) isTied(site onnxio.Site) bool {
	return slices.ContainsFunc(n.Sites, func(other onnxio.Site) bool {
		return other.Layer.Weight == site.Layer.Weight && other.Product != site.Product
	})
}

// restoreNorm scales each filter to norm 1, so that one learning rate suits all
// models, and returns the normalisation that leaves the function as it was.
// The statistics are those of the product, without its bias.
func restoreNorm(site onnxio.Site, mean, variance []float32) restoredNorm {
	layer, r := site.Layer, blankNorm(site)
	scaleFilters(layer, func(f int, filter []float32) float32 {
		squares := 0.0
		for _, w := range filter {
			squares += float64(w) * float64(w)
		}
		k := float32(1)
		if squares > 1e-24 {
			k = float32(1 / math.Sqrt(squares))
		}
		r.Mean.Data[f], r.Variance.Data[f] = mean[f]*k, variance[f]*k*k
		r.Scale.Data[f], r.Shift.Data[f] = r.deviation(f)/k, mean[f]+layer.Bias.Data[f]
		return k
	})
	return r
}

func blankNorm(site onnxio.Site) restoredNorm {
	layer := site.Layer
	vector := func(name string, role graph.Role) *graph.Node {
		return graph.Variable(layer.Name+"/"+name, role, nil, layer.Filters)
	}
	return restoredNorm{site, graph.BatchNorm{
		Scale: vector("scale", graph.Parameter), Shift: vector("shift", graph.Parameter),
		Mean: vector("mean", graph.State), Variance: vector("variance", graph.State), Epsilon: epsilon,
	}}
}

func (r restoredNorm) deviation(f int) float32 {
	return float32(math.Sqrt(float64(r.Variance.Data[f] + r.Epsilon)))
}

// fold moves the normalisation into the layer's weights and bias. Zeros stay zeros.
func (r restoredNorm) fold() {
	scaleFilters(r.Layer, func(f int, _ []float32) float32 {
		gain := r.Scale.Data[f] / r.deviation(f)
		r.Layer.Bias.Data[f] = r.Shift.Data[f] - r.Mean.Data[f]*gain
		return gain
	})
}

func scaleFilters(layer *onnxio.Layer, factor func(f int, filter []float32) float32) {
	weights, length := layer.Canonical(layer.Weight.Data), layer.Channels*layer.Taps
	for f := range layer.Filters {
		filter := weights[f*length:][:length]
		k := factor(f, filter)
		for i := range filter {
			filter[i] *= k
		}
	}
	copy(layer.Weight.Data, layer.Stored(weights))
}

// moments is the mean and variance of each channel, from one pass over x.
func moments(x *graph.Node) (mean, variance *graph.Node) {
	axes, channels := graph.Identity(x.Rank()-1), x.Shape[x.Rank()-1]
	mean = graph.Reshape(graph.Mean(x, axes...), channels)
	return mean, graph.Relu(graph.Sub(graph.Reshape(graph.Mean(graph.Square(x), axes...), channels), graph.Square(mean)))
}

// inTrainingMode rebuilds a graph so that every batch normalisation, restored or
// not, uses the batch's statistics. updates move the running ones towards those
// by the given share.
func inTrainingMode(outputs []*graph.Node, restored []restoredNorm, share *graph.Node) (rebuilt, updates []*graph.Node) {
	updated := map[*graph.Node]bool{}
	follow := func(running, current *graph.Node) {
		if v := running.Source(); v.Op == graph.OpVariable && !updated[v] {
			updated[v] = true
			updates = append(updates, graph.Assign(v, graph.Add(running, graph.Mul(share, graph.Sub(graph.Reshape(current, running.Shape...), running)))))
		}
	}
	normalise := func(x *graph.Node, norm graph.BatchNorm) *graph.Node {
		count := float32(x.Size() / x.Shape[x.Rank()-1])
		if count == 1 || norm.Mean.Source().Op != graph.OpVariable {
			return norm.Apply(x)
		}
		mean, variance := moments(x)
		follow(norm.Mean, mean)
		follow(norm.Variance, graph.Scale(variance, count/(count-1)))
		norm.Mean, norm.Variance = mean, variance
		return norm.Apply(x)
	}

	products := map[*graph.Node]*graph.Node{}
	rebuilt = graph.Rewrite(outputs, func(original, n *graph.Node) *graph.Node {
		products[original] = n
		if i := slices.IndexFunc(restored, func(r restoredNorm) bool { return r.Output == original }); i >= 0 {
			return graph.Reshape(normalise(products[restored[i].Product], restored[i].BatchNorm), n.Shape...)
		}
		switch {
		case n.Op == graph.OpBatchNorm:
			return normalise(n.BatchNorm())
		case n.Op == graph.OpVariable && n.Role == graph.AbsentBias:
			return graph.Constant(n.Data, n.Shape...)
		}
		return n
	})
	return rebuilt, updates
}
