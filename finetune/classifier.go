// Package finetune trains image classifiers that were exported for inference.
//
// It fits a new head where one is needed, puts back the batch normalisation that
// exporters fold away, and steps the model's own variables with Nesterov SGD.
package finetune

import (
	"context"
	"fmt"
	"slices"

	"github.com/onnx-gwp/onnx-gwp/finetune/dataset"
	"github.com/onnx-gwp/onnx-gwp/onnxio"
	"github.com/onnx-gwp/onnx-gwp/progress"
	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// A Classifier is a model that takes images, and whose first output scores classes.
type Classifier struct {
	Model  *onnxio.Model
	Input  ImageInput
	Engine engine.Engine
}

// A network is a classifier's graph for one batch size.
type network struct {
	*onnxio.Network
	logits *graph.Node
	head   *onnxio.Site // nil if no one layer gives the scores
}

func (c *Classifier) lower(batch int) (*network, error) {
	lowered, err := c.Model.Lower(c.Input.Shape(batch))
	if err != nil {
		return nil, err
	}
	n := &network{Network: lowered, logits: Logits(lowered)}
	if n.logits == nil {
		return nil, fmt.Errorf("the model is not a classifier: its output %q is %v", c.Model.Outputs()[0].Name, graph.Shape(c.Model.Outputs()[0].Dims))
	}
	used := graph.Sorted(n.logits)
	for i, site := range n.Sites {
		if site.Layer.Final && site.Layer.Filters == n.logits.Shape[1] && slices.Contains(used, site.Product) {
			n.head = &n.Sites[i]
		}
	}
	return n, nil
}

// Logits is the network's first output as [batch, classes], before any final
// Softmax or LogSoftmax. It is nil if that output is not one vector for each input.
func Logits(n *onnxio.Network) *graph.Node {
	batch, scores := n.Inputs[0].Shape[0], n.Outputs[0]
	classes := scores.Size() / batch
	if scores.Rank() < 2 || scores.Shape[0] != batch || classes < 2 || !slices.Contains(scores.Shape[1:], classes) {
		return nil
	}
	for x := scores; x.Op.IsView(); x = x.Inputs[0] {
		if x.Op == graph.OpSoftmax || x.Op == graph.OpLogSoftmax {
			scores = x.Inputs[1]
			break
		}
	}
	return graph.Reshape(scores, batch, classes)
}

// features is what the head reads, averaged over any positions: [batch, width].
func (n *network) features() *graph.Node {
	if n.head == nil {
		return n.logits
	}
	x, batch := n.head.Product.Inputs[0], n.logits.Shape[0]
	width := x.Shape[x.Rank()-1]
	return graph.Reshape(graph.Mean(graph.Reshape(x, batch, x.Size()/batch/width, width), 1), batch, width)
}

// Outputs is the number of classes that the model scores.
func (c *Classifier) Outputs() (int, error) {
	n, err := c.lower(1)
	if err != nil {
		return 0, err
	}
	return n.logits.Shape[1], nil
}

// Predict gives the model's top output for each image.
func (c *Classifier) Predict(ctx context.Context, stage string, images *dataset.Set) ([]int, error) {
	logits, err := c.compute(ctx, stage, images, func(n *network) *graph.Node { return n.logits })
	return TopAnswers(logits, images.Len()), err
}

// Features gives what the head reads, in a row for each image.
func (c *Classifier) Features(ctx context.Context, stage string, images *dataset.Set) ([]float32, error) {
	return c.compute(ctx, stage, images, (*network).features)
}

// TopAnswers finds the greatest score in each of so many rows.
func TopAnswers(scores []float32, rows int) (answers []int) {
	for row := range slices.Chunk(scores, max(1, len(scores)/rows)) {
		answers = append(answers, max(0, slices.Index(row, slices.Max(row))))
	}
	return answers
}

// compute evaluates a node of the network that has a row for each image.
func (c *Classifier) compute(ctx context.Context, stage string, images *dataset.Set, pick func(*network) *graph.Node) (rows []float32, err error) {
	batch := min(images.Len(), 16)
	n, err := c.lower(batch)
	if err != nil {
		return nil, err
	}
	value := pick(n)
	program, err := c.Engine.Compile(graph.Freeze(value)...)
	if err != nil {
		return nil, err
	}
	defer program.Close()
	for b, err := range images.Batches(c.Input.Format, batch) {
		if err == nil {
			err = progress.Advance(ctx, stage, b.Start, images.Len())
		}
		if err != nil {
			return nil, err
		}
		copy(program.Input(n.Inputs[0]), b.Pixels)
		if err := program.Run(); err != nil {
			return nil, err
		}
		rows = append(rows, program.Output(0)[:b.Count*value.Size()/batch]...)
	}
	return rows, progress.Advance(ctx, stage, images.Len(), images.Len())
}
