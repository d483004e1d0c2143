package cpu

import (
	"fmt"
	"strings"

	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

func (p *program) Profile() []engine.Timing {
	timings := make([]engine.Timing, len(p.passes))
	for i, pass := range p.passes {
		timings[i] = engine.Timing{Kind: "Loop", Tasks: int(pass.tasks), Took: pass.took}
		var words []string
		if head := pass.step.head; head != nil {
			timings[i].Kind = opName(head.Op)
			words = append(words, fmt.Sprint(head.Inputs[0].Shape, " to ", head.Shape))
			if i == 0 || p.passes[i-1].step != pass.step {
				timings[i].MultiplyAdds = multiplyAdds(head)
			}
		} else {
			words = append(words, fmt.Sprint(graph.Shape{pass.step.loop.rows(), pass.step.loop.columns()}))
		}
		if l := pass.step.prologue; l != nil {
			words = append(words, "after ("+l.String()+")")
		}
		if l := pass.step.loop; l != nil {
			words = append(words, l.String())
		}
		timings[i].Detail = strings.Join(words, " ")
	}
	return timings
}

// String lists the members, with a star on those that are stored.
func (l *loop) String() string {
	var words []string
	for _, n := range l.members {
		words = append(words, n.Op.String()+map[bool]string{true: "*"}[l.kept[n]])
	}
	return strings.Join(words, " ")
}

// multiplyAdds counts those of the direct method, whichever is used.
func multiplyAdds(n *graph.Node) int {
	switch n.Op {
	case graph.OpMatMul:
		return n.Size() * n.Inputs[0].Shape[n.Rank()-1]
	case graph.OpConv, opStencil:
		return n.Size() * n.Inputs[1].Shape[:3].Size()
	case opSparse:
		return n.Size() * n.Inputs[1].Shape[1:].Size()
	case opWinograd:
		return n.Size() * n.Window.Taps() * n.Inputs[0].Shape[3] / n.Inputs[1].Shape[1]
	case graph.OpConvWeightGradient, opStencilGradient, opWinogradGradient:
		return n.Size() * n.Inputs[1].Shape[:3].Size()
	}
	return 0
}
