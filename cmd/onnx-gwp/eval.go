package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/onnx-gwp/onnx-gwp/gwp"
	"github.com/onnx-gwp/onnx-gwp/runtime/ort"
)

var evalCommand = command{
	name: "eval", arguments: "MODEL...", summary: "Compare models' accuracy, agreement, latency and size.",
	examples: `
  onnx-gwp eval model.onnx model.pruned.onnx --data photos
  onnx-gwp eval model.onnx model.pruned.onnx --data photos --max-drop 1   # for a pipeline`,
	define: defineEval,
}

func defineEval(f *flags) action {
	var o gwp.EvalOptions
	g := f.group("What to measure")
	g.StringVar(&o.Data, "data", "", "a folder or list of images, or an .npz; without labels the `data` gives agreement alone")
	limit := maxDropFlag(g)
	g.StringVar(&o.Engine, "engine", "", "`name`: ort or native (default: onnxruntime if it is found)")
	providerFlag(g, &o.Provider)
	imageFlags(f, &o.Classes, &o.Images)
	machineFlags(f, &o.Threads, &o.Runtime)

	return func(ctx context.Context, arguments []string) (report, error) {
		if o.Models = arguments; limit.given && len(arguments) < 2 {
			return nil, gwp.UsageError("--max-drop compares with the first model: give at least two")
		}
		evaluation, err := gwp.Evaluate(ctx, o)
		if err != nil {
			return nil, err
		}
		return evalReport{evaluation}, limit.check(evaluation.CheckDrop)
	}
}

func imageFlags(f *flags, classes *string, images *gwp.Images) {
	g := f.group("Images")
	g.StringVar(classes, "classes", "", "`file` that names the model's outputs in order")
	g.StringVar(&images.Preprocess, "preprocess", "", "`name`: imagenet, unit, signed, caffe or raw (default imagenet, or unit for grey)")
	g.Float32SliceVar(&images.Mean, "mean", nil, "`values` to subtract from the channels, after scaling")
	g.Float32SliceVar(&images.Std, "std", nil, "`values` to divide the channels by")
	g.Lookup("mean").DefValue, g.Lookup("std").DefValue = "", ""
	sizeFlag(g, images)
}

func providerFlag(group *pflag.FlagSet, provider *ort.Provider) {
	group.StringVar((*string)(provider), "provider", string(ort.CPU), "`name` of what onnxruntime computes on: cpu or cuda")
}

type dropLimit struct {
	points float64
	given  bool
}

func maxDropFlag(group *pflag.FlagSet) *dropLimit {
	limit := &dropLimit{}
	group.Func("max-drop", "fail if top-1, or without labels agreement, falls by more `points` than this", func(text string) (err error) {
		limit.given = true
		if limit.points, err = strconv.ParseFloat(text, 64); err != nil || !(limit.points >= 0) {
			return errors.New("give percentage points, such as 1 or 0.5")
		}
		return nil
	})
	return limit
}

// check fails a command whose models fall too far, but lets it show by how much.
func (l *dropLimit) check(checkDrop func(points float64) error) error {
	if !l.given {
		return nil
	}
	if err := checkDrop(l.points); err != nil {
		return rejection{err}
	}
	return nil
}

type evalReport struct{ *gwp.Evaluation }

func accuracyCell(pick func(*gwp.Accuracy) (float64, [2]float64)) func(*gwp.Evaluated) string {
	return func(m *gwp.Evaluated) string {
		if m.Accuracy == nil {
			return ""
		}
		value, interval := pick(m.Accuracy)
		return fmt.Sprintf("%.1f%% (%.1f-%.1f)", value, interval[0], interval[1])
	}
}

var evalRows = []struct {
	title string
	cell  func(*gwp.Evaluated) string
}{
	{"", func(m *gwp.Evaluated) string { return oneLine(m.Path) }},
	{"top-1", accuracyCell(func(a *gwp.Accuracy) (float64, [2]float64) { return a.Top1, a.Top1Interval })},
	{"top-5", accuracyCell(func(a *gwp.Accuracy) (float64, [2]float64) { return a.Top5, a.Top5Interval })},
	{"mean per class", accuracyCell(func(a *gwp.Accuracy) (float64, [2]float64) { return a.PerClass, a.PerClassInterval })},
	{"agreement", func(m *gwp.Evaluated) string { return percent(m.Agreement) }},
	{"output error", func(m *gwp.Evaluated) string { return percent(m.OutputError) }},
	{"latency: median", func(m *gwp.Evaluated) string { return fmt.Sprintf("%.2f ms", m.Latency.MedianMillis) }},
	{"99th percentile", func(m *gwp.Evaluated) string { return fmt.Sprintf("%.2f ms", m.Latency.P99Millis) }},
	{"timed", func(m *gwp.Evaluated) string {
		return fmt.Sprintf("%d runs, batch %d", m.Latency.Runs, m.Latency.Batch)
	}},
	{"zeros", func(m *gwp.Evaluated) string { return percent(m.Zeros) }},
	{"on disk", func(m *gwp.Evaluated) string { return humanize.Bytes(uint64(m.Bytes)) }},
	{"gzip", func(m *gwp.Evaluated) string { return humanize.Bytes(uint64(m.GzipBytes)) }},
}

func (r evalReport) print(w io.Writer) {
	var rows [][]string
	for _, row := range evalRows {
		cells := []string{row.title}
		for _, m := range r.Models {
			cells = append(cells, row.cell(m))
		}
		if slices.Max(cells[1:]) != "" {
			rows = append(rows, cells)
		}
	}
	printTable(w, rows)
	fmt.Fprintf(w, "\nInput: %s.\n", oneLine(r.Models[0].Input))
	for _, m := range r.Models {
		if m.Input != r.Models[0].Input {
			fmt.Fprintf(w, "Input of %s: %s.\n", oneLine(m.Path), oneLine(m.Input))
		}
	}
	fmt.Fprintf(w, "Measured by %s on %d examples of %s.\n", r.Engine, r.Examples, oneLine(r.Data))
	if r.Models[0].Accuracy != nil {
		fmt.Fprintln(w, "In brackets are 95% intervals.")
	}
}
