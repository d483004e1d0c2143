package cuda

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/onnx-gwp/onnx-gwp/runtime/cuda/device"
	"github.com/onnx-gwp/onnx-gwp/runtime/cuda/fusion"
	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// A choice is a product as each library sees it. One of the two may be empty.
type choice struct {
	convolution device.Convolution
	product     device.Product
	tuned       bool
}

// swapped is a routine that takes its two operands the other way round.
type swapped struct{ device.Routine }

func newChoice(v *fusion.Value, precision engine.Precision) (c choice) {
	if v.Op == graph.OpMatMul {
		rank := v.Rank()
		factor := func(x *graph.Node) device.Factor {
			return device.Factor{Transposed: x.Op == fusion.OpTransposed, Shared: x.Shape[:rank-2].Size() == 1}
		}
		c.product = device.Product{
			Batch: v.Shape[:rank-2].Size(), Rows: v.Shape[rank-2], Depth: v.Inputs[0].Shape[rank-1], Columns: v.Shape[rank-1],
			Left: factor(v.Inputs[0]), Right: factor(v.Inputs[1]), Result: v.Type, Precision: precision,
		}
		return c
	}
	images, weights, outputs := fusion.Tensors(v.Node)
	c.convolution = device.Convolution{
		Op: v.Op, Images: [4]int(images), Weights: [4]int(weights), Outputs: [4]int(outputs), Window: v.Window, Precision: precision,
	}
	if v.Window.Taps() == 1 && weights[3] == images[3] {
		p, pixels, channels, filters := &c.product, images[:3].Size(), images[3], outputs[3]
		*p = device.Product{Batch: 1, Result: v.Type, Precision: precision}
		switch v.Op {
		case graph.OpConv:
			p.Rows, p.Depth, p.Columns, p.Right.Transposed = pixels, channels, filters, true
		case graph.OpConvTranspose:
			p.Rows, p.Depth, p.Columns = pixels, filters, channels
		default:
			p.Rows, p.Depth, p.Columns, p.Left.Transposed = filters, pixels, channels, true
		}
	}
	return c
}

// A trial looks for the routine that computes a product soonest.
type trial struct {
	*GPU
	queue    device.Queue
	operands []device.Pointer
	tuned    bool

	best    device.Routine
	took    time.Duration
	refusal error // the first reason that a routine was of no use
}

// product picks a routine for a task, which has its operands and its result so far.
func (e Engine) product(t *task, queue device.Queue) (device.Routine, error) {
	v := t.Body[0]
	c := newChoice(v, e.Precision)
	if c.tuned = e.Tune; e.products[c] != nil {
		return e.products[c], nil
	}
	trial := &trial{GPU: e.GPU, queue: queue, tuned: e.Tune}
	for _, a := range t.arguments {
		memory, err := e.device.Allocate(a.size)
		if err != nil {
			return nil, err
		}
		defer e.device.Free(memory)
		trial.operands = append(trial.operands, memory)
	}
	if c.product.Batch > 0 {
		trial.consider(e.device.Products(c.product), v.Op == graph.OpConvWeightGradient)
	}
	if v.Op != graph.OpMatMul && (e.Tune || trial.best == nil) {
		trial.consider(e.device.Convolutions(c.convolution), false)
	}
	if err := queue.Wait(); err != nil {
		return nil, err
	}
	if trial.best == nil {
		return nil, fmt.Errorf("the GPU cannot compute %v of %v and %v: %w", v.Op, v.Inputs[0].Shape, v.Inputs[1].Shape,
			cmp.Or(trial.refusal, errors.New("its libraries have no routine for that")))
	}
	e.products[c] = trial.best
	return trial.best, nil
}

// consider tries the first few routines of a library that work, or untuned just one.
func (t *trial) consider(routines iter.Seq2[device.Routine, error], swap bool) {
	const candidates = 10
	left := 1
	if t.tuned {
		left = candidates
	}
	for r, err := range routines {
		var took time.Duration
		if err == nil {
			if swap {
				r = swapped{r}
			}
			took, err = t.time(r)
		}
		if err != nil {
			t.refusal = cmp.Or(t.refusal, err)
			continue
		}
		if t.best == nil || took < t.took {
			t.best, t.took = r, took
		}
		if left--; left == 0 {
			return
		}
	}
}

// time replays a routine from a graph, as launching it can take longer than running it.
func (t *trial) time(r device.Routine) (fastest time.Duration, err error) {
	workspace, err := t.device.Allocate(r.Workspace())
	if err != nil {
		return 0, err
	}
	defer t.device.Free(workspace)
	const repeats, replays = 3, 4
	g, err := t.device.Capture(slices.Repeat([]device.Call{newCall(r, append(t.operands[:3:3], workspace))}, repeats), false)
	if err != nil {
		return 0, err
	}
	defer g.Close()
	fastest = time.Hour
	for replay := range replays {
		began := time.Now()
		t.queue.Replay(g)
		if err := t.queue.Wait(); err != nil {
			return 0, err
		}
		fastest = min(fastest, time.Since(began)/repeats)
		if hopeless := replay > 0 && t.best != nil && fastest > t.took*3/2; hopeless || !t.tuned {
			break
		}
	}
	return fastest, nil
}

func newCall(r device.Routine, arguments []device.Pointer) device.Call {
	if s, ok := r.(swapped); ok {
		return device.Call{Routine: s.Routine, Arguments: append([]device.Pointer{arguments[1], arguments[0]}, arguments[2:]...)}
	}
	return device.Call{Routine: r, Arguments: arguments}
}
