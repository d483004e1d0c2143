package gwp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"maps"
	"math/rand/v2"

	"github.com/onnx-gwp/onnx-gwp/finetune/initializer"
	"github.com/onnx-gwp/onnx-gwp/onnxio"
	"github.com/onnx-gwp/onnx-gwp/progress"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// InitOptions are the settings of [Init].
type InitOptions struct {
	Model, Output string
	// Scheme is as [initializer.Parse] reads it, and auto if empty.
	Scheme string
	// Include and Exclude limit the layers, with patterns as in [Options].
	Include, Exclude []string
	Seed             uint64
}

// An Initialisation is the result of [Init].
type Initialisation struct {
	Path   string       `json:"path"`
	Layers []DrawnLayer `json:"layers"`
	// Reset is the number of biases, gains and running statistics that are now neutral.
	Reset int `json:"reset"`
	// Kept names the learnt tensors that still have their values, such as embeddings.
	Kept []string `json:"kept,omitempty"`
}

// A DrawnLayer is a layer with new weights, and where those come from.
type DrawnLayer struct {
	Name       string `json:"name"`
	FanIn      int    `json:"fan_in"`
	FanOut     int    `json:"fan_out"`
	Activation string `json:"activation,omitempty"`
	initializer.Distribution
}

// Init writes a copy of a model with its layers' weights drawn afresh, and with
// biases and normalisations that do nothing yet.
func Init(ctx context.Context, o InitOptions) (_ *Initialisation, err error) {
	defer graph.Catch(&err)
	o.Scheme = cmp.Or(o.Scheme, "auto")
	scheme, err := initializer.Parse(o.Scheme)
	if err != nil {
		return nil, usage("%v", err)
	} else if o.Output == "" {
		return nil, usage("name the file to write with -o")
	}
	model, stored, err := readRecorded(o.Model)
	if err != nil {
		return nil, err
	}
	writer := &job{Options: Options{Output: o.Output}, model: model}
	defer writer.releaseOutputs()
	if err := writer.claimOutputs(ctx); err != nil {
		return nil, err
	}
	layers, err := filterLayers(distinctLayers(model), o.Include, o.Exclude)
	if err != nil {
		return nil, err
	} else if len(layers) == 0 {
		return nil, fmt.Errorf("no Conv, Gemm or MatMul of %s is left with floating-point weights to draw", o.Model)
	}

	result, drawn := &Initialisation{Path: o.Output}, map[*graph.Node]bool{}
	err = progress.Each(ctx, "Drawing weights", len(layers), func(i int) error {
		l := layers[i]
		result.Layers, drawn[l.Weight] = append(result.Layers, draw(l.Weight.Data, model, l, scheme, o.Seed)), true
		return nil
	})
	if err != nil {
		return nil, err
	}
	result.resetAround(model, drawn)
	stored.Untrained = stored.Untrained || len(layers) == len(distinctLayers(model))
	if err := o.record(model, stored); err != nil {
		return nil, err
	}
	if _, err := model.Write(o.Output); err != nil {
		return nil, err
	}
	return result, nil
}

// draw fills weights as the scheme has it for a layer. Each layer has a stream
// of its own, so that it gets the same weights whichever others are drawn.
func draw(weights []float32, m *onnxio.Model, l *onnxio.Layer, scheme initializer.Scheme, seed uint64) DrawnLayer {
	stream := fnv.New64()
	stream.Write([]byte(l.Weight.Name))
	described := initializer.Describe(m, l)
	distribution := scheme(described)
	distribution.Fill(weights, rand.New(rand.NewPCG(seed, stream.Sum64())))
	return DrawnLayer{l.Name, described.FanIn, described.FanOut, described.Activation.Op, distribution}
}

// resetAround makes neutral what was learnt to suit the old values of the drawn weights.
func (r *Initialisation) resetAround(m *onnxio.Model, drawn map[*graph.Node]bool) {
	whole, neutrals := len(drawn) == len(distinctLayers(m)), map[*graph.Node]float32{}
	if whole {
		neutrals = m.Neutrals()
	}
	for _, l := range m.Layers() {
		if drawn[l.Weight] {
			maps.Copy(neutrals, m.NeutralsAfter(l))
		}
	}
	for _, v := range m.Variables() {
		switch value, ok := neutrals[v]; {
		case drawn[v] || v.Role == graph.AbsentBias:
		case ok:
			initializer.Distribution{Mean: float64(value)}.Fill(v.Data, nil)
			r.Reset++
		case whole:
			r.Kept = append(r.Kept, v.Name)
		}
	}
}

// record keeps the classes and preprocessing, which still describe the signature.
func (o InitOptions) record(m *onnxio.Model, r record) error {
	r.Format, r.Settings = recordFormat, map[string]any{"phase": "init", "scheme": o.Scheme, "seed": o.Seed}
	if len(o.Include)+len(o.Exclude) > 0 {
		r.Settings["include"], r.Settings["exclude"] = o.Include, o.Exclude
	}
	text, err := json.Marshal(r)
	m.SetMetadata(recordKey, string(text))
	return err
}

func readRecorded(path string) (*onnxio.Model, record, error) {
	model, err := onnxio.Read(path)
	if err != nil {
		return nil, record{}, err
	}
	stored, err := readRecord(model)
	if err != nil {
		return nil, record{}, fmt.Errorf("%s: %w", path, err)
	}
	return model, stored, nil
}
