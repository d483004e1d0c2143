package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/onnx-gwp/onnx-gwp/gwp"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

var inspectCommand = command{
	name: "inspect", arguments: "MODEL", summary: "List a model's layers, and what can be pruned and trained.",
	examples: `
  onnx-gwp inspect model.onnx
  onnx-gwp inspect model.onnx --signal    # do activations and gradients survive the depth?`,
	define: func(f *flags) action {
		var o gwp.InspectOptions
		g := f.group("Flags")
		g.BoolVar(&o.Signal, "signal", false, "run one batch forwards and backwards, and measure the variance at each layer")
		g.StringVar(&o.Data, "data", "", "`images` for --signal (default: generated ones)")
		g.StringVar(&o.Preprocess, "preprocess", "", "`name` of their preprocessing, as for prune")
		sizeFlag(g, &o.Images)
		g.StringArrayVar(&o.Include, "include", nil, "show what prune does with this `glob`")
		g.StringArrayVar(&o.Exclude, "exclude", nil, "likewise for a `glob` to leave dense")
		g.IntVar(&o.Threads, "threads", 0, "threads to compute on (default: all)")
		return func(ctx context.Context, arguments []string) (report, error) {
			o.Model = arguments[0]
			result, err := gwp.Inspect(ctx, o)
			return inspection{result}, err
		}
	},
}

type inspection struct{ *gwp.Inspection }

func (r inspection) print(w io.Writer) {
	r.printSignature(w)
	fmt.Fprintln(w)
	r.printLayers(w)
	for _, reason := range r.Untrainable {
		fmt.Fprintf(w, "Cannot be trained: %s.\n", oneLine(reason))
	}
	if r.Untrainable == nil {
		fmt.Fprintln(w, "Every layer can be trained.")
	}
	if r.SignalOn != "" {
		fmt.Fprintln(w)
		r.printSignal(w)
	}
}

func (r inspection) printSignature(w io.Writer) {
	var rows [][]string
	add := func(title, text string) { rows = append(rows, []string{oneLine(title), oneLine(text)}) }
	for i, t := range slices.Concat(r.Inputs, r.Outputs) {
		title := "input"
		if i >= len(r.Inputs) {
			title = "output"
		}
		add(title, fmt.Sprintf("%s: %s %v", t.Name, t.Type, graph.Shape(t.Dims)))
	}
	add("opset", fmt.Sprint(r.Opset))
	var stored struct {
		Classes          []string
		Images, Settings map[string]any
	}
	_ = json.Unmarshal(r.Stored, &stored) // It is valid, or empty.
	if names := stored.Classes; names != nil {
		add("classes", fmt.Sprintf("%d: %.100s", len(names), strings.Join(names, ", ")))
	}
	if stored.Images != nil {
		add("images", pairs(stored.Images))
	}
	if stored.Settings != nil {
		add("settings", pairs(stored.Settings))
	}
	printTable(w, rows)
}

func pairs(values map[string]any) string {
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if values[key] != nil {
			parts = append(parts, fmt.Sprintf("%s=%v", key, values[key]))
		}
	}
	return strings.Join(parts, " ")
}

func (r inspection) printLayers(w io.Writer) {
	rows := [][]string{{"layer", "kind", "weights", "parameters", "MACs", "zeros", "pruned"}}
	var weights, zeros, pruned int
	for _, l := range r.Layers {
		choice := "no"
		if weights, zeros = weights+l.Weights, zeros+l.Zeros; l.Pruned {
			choice, pruned = "yes", pruned+l.Weights
		}
		rows = append(rows, []string{oneLine(l.Name), l.Kind, graph.Shape(l.Shape).String(),
			humanize.Comma(int64(l.Parameters)), macs(l.MACs), share(l.Zeros, l.Weights), choice})
	}
	printTable(w, append(rows, []string{"whole model", "", "", humanize.Comma(int64(r.Parameters)), macs(r.MACs), share(zeros, weights), share(pruned, weights)}))
	fmt.Fprintln(w)
	if r.CountedAt != nil {
		var shapes []string
		for _, shape := range r.CountedAt {
			shapes = append(shapes, shape.String())
		}
		fmt.Fprintf(w, "MACs are for an input of %s.\n", strings.Join(shapes, " and "))
	}
}

func macs(count int64) string {
	if count == 0 {
		return "-"
	}
	return humanize.Comma(count)
}

func share(part, whole int) string { return percent(new(100 * float64(part) / float64(max(1, whole)))) }

func (r inspection) printSignal(w io.Writer) {
	rows := [][]string{{"variance into", "activations", "gradients", "identical", "dead", "always on"}}
	for _, l := range r.Layers {
		if l.Signal != nil {
			rows = append(rows, []string{oneLine(l.Name), l.Activations.String(), l.Gradients.String(), percent(&l.Identical), percent(l.Dead), percent(l.AlwaysOn)})
		}
	}
	printTable(w, rows)
	fmt.Fprintf(w, "\nMeasured on %s.\n", oneLine(r.SignalOn))
	for _, finding := range r.Findings {
		fmt.Fprintln(w, oneLine(finding.Text))
	}
	if r.Findings == nil {
		fmt.Fprintln(w, "The signal is healthy: it neither vanishes nor explodes, and no layer's units are identical, dead or always on.")
	}
}
