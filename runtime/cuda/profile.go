package cuda

import (
	"fmt"
	"strings"

	"github.com/onnx-gwp/onnx-gwp/runtime/cuda/fusion"
	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// Profile takes one more run, with the tasks in turn. It is empty if that fails.
func (p *program) Profile() (timings []engine.Timing) {
	p.gpu.exclusive.Lock()
	g, err := p.gpu.device.Capture(calls(p.tasks, p.arena), true)
	p.gpu.exclusive.Unlock()
	if err != nil {
		return nil
	}
	defer g.Close()
	if p.replay(g) != nil {
		return nil
	}
	times, _ := g.Times()
	for i, took := range times {
		timings = append(timings, p.tasks[i].timing())
		timings[i].Took = took
	}
	return timings
}

// Memory is the size of the arena in bytes.
func (p *program) Memory() int64 { return int64(p.size) }

func (t *task) timing() engine.Timing {
	head, bytes := t.Body[0], 0
	for _, a := range t.arguments {
		bytes += a.size
	}
	timing, words := engine.Timing{Kind: "Kernel", Tasks: 1}, []string{fmt.Sprint(head.Inputs[0].Shape, " to ", head.Shape)}
	if fusion.IsProduct(head.Node) {
		bytes -= t.routine.Workspace()
		timing.Kind, timing.MultiplyAdds, words = head.Op.String(), multiplyAdds(head.Node), append(words, t.routine.String())
	} else {
		// Stars mark what is stored.
		for _, v := range t.Values() {
			words = append(words, fusion.OpName(v.Op)+map[bool]string{true: "*"}[v.Shared])
		}
	}
	if words = append(words, fmt.Sprintf("(%.1f MB)", float64(bytes)/1e6)); t.Aside {
		words = append(words, "aside")
	}
	timing.Detail = strings.Join(words, " ")
	return timing
}

func multiplyAdds(n *graph.Node) int {
	if n.Op == graph.OpMatMul {
		return n.Size() * n.Inputs[0].Shape[n.Rank()-1]
	}
	_, weights, outputs := fusion.Tensors(n)
	return outputs.Size() * weights[1:].Size()
}
