package shallow

import (
	"slices"

	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

const (
	neighbours = 10
	hops       = 20
	ownWeight  = 0.6 // of a point's first value, against its links
)

// link ties each point to its nearest by the cube of their cosine, and by half of that where they do not return it.
func link(e engine.Engine, points *graph.Node) (*graph.Node, error) {
	cosines, err := settled(e, graph.MatMul(points, graph.T(points)))
	if err != nil {
		return nil, err
	}
	count := points.Shape[0]
	for i := range count {
		row := cosines.Data[i*count:][:count]
		row[i] = 0
		least := max(0, slices.Sorted(slices.Values(row))[max(0, count-neighbours)])
		for j, cosine := range row {
			if row[j] = 0; cosine >= least {
				row[j] = cosine * cosine * cosine / 2
			}
		}
	}
	return settled(e, graph.Add(cosines, graph.T(cosines)))
}

// spread makes each row the mean of its own first value and of the rows that are linked to it.
func spread(links, own *graph.Node) *graph.Node {
	total, p := graph.Shift(graph.Sum(links, 1), ownWeight), own
	for range hops {
		p = graph.Div(graph.Add(graph.MatMul(links, p), graph.Scale(own, ownWeight)), total)
	}
	return p
}
