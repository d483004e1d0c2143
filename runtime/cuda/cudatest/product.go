package cudatest

import (
	"encoding/binary"
	"iter"
	"math"

	"github.com/onnx-gwp/onnx-gwp/runtime/cpu"
	"github.com/onnx-gwp/onnx-gwp/runtime/cuda/device"
	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// Products implements [device.Device].
func (d *Simulator) Products(p device.Product) iter.Seq2[device.Routine, error] {
	factor := func(f device.Factor, rows, columns int) (stored, read *graph.Node) {
		batch := p.Batch
		if f.Shared {
			batch = 1
		}
		if f.Transposed {
			stored = graph.Input("", batch, columns, rows)
			return stored, graph.T(stored)
		}
		stored = graph.Input("", batch, rows, columns)
		return stored, stored
	}
	a, left := factor(p.Left, p.Rows, p.Depth)
	b, right := factor(p.Right, p.Depth, p.Columns)
	return d.offer(graph.MatMul(left, right), p.Result, device.Operands(p.Precision), a, b)
}

// Convolutions implements [device.Device].
func (d *Simulator) Convolutions(c device.Convolution) iter.Seq2[device.Routine, error] {
	images, stored, outputs := graph.Input("", c.Images[:]...), graph.Input("", c.Weights[:]...), graph.Input("", c.Outputs[:]...)
	weights, t := graph.MoveAxis(stored, 3, 1), device.Operands(c.Precision)
	if c.Window.Before != c.Window.After {
		graph.Fail("the padding of %+v is lopsided", c.Window)
	}
	switch c.Op {
	case graph.OpConv:
		return d.offer(graph.Conv(images, weights, c.Window), t, t, images, stored)
	case graph.OpConvTranspose:
		return d.offer(graph.ConvTranspose(outputs, weights, c.Window, images.Shape), t, t, outputs, stored)
	}
	return d.offer(graph.MoveAxis(graph.ConvWeightGradient(images, outputs, c.Window, weights.Shape), 1, 3), t, t, images, outputs)
}

// offer yields the one routine that computes y.
func (d *Simulator) offer(y *graph.Node, result, operand device.Type, operands ...*graph.Node) iter.Seq2[device.Routine, error] {
	compute := func(arguments []device.Pointer) error {
		inputs := map[*graph.Node][]float32{}
		for i, x := range operands {
			inputs[x] = decode(d.at(arguments[i], x.Size()*operand.Size()), operand)
		}
		values, err := engine.Evaluate(cpu.New(1), inputs, y)
		if err == nil {
			encode(d.at(arguments[2], y.Size()*result.Size()), values[0], result)
		}
		return err
	}
	return func(yield func(device.Routine, error) bool) { yield(routine(compute), nil) }
}

func decode(memory []byte, t device.Type) []float32 {
	values := make([]float32, len(memory)/t.Size())
	if t == device.Float32 {
		copy(device.Bytes(values), memory)
		return values
	}
	for i := range values {
		values[i] = math.Float32frombits(uint32(binary.LittleEndian.Uint16(memory[2*i:])) << 16)
	}
	return values
}

func encode(memory []byte, values []float32, t device.Type) {
	if t == device.Float32 {
		copy(memory, device.Bytes(values))
		return
	}
	for i, value := range values {
		binary.LittleEndian.PutUint16(memory[2*i:], uint16((math.Float32bits(value)+0x8000)>>16))
	}
}
