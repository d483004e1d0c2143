package gwp

import (
	"context"
	"fmt"
	"hash/maphash"
	"slices"

	"github.com/onnx-gwp/onnx-gwp/finetune"
	"github.com/onnx-gwp/onnx-gwp/finetune/dataset"
	"github.com/onnx-gwp/onnx-gwp/finetune/diagnose"
	"github.com/onnx-gwp/onnx-gwp/onnxio"
	"github.com/onnx-gwp/onnx-gwp/runtime/cpu"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// The signal is measured on one batch, which is smaller for large images.
const (
	signalExamples = 64
	signalFloats   = 16 * 3 * 224 * 224
)

func (o InspectOptions) measureSignal(ctx context.Context, r *Inspection, m *onnxio.Model, images *finetune.ImageInput) error {
	batch, about, err := o.signalBatch(m, images)
	if err != nil {
		return err
	}
	var shapes []graph.Shape
	for _, x := range batch {
		shapes = append(shapes, x.Shape)
	}
	network, err := m.Lower(shapes...)
	if err != nil {
		return err
	}
	if len(network.Sites) == 0 {
		return fmt.Errorf("%s has no Conv, Gemm or MatMul to measure the signal at", o.Model)
	}
	inputs := map[*graph.Node][]float32{}
	for i, x := range batch {
		inputs[network.Inputs[i]] = x.Data
	}
	outputs := network.Outputs
	if logits := finetune.Logits(network); logits != nil {
		outputs = []*graph.Node{logits}
	}
	signals, err := diagnose.Signals(cpu.New(o.Threads), network.Sites, outputs, inputs)
	if err != nil {
		return err
	}
	var measured []*InspectedLayer
	for i, site := range network.Sites {
		if l := r.layerAt(site); l.Signal == nil {
			l.Signal, l.Identical, measured = &signals[i], identicalFilters(site.Layer), append(measured, l)
			if l.Activation != "Relu" { // Other activations have a maximum in their formula too.
				l.Dead, l.AlwaysOn = nil, nil
			}
		}
	}
	r.SignalOn, r.Findings = fmt.Sprint(batch.Len(), " ", about), judgeSignal(measured)
	return ctx.Err()
}

func (o InspectOptions) signalBatch(m *onnxio.Model, images *finetune.ImageInput) (batch dataset.Tensors, about string, err error) {
	if images == nil {
		batch, err = randomTensors(m, signalExamples, 0)
		return batch, "random inputs", err
	}
	count := min(signalExamples, max(2, signalFloats/images.Size()))
	set, about := dataset.Generated(count, 0), "generated images"
	if o.Data != "" {
		if set, err = dataset.Open(o.Data); err != nil {
			return nil, "", err
		}
		set, about = set.Sample(count, 0), fmt.Sprint("images of ", set)
	}
	for b, err := range set.Batches(images.Format, set.Len()) {
		if err != nil {
			return nil, "", err
		}
		batch = dataset.Tensors{{Shape: images.Shape(set.Len()), Data: slices.Clone(b.Pixels)}}
	}
	return batch, fmt.Sprintf("%s, as %v", about, images.Preprocessing), nil
}

// identicalFilters is the percentage of a layer's filters that have a twin.
func identicalFilters(l *onnxio.Layer) float64 {
	seed, copies := maphash.MakeSeed(), map[uint64]int{}
	for filter := range slices.Chunk(l.Canonical(l.Weight.Data), l.Channels*l.Taps) {
		var hash maphash.Hash
		hash.SetSeed(seed)
		for _, w := range filter {
			maphash.WriteComparable(&hash, w)
		}
		copies[hash.Sum64()]++
	}
	twins := 0
	for _, count := range copies {
		if count > 1 {
			twins += count
		}
	}
	return 100 * float64(twins) / float64(l.Filters)
}
