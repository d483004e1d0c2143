package nvidia

import (
	"time"

	"github.com/onnx-gwp/onnx-gwp/runtime/cuda/device"
)

const (
	captureRelaxed      = 2 // the libraries may load their kernels meanwhile
	eventDefault        = 0
	eventRecordExternal = 1 // the event is recorded in each replay, and is no mere edge
	useNodePriority     = 8
)

// captured is a CUDA graph.
type captured struct {
	*gpu
	executable handle
	events     []handle // one before the first call, and one after each that needs it
}

func (g *gpu) Capture(calls []device.Call, timed bool) (device.Graph, error) {
	c, first := &captured{gpu: g}, g.lanes[0]
	err := g.do(func() {
		var graph handle
		g.driver.must("cuStreamBeginCapture_v2", first.handle, captureRelaxed)
		err := g.do(func() {
			if timed {
				c.inTurn(calls)
			} else {
				c.inLanes(calls)
			}
		})
		status := g.driver.try("cuStreamEndCapture", first.handle, &graph)
		if status == 0 {
			defer g.driver.try("cuGraphDestroy", graph)
		}
		if err != nil {
			panic(failure{err})
		}
		g.driver.check("cuStreamEndCapture", status)
		c.executable = g.driver.create("cuGraphInstantiateWithFlags", graph, useNodePriority)
	})
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *captured) record(s *stream, flags int) handle {
	event := c.driver.create("cuEventCreate", eventDefault)
	c.events = append(c.events, event)
	c.driver.must("cuEventRecordWithFlags", event, s.handle, flags)
	return event
}

func (c *captured) inTurn(calls []device.Call) {
	c.record(c.lanes[0], eventRecordExternal)
	for _, call := range calls {
		call.Routine.(*routine).launch(c.lanes[0], call.Arguments)
		c.record(c.lanes[0], eventRecordExternal)
	}
}

// inLanes forks the other lanes from the first, and joins them to it at the end.
func (c *captured) inLanes(calls []device.Call) {
	await := func(s *stream, event handle) { c.driver.must("cuStreamWaitEvent", s.handle, event, 0) }
	start := c.record(c.lanes[0], eventDefault)
	for _, s := range c.lanes[1:] {
		await(s, start)
	}
	done := map[int]handle{}
	for _, call := range calls {
		for _, earlier := range call.After {
			done[earlier] = 0
		}
	}
	for i, call := range calls {
		s := c.lanes[call.Lane]
		for _, earlier := range call.After {
			await(s, done[earlier])
		}
		call.Routine.(*routine).launch(s, call.Arguments)
		if _, awaited := done[i]; awaited {
			done[i] = c.record(s, eventDefault)
		}
	}
	for _, s := range c.lanes[1:] {
		await(c.lanes[0], c.record(s, eventDefault))
	}
}

func (c *captured) Times() (times []time.Duration, err error) {
	err = c.do(func() {
		for i, end := range c.events[1:] {
			var milliseconds float32
			c.driver.must("cuEventElapsedTime", &milliseconds, c.events[i], end)
			times = append(times, time.Duration(milliseconds*float32(time.Millisecond)))
		}
	})
	return times, err
}

func (c *captured) Close() {
	if c.executable != 0 {
		c.release("cuGraphExecDestroy", c.executable)
	}
	for _, event := range c.events {
		c.release("cuEventDestroy_v2", event)
	}
}
