package finetune

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/onnx-gwp/onnx-gwp/finetune/adapt"
	"github.com/onnx-gwp/onnx-gwp/onnxio"
	"github.com/onnx-gwp/onnx-gwp/runtime/autodiff"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// A module is a part of what is trained, with a learning rate of its own.
type module int

const (
	added module = iota // by the recipe or the method
	backbone
	head
)

// differentiate builds the loss, and gives each parameter that it depends on a gradient.
func (t *Trainer) differentiate(n *network, headShare float64) {
	t.buildLoss(n)
	parameters := slices.DeleteFunc(graph.Variables(t.loss), func(v *graph.Node) bool { return v.Role != graph.Parameter })
	modules, members := t.modules(n), map[module][]*graph.Node{}
	shares := map[module]float64{added: 1, backbone: t.BackboneShare, head: headShare}
	for i, gradient := range autodiff.Gradients(t.loss, parameters...) {
		if v := parameters[i]; gradient != nil {
			t.variables, members[modules[v]] = append(t.variables, v), append(members[modules[v]], v)
			t.weights[v] = &weight{gradient: gradient, velocity: graph.Variable(v.Name+"/velocity", graph.State, nil, v.Shape...), share: shares[modules[v]]}
		}
	}
	for _, variables := range members {
		t.keepTransferable(variables)
	}
}

func (t *Trainer) modules(n *network) map[*graph.Node]module {
	modules, pretrained := map[*graph.Node]module{}, n.logits
	if t.Bottleneck > 0 {
		before := slices.IndexFunc(n.Sites, func(s onnxio.Site) bool { return s.Layer == n.head.Layer }) - 1
		pretrained = n.Sites[before].Product.Inputs[0]
	}
	for _, v := range graph.Variables(pretrained) {
		modules[v] = backbone
	}
	for _, r := range t.restored {
		modules[r.Scale], modules[r.Shift] = backbone, backbone
	}
	if n.head != nil {
		modules[n.head.Layer.Weight], modules[n.head.Layer.Bias] = head, head
	}
	return modules
}

func (t *Trainer) buildLoss(n *network) {
	b := &adapt.Batch{
		Progress: t.progress, Warmth: graph.Tanh(graph.Scale(t.progress, float32(cmp.Or(t.Warming, 5)))),
		Random: rand.New(rand.NewPCG(t.Seed, 0)),
	}
	outputs := []*graph.Node{n.logits, n.features()}
	if t.Dropout > 0 {
		x := n.requireHead("dropout").Product.Inputs[0]
		outputs = append(outputs, x)
	}
	outputs, updates := inTrainingMode(outputs, t.restored, t.share)
	if t.Dropout > 0 {
		outputs = graph.Substitute(outputs, map[*graph.Node]*graph.Node{outputs[2]: b.Dropout(outputs[2], float32(t.Dropout))})
	}
	trimmed := graph.Trim(slices.Concat(outputs, updates))
	outputs, updates = trimmed[:len(outputs)], trimmed[len(outputs):]

	indices := make([]float32, len(t.Classes))
	for class, output := range t.Classes {
		indices[class] = float32(output)
	}
	ofSource := func(x *graph.Node, axis int) *graph.Node {
		return graph.Gather(x, graph.Constant(indices, len(indices)), axis)
	}
	b.Logits, b.Features, b.Labels = ofSource(outputs[0], 1), outputs[1], ofSource(t.labels, 1)
	b.Head = func() adapt.Head {
		h := n.linearHead("--method " + t.Method.Name)
		return adapt.Head{Weights: ofSource(h.Weights, 0), Bias: ofSource(h.Bias, 0)}
	}
	source := graph.Range(outputs[0], 0, 0, t.Batch)
	t.accuracy = graph.Mean(graph.Sum(graph.Mul(t.labels, adapt.Answers(source)), 1), 0)
	t.loss = graph.Add(adapt.CrossEntropy(source, t.labels), t.Method.Loss(b))
	t.noises, t.updates = b.Noises, slices.Concat(updates, b.Updates)
}

func (n *network) requireHead(by string) *onnxio.Site {
	if n.head == nil {
		graph.Fail("%s needs a model whose scores come from one final layer", by)
	}
	return n.head
}

func (n *network) linearHead(by string) adapt.Head {
	site := n.requireHead(by)
	layer, weights := site.Layer, site.Product.Inputs[1]
	switch {
	case site.Product.Op == graph.OpMatMul:
		weights = graph.T(graph.Reshape(weights, layer.Channels, layer.Filters))
	case site.Product.Op == graph.OpConv && layer.Groups == 1:
		weights = graph.Reshape(graph.Sum(weights, 2, 3), layer.Filters, layer.Channels)
	default:
		graph.Fail("%s needs a final layer that is a Gemm, a MatMul or a plain Conv", by)
	}
	if layer.Bias == nil {
		return adapt.Head{Weights: weights, Bias: graph.Broadcast(graph.Scalar(0), layer.Filters)}
	}
	return adapt.Head{Weights: weights, Bias: graph.Reshape(layer.Bias, layer.Filters)}
}
