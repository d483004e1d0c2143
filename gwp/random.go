package gwp

import (
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/onnx-gwp/onnx-gwp/finetune/dataset"
	"github.com/onnx-gwp/onnx-gwp/onnxio"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// The length given to an axis that the model leaves open, such as a sequence.
const openLength = 64

// randomTensors makes inputs for a model that takes no images: normal numbers,
// any index of the table that an integer looks up, and ones for a mask.
func randomTensors(m *onnxio.Model, count int, seed uint64) (all dataset.Tensors, err error) {
	var shapes []graph.Shape
	for _, input := range m.Inputs() {
		shape := graph.Shape{1}
		for _, length := range input.Dims[min(1, len(input.Dims)):] {
			if length < 0 {
				length = openLength
			}
			shape = append(shape, length)
		}
		shapes, count = append(shapes, shape), max(2, min(count, exampleFloats/shape.Size()))
	}
	network, err := m.Lower(shapes...)
	if err != nil {
		return nil, err
	}
	random := rand.New(rand.NewPCG(seed, 0))
	for i, input := range m.Inputs() {
		x := dataset.Tensor{Shape: shapes[i].With(0, count), Data: make([]float32, count*shapes[i].Size())}
		rows, isMask := tableRows(network, network.Inputs[i]), strings.Contains(strings.ToLower(input.Name), "mask")
		for k := range x.Data {
			switch {
			case rows > 0:
				x.Data[k] = float32(random.IntN(rows))
			case strings.Contains(input.Type, "float") && !isMask:
				x.Data[k] = float32(random.NormFloat64())
			default:
				x.Data[k] = 1
			}
		}
		all = append(all, x)
	}
	return all, nil
}

// tableRows is the length of the table that an input indexes, or 0 if there is none.
func tableRows(network *onnxio.Network, input *graph.Node) int {
	nodes := graph.Sorted(network.Outputs...)
	i := slices.IndexFunc(nodes, func(n *graph.Node) bool { return n.Op == graph.OpGather && n.Inputs[1].Source() == input })
	if i < 0 {
		return 0
	}
	return nodes[i].Inputs[0].Shape[nodes[i].Axes[0]]
}
