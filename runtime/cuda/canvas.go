package cuda

import (
	"slices"

	"github.com/onnx-gwp/onnx-gwp/runtime/cuda/device"
	"github.com/onnx-gwp/onnx-gwp/runtime/cuda/kernel"
	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// A slot has room for a crop with this many times the pixels of its result, and for any small one.
const cropRatio, smallCrop = 12, 1 << 16

// A canvas has a queue of its own, so that the next batch is drawn during a step.
type canvas struct {
	gpu      *GPU
	queue    device.Queue
	resample device.Routine

	cropSize, imageSize   int // in bytes
	staging               []byte
	crops, levels, images device.Pointer // in one allocation
	busy                  []bool         // whether a slot's staging may still be read
}

// NewCanvas implements [engine.Painter].
func (g *GPU) NewCanvas(layout engine.Layout, slots int) (_ engine.Canvas, err error) {
	pixels := layout.Height * layout.Width
	c := &canvas{gpu: g, cropSize: 4 * max(smallCrop, cropRatio*pixels), imageSize: 4 * pixels * layout.Channels, busy: make([]bool, slots)}
	if err := c.open(layout); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *canvas) open(layout engine.Layout) (err error) {
	g, slots, code := c.gpu, len(c.busy), kernel.Resample(layout)
	g.exclusive.Lock()
	defer g.exclusive.Unlock()
	if err := g.compileKernels([]kernel.Code{code}); err != nil {
		return err
	}
	if c.queue, err = g.device.NewQueue(); err != nil {
		return err
	}
	if c.staging, err = g.device.Pin(slots * c.cropSize); err != nil {
		return err
	}
	levels := device.Bytes(slices.Concat(layout.Levels[0][:], layout.Levels[1][:], layout.Levels[2][:]))
	if c.crops, err = g.device.Allocate(slots*(c.cropSize+c.imageSize) + len(levels)); err != nil {
		return err
	}
	c.resample, c.levels = g.kernels[code], c.crops.Plus(slots*c.cropSize)
	c.images = c.levels.Plus(len(levels))
	c.queue.Upload(c.levels, levels)
	return c.queue.Wait()
}

func (c *canvas) Draw(slot int, crop engine.Crop) bool {
	if c.busy[slot] {
		_ = c.queue.Wait() // Deliver reports any failure.
	}
	packed := kernel.PackCrop(c.staging[slot*c.cropSize:][:c.cropSize], crop)
	if c.busy[slot] = packed != nil; packed == nil {
		return false
	}
	c.queue.Upload(c.crops.Plus(slot*c.cropSize), packed)
	c.queue.Launch(c.resample, c.crops.Plus(slot*c.cropSize), c.levels, c.images.Plus(slot*c.imageSize))
	return true
}

func (c *canvas) Put(slot int, values []float32) {
	c.queue.Upload(c.images.Plus(slot*c.imageSize), device.Bytes(values))
}

func (c *canvas) Deliver(to engine.Program, n *graph.Node, first int) error {
	if p := to.(*program); p.inputs[n] != nil && p.inputs[n].buffer != nil {
		p.inputs[n].changed = false
		c.queue.Copy(p.address(p.inputs[n].buffer).Plus(first*c.imageSize), c.images, len(c.busy)*c.imageSize)
	}
	clear(c.busy)
	return c.queue.Wait()
}

func (c *canvas) Close() {
	c.gpu.exclusive.Lock()
	defer c.gpu.exclusive.Unlock()
	if c.queue != nil {
		c.queue.Close()
	}
	if c.staging != nil {
		c.gpu.device.Unpin(c.staging)
	}
	if c.crops != 0 {
		c.gpu.device.Free(c.crops)
	}
}
