// Package kernel writes the steps of a plan as CUDA C++.
package kernel

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"text/template"

	"github.com/onnx-gwp/onnx-gwp/runtime/cuda/device"
	"github.com/onnx-gwp/onnx-gwp/runtime/cuda/fusion"
)

// Prelude must come before the kernels in a source.
//
//go:embed prelude.cuh
var Prelude string

// Code is a kernel without its name. Steps that do the same to other values have equal Code.
type Code struct {
	Definition      string // from the parameters on
	Blocks, Threads int
	Resident        int // blocks on a multiprocessor, which lets a thread take more registers, or 0
}

// Named completes the definition.
func (c Code) Named(name string) string {
	return fmt.Sprintf("extern \"C\" __global__ void __launch_bounds__(%d, %d) %s%s\n", c.Threads, c.Resident, name, c.Definition)
}

// A Kernel computes a step. It takes the Arguments, then scratch memory, and then
// counters that start as zeros and that it leaves so.
type Kernel struct {
	Code
	Arguments         []*fusion.Value
	Written           map[*fusion.Value]bool
	Scratch, Counters int // bytes
}

var skeleton = template.Must(template.New("").Parse(`({{.Parameters}}float* partials, unsigned* arrivals) {
  constexpr int V = {{.Lanes}};
  const Thread<{{.Outers}}, {{.Rows}}, {{.Vectors}}, {{.X}}, {{.Y}}, {{.Z}}, {{.Splits}}> thread;
{{- if .Fold}}
  float totals[{{.Reductions}}][{{.Width}}];
  UNROLL for (auto& total : totals) UNROLL for (auto& lane : total) lane = {{.Fold}}::none();
{{- end}}
  if (thread.inside()) {
{{.Before}}    thread.{{if .Fold}}sweep{{else}}run{{end}}<{{.Turns}}>([&](int row) {
{{.Inside}}    });
  }
{{- if .Fold}}
  thread.reduce<{{.Fold}}>(totals, partials, arrivals, [&](int at, const float* results) {
    constexpr int V = 1;
{{.Epilogue}}  });
{{- end}}
}`))

type generator struct {
	Kernel
	plan *fusion.Plan
}

// New writes the kernel for a step that is no product.
func New(plan *fusion.Plan, s *fusion.Step, multiprocessors int) (*Kernel, error) {
	g := &generator{Kernel{Written: map[*fusion.Value]bool{}}, plan}
	t := newTiling(s, multiprocessors)
	fields := struct {
		tiling
		Parameters, Before, Inside, Epilogue, Fold string
		Reductions                                 int
	}{tiling: t}

	body := g.newPart(t.Lanes)
	at := counter(expression{code: "thread.outer"}, t.Outers).times(t.Rows).plus(counter(expression{code: "row", byRow: true}, t.Rows)).
		times(t.Vectors).plus(counter(expression{code: "thread.vector"}, t.Vectors)).times(t.Lanes)
	body.evaluate(s.Body, at)
	epilogue := g.newPart(1)
	var reductions []*fusion.Value
	for _, v := range s.Body {
		if v.Op.IsReduction() {
			fields.Fold = v.Op.String()
			fmt.Fprintf(&body.inside, "    LANES totals[%[1]d][l %% %d] = %s::of(totals[%[1]d][l %% %[2]d], %[4]v);\n", len(reductions), t.Width, fields.Fold, body.computed[v])
			epilogue.computed[v] = format("results[%d]", len(reductions))
			reductions = append(reductions, v)
		} else {
			body.store(v, at)
		}
	}
	if s.Reduction != nil {
		at = counter(expression{code: "at"}, s.Reduction.Size())
		epilogue.evaluate(s.Epilogue, at)
		for _, v := range slices.Concat(reductions, s.Epilogue) {
			epilogue.store(v, at)
		}
		if t.Splits > 1 {
			g.Counters = 4 * t.groups()
			g.Scratch = g.Counters * t.Splits * len(reductions) * t.X * t.Width
		}
	}

	fields.Parameters, fields.Reductions = g.parameters(), len(reductions)
	fields.Before, fields.Inside, fields.Epilogue = body.before.String(), body.inside.String(), epilogue.before.String()+epilogue.inside.String()
	var definition strings.Builder
	err := skeleton.Execute(&definition, fields)
	g.Code = Code{definition.String(), t.groups() * t.Splits, t.X * t.Y * t.Z, t.resident}
	return &g.Kernel, err
}

func (g *generator) newPart(lanes int) *part {
	return &part{newWriter(lanes), g, map[element]expression{}, map[*fusion.Value]expression{}}
}

// pointer names the parameter that points to a value.
func (g *generator) pointer(v *fusion.Value) string {
	if !slices.Contains(g.Arguments, v) {
		g.Arguments = append(g.Arguments, v)
	}
	return fmt.Sprint("p", slices.Index(g.Arguments, v))
}

func (g *generator) parameters() (list string) {
	for _, v := range g.Arguments {
		if !g.Written[v] {
			list += "const "
		}
		list += fmt.Sprintf("%s* __restrict__ %s, ", typeNames[v.Type], g.pointer(v))
	}
	return list
}

// evaluate computes values for the lanes from an offset on. They are rounded as
// memory will round them, so that all their readers agree.
func (p *part) evaluate(values []*fusion.Value, first index) {
	for _, v := range values {
		e := p.compute(v.Node, first.plus(p.lane()))
		if v.Type == device.BFloat16 {
			e = p.define("float", "rounded(%v)", e)
		}
		p.computed[v] = e
	}
}

// store comes after all loads, so that an assignment is read by nothing in its own kernel.
func (p *part) store(v *fusion.Value, first index) {
	if !v.Shared {
		return
	}
	e := p.computed[v]
	if v.Variable != nil {
		v = v.Variable
	}
	p.Written[v] = true
	fmt.Fprintf(&p.inside, "    { float x[V]; LANES x[l] = %v; store(%s + %v, x); }\n", e, p.pointer(v), first.expression())
}
