package cuda

import (
	"github.com/onnx-gwp/onnx-gwp/runtime/cuda/device"
	"github.com/onnx-gwp/onnx-gwp/runtime/cuda/fusion"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

type program struct {
	gpu   *GPU
	queue device.Queue
	tasks []*task
	graph device.Graph

	arena   device.Pointer
	size    int
	buffers map[*fusion.Value]*buffer

	inputs              map[*graph.Node]*input
	outputs             []mirror
	variables, assigned []mirror
	stale               bool // whether the variables must be uploaded
}

// A mirror is a buffer and its copy on the host.
type mirror struct {
	*buffer
	data []float32
}

type input struct {
	mirror  // without a buffer if nothing reads it
	changed bool
}

func (p *program) build(e Engine, plan *fusion.Plan) (err error) {
	e.exclusive.Lock()
	defer e.exclusive.Unlock()
	if p.queue, err = e.device.NewQueue(); err != nil {
		return err
	}
	for _, s := range plan.Steps {
		t, err := p.newTask(plan, s)
		if err != nil {
			return err
		}
		p.tasks = append(p.tasks, t)
	}
	var outputs []*buffer
	for _, v := range plan.Outputs {
		if outputs = append(outputs, p.buffer(v)); v.Variable != nil {
			p.assigned = append(p.assigned, mirror{p.buffer(v), v.Variable.Data})
			p.outputs = append(p.outputs, mirror{data: v.Variable.Data})
		} else {
			p.outputs = append(p.outputs, mirror{p.buffer(v), make([]float32, v.Size())})
		}
	}
	// Finding routines takes seconds, so what cannot fit even without their workspaces is refused first.
	probe, err := e.device.Allocate(place(p.tasks, outputs))
	if err != nil {
		return err
	}
	e.device.Free(probe)
	if err := e.findRoutines(p.tasks, p.queue); err != nil {
		return err
	}
	p.size = place(p.tasks, outputs)
	if p.arena, err = e.device.Allocate(p.size); err != nil {
		return err
	}
	for v, b := range p.buffers {
		switch v.Op {
		case graph.OpConstant:
			p.upload(mirror{b, v.Data})
		case graph.OpVariable:
			p.variables = append(p.variables, mirror{b, v.Data})
		case graph.OpInput:
			p.inputs[v.Node] = &input{mirror: mirror{buffer: b}}
		}
	}
	p.graph, err = e.device.Capture(calls(p.tasks, p.arena), false)
	return err
}

func (p *program) address(b *buffer) device.Pointer { return p.arena.Plus(b.offset) }

func (p *program) upload(mirrors ...mirror) {
	for _, m := range mirrors {
		if m.buffer != nil && m.size > 0 {
			p.queue.Upload(p.address(m.buffer), device.Bytes(m.data))
		}
	}
}

func (p *program) download(mirrors []mirror) error {
	for _, m := range mirrors {
		if m.buffer != nil && m.size > 0 {
			p.queue.Download(device.Bytes(m.data), p.address(m.buffer))
		}
	}
	return p.queue.Wait()
}

func (p *program) Input(n *graph.Node) []float32 {
	if p.inputs[n] == nil {
		p.inputs[n] = &input{}
	}
	in := p.inputs[n]
	if in.changed = true; in.data == nil {
		in.data = make([]float32, n.Size())
	}
	return in.data
}

func (p *program) Run() error { return p.replay(p.graph) }

func (p *program) replay(g device.Graph) error {
	if p.stale {
		p.upload(p.variables...)
		p.stale = false
	}
	for _, in := range p.inputs {
		if in.changed {
			p.upload(in.mirror)
			in.changed = false
		}
	}
	p.queue.Replay(g)
	return p.download(p.outputs)
}

func (p *program) Sync() error {
	if p.stale {
		return nil
	}
	p.stale = true
	return p.download(p.assigned)
}

func (p *program) Output(i int) []float32 { return p.outputs[i].data }

func (p *program) Close() {
	p.gpu.exclusive.Lock()
	defer p.gpu.exclusive.Unlock()
	if p.queue != nil {
		p.queue.Close()
	}
	if p.graph != nil {
		p.graph.Close()
	}
	if p.arena != 0 {
		p.gpu.device.Free(p.arena)
	}
	*p = program{gpu: p.gpu}
}
