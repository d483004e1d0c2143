package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/onnx-gwp/onnx-gwp/finetune/initializer"
	"github.com/onnx-gwp/onnx-gwp/gwp"
)

var initCommand = command{
	name: "init", arguments: "MODEL", summary: "Draw a model's weights afresh, to train it from scratch.",
	examples: `
  onnx-gwp init model.onnx -o fresh.onnx                              # He before a ReLU, else Xavier
  onnx-gwp init model.onnx -o fresh.onnx --scheme he-normal:out       # by the fan-out
  onnx-gwp init model.onnx -o fresh.onnx --scheme xavier-uniform:1    # with a gain of 1 everywhere
  onnx-gwp init model.onnx -o fresh.onnx --scheme normal:0.02         # or normal:MEAN,STD, uniform:LOW,HIGH, constant:VALUE`,
	define: func(f *flags) action {
		var o gwp.InitOptions
		g := f.group("Flags")
		g.StringVarP(&o.Output, "output", "o", "", "`file` to write")
		g.StringVar(&o.Scheme, "scheme", "auto", "`name`: "+strings.Join(initializer.Names, ", "))
		g.StringArrayVar(&o.Include, "include", nil, "draw just the layers that match this `glob`; may be repeated")
		g.StringArrayVar(&o.Exclude, "exclude", nil, "keep the layers that match this `glob`; may be repeated")
		g.Uint64Var(&o.Seed, "seed", 0, "seed of the weights")
		return func(ctx context.Context, arguments []string) (report, error) {
			o.Model = arguments[0]
			result, err := gwp.Init(ctx, o)
			return initReport{result}, err
		}
	},
}

type initReport struct{ *gwp.Initialisation }

func (r initReport) print(w io.Writer) {
	rows := [][]string{{"layer", "fan-in", "fan-out", "activation", "weights"}}
	for _, l := range r.Layers {
		rows = append(rows, []string{oneLine(l.Name), fmt.Sprint(l.FanIn), fmt.Sprint(l.FanOut), cmp.Or(l.Activation, "none"), spell(l.Distribution)})
	}
	printTable(w, rows)
	fmt.Fprintf(w, "\nWrote %s. Biases and normalisation vectors reset: %d.\n", oneLine(r.Path), r.Reset)
	if r.Kept != nil {
		fmt.Fprintf(w, "These are no layers, and keep their learnt values: %s.\n", oneLine(strings.Join(r.Kept, ", ")))
	}
}

func spell(d initializer.Distribution) string {
	switch reach := d.Std * math.Sqrt(3); {
	case d.Std == 0:
		return fmt.Sprintf("all %g", d.Mean)
	case d.Uniform:
		return fmt.Sprintf("uniform, %.3g ± %.3g", d.Mean, reach)
	}
	return fmt.Sprintf("normal, mean %.3g, std %.3g", d.Mean, d.Std)
}
