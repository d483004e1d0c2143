package gwp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/onnx-gwp/onnx-gwp/finetune"
	"github.com/onnx-gwp/onnx-gwp/finetune/diagnose"
	"github.com/onnx-gwp/onnx-gwp/onnxio"
	"github.com/onnx-gwp/onnx-gwp/runtime/autodiff"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// InspectOptions are the settings of [Inspect].
type InspectOptions struct {
	Model string
	Images
	// Include and Exclude say what would be pruned, as in [Options].
	Include, Exclude []string
	// Signal runs the model forwards and backwards, on the images of Data or else on generated inputs.
	Signal  bool
	Data    string
	Threads int
}

// An Inspection is the result of [Inspect].
type Inspection struct {
	Opset   int      `json:"opset"`
	Inputs  []Tensor `json:"inputs"`
	Outputs []Tensor `json:"outputs"`
	// Stored is what an earlier run put in the metadata.
	Stored json.RawMessage `json:"stored,omitempty"`
	// Layers lists tied weights once.
	Layers []*InspectedLayer `json:"layers"`
	// Parameters counts all that training would change, in layers or not.
	Parameters int `json:"parameters"`
	// MACs are the layers' multiply-adds for inputs of the shapes in CountedAt. They are 0 if the model cannot be run.
	MACs      int64         `json:"macs"`
	CountedAt []graph.Shape `json:"counted_at,omitempty"`
	// Untrainable says what prune could not train, and why.
	Untrainable []string `json:"untrainable,omitempty"`

	// SignalOn says in words what the signal was measured on, and Findings what is wrong with it.
	SignalOn string    `json:"signal_on,omitempty"`
	Findings []Finding `json:"findings,omitempty"`
}

// A Tensor is an input or output of a model. A length of -1 is left open.
type Tensor struct {
	Name string `json:"name"`
	Dims []int  `json:"shape"`
	Type string `json:"type"`
}

// An InspectedLayer is the figures of one layer. Pruned is whether it would be.
type InspectedLayer struct {
	Layer
	Kind       string `json:"kind"`
	WeightName string `json:"weight_name"`
	Shape      []int  `json:"shape"` // of the weights
	Activation string `json:"activation,omitempty"`
	Parameters int    `json:"parameters"` // the weights and any bias
	MACs       int64  `json:"macs"`

	*diagnose.Signal
	// Identical is the percentage of filters that equal another. It comes with the signal.
	Identical float64 `json:"identical,omitempty"`

	of *onnxio.Layer
}

// Inspect describes a model. One that cannot be run is described as far as possible.
func Inspect(ctx context.Context, o InspectOptions) (_ *Inspection, err error) {
	defer graph.Catch(&err)
	if err := o.check(); err != nil {
		return nil, err
	}
	model, stored, err := readRecorded(o.Model)
	if err != nil {
		return nil, err
	}
	pruned, err := layersToPrune(model, o.Include, o.Exclude)
	if err != nil {
		return nil, err
	}
	r := describeFile(model, pruned)

	var images *finetune.ImageInput
	switch input, _, err := o.describe(model, stored); {
	case err == nil:
		images = &input
	case errors.Is(err, finetune.ErrNotImages) && o.Data == "":
		r.Untrainable = append(r.Untrainable, err.Error())
	default:
		return nil, err
	}
	network, err := model.Lower(shapesForOne(model, images)...)
	switch {
	case err != nil && o.Signal:
		return nil, err
	case err != nil:
		r.Untrainable = append(r.Untrainable, err.Error())
		return r, nil
	}
	r.countMACs(network)
	if images != nil {
		r.findUntrainable(network)
	}
	if o.Signal {
		if err := o.measureSignal(ctx, r, model, images); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (o InspectOptions) check() error {
	switch {
	case o.Threads < 0 || o.Threads > maxThreads:
		return usage("--threads must be from 1 to %d", maxThreads)
	case o.Data != "" && !o.Signal:
		return usage("--data is what --signal runs on: add --signal")
	}
	return nil
}

func describeFile(m *onnxio.Model, pruned []*onnxio.Layer) *Inspection {
	r := &Inspection{Opset: m.Opset(), Stored: []byte(m.Metadata(recordKey)), Layers: []*InspectedLayer{}}
	for _, v := range m.Inputs() {
		r.Inputs = append(r.Inputs, Tensor(v))
	}
	for _, v := range m.Outputs() {
		r.Outputs = append(r.Outputs, Tensor(v))
	}
	r.Parameters = countParameters(m.Variables()...)
	for _, l := range distinctLayers(m) {
		r.Layers = append(r.Layers, &InspectedLayer{
			Layer: countLayer(l, slices.Contains(pruned, l)), Kind: l.Kind, WeightName: l.Weight.Name, Shape: l.Weight.Shape,
			Activation: m.ActivationAfter(l).Op, Parameters: countParameters(l.Weight, l.Bias), of: l,
		})
	}
	return r
}

func countParameters(variables ...*graph.Node) (count int) {
	for _, v := range variables {
		if v != nil && v.Role == graph.Parameter {
			count += v.Size()
		}
	}
	return count
}

// shapesForOne suit one example, or the batch that the file fixes.
func shapesForOne(m *onnxio.Model, images *finetune.ImageInput) (shapes []graph.Shape) {
	for _, input := range m.Inputs() {
		shape := graph.Shape(slices.Clone(input.Dims))
		for axis, length := range shape {
			if length < 0 {
				shape[axis] = openLength
			}
		}
		if images != nil {
			shape = images.Shape(1)
		}
		if len(input.Dims) > 0 {
			shape[0] = max(1, input.Dims[0])
		}
		shapes = append(shapes, shape)
	}
	return shapes
}

func (r *Inspection) layerAt(site onnxio.Site) *InspectedLayer {
	return r.Layers[slices.IndexFunc(r.Layers, func(l *InspectedLayer) bool { return l.of.Weight == site.Layer.Weight })]
}

func (r *Inspection) countMACs(network *onnxio.Network) {
	for _, input := range network.Inputs {
		r.CountedAt = append(r.CountedAt, input.Shape)
	}
	for _, site := range network.Sites {
		// Each weight meets each pixel of the output, or in a transposed convolution of the input.
		pixels := site.Product
		if pixels.Op == graph.OpConvTranspose {
			pixels = pixels.Inputs[0]
		}
		macs := int64(pixels.Shape[:pixels.Rank()-1].Size()) * int64(site.Layer.Weight.Size())
		r.layerAt(site).MACs += macs
		r.MACs += macs
	}
}

func (r *Inspection) findUntrainable(network *onnxio.Network) {
	logits := finetune.Logits(network)
	if logits == nil {
		r.Untrainable = append(r.Untrainable, fmt.Sprintf("the model is not a classifier: its output %q is %v", r.Outputs[0].Name, network.Outputs[0].Shape))
		return
	}
	var weights []*graph.Node
	for _, l := range r.Layers {
		weights = append(weights, l.of.Weight)
	}
	var unreached []string
	for i, gradient := range autodiff.Gradients(logits, weights...) {
		if gradient == nil {
			unreached = append(unreached, r.Layers[i].Name)
		}
	}
	if unreached != nil {
		r.Untrainable = append(r.Untrainable, fmt.Sprintf("no gradient from the output %q reaches %s", r.Outputs[0].Name, strings.Join(unreached, ", ")))
	}
}
