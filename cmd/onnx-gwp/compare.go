package main

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/onnx-gwp/onnx-gwp/gwp"
	"github.com/onnx-gwp/onnx-gwp/gwp/mask"
)

var compareCommand = command{
	name: "compare", arguments: "MODEL", summary: "Train a grid of methods and ways to prune, each beside its control.",
	examples: `
  onnx-gwp compare model.onnx --source amazon --target webcam --eval webcam --method dan,dann --score gwp,magnitude
  parallel onnx-gwp compare model.onnx ... --shard {}/4 ::: 0 1 2 3   # then once more without --shard, for the table`,
	define: defineCompare,
}

const mostSeeds = 1000

func defineCompare(f *flags) action {
	j, grid := &jobFlags{flags: f, Options: gwp.Defaults("")}, gwp.Grid{}
	g := f.group("Data and results")
	g.StringVar(&j.Source, "source", "", "labelled `data` to train on")
	g.StringVar(&j.Target, "target", "", "unlabelled `data` to adapt to")
	g.StringVar(&j.Eval, "eval", "", "labelled `data` to measure on")
	g.StringVarP(&grid.Folder, "output", "o", "", "`folder` that keeps finished runs, which are not made again (default MODEL.compare)")
	g.StringVar(&grid.Report, "report", "", "HTML `file` to write, with accuracy against rate")
	asCSV := g.Bool("csv", false, "print the table as CSV")

	g = f.group("The grid; separate values by commas")
	methods := g.StringSlice("method", nil, "`names`: "+strings.Join(methodNames(), ", "))
	scores := g.StringSlice("score", nil, "`names`: "+scoreNames)
	rates := g.StringSlice("rate", nil, "`shares` of the weights to zero (default 0.5)")
	g.StringSliceVar(&grid.Regrows, "regrow", nil, "`choices`: "+regrowNames)
	seeds := g.Uint64("seeds", 3, "`number` of seeds, from 0 up")
	g.Func("shard", "`I/N` runs part I of N, counted from 0", func(text string) error {
		if _, err := fmt.Sscanf(text+"\n", "%d/%d\n", &grid.Shard, &grid.Shards); err != nil || grid.Shards < 1 {
			return errors.New("give a part such as 0/4")
		}
		return nil
	})
	g = f.group("Every run")
	j.training(g)
	j.layers(g)
	imageFlags(f, &j.Classes, &j.Images)
	deviceFlag(machineFlags(f, &j.Threads, &j.Runtime), &j.Hardware)

	return func(ctx context.Context, arguments []string) (report, error) {
		if *seeds > mostSeeds {
			return nil, gwp.UsageError(fmt.Sprintf("--seeds must be at most %d", mostSeeds))
		}
		for seed := range *seeds {
			grid.Seeds = append(grid.Seeds, seed)
		}
		for _, score := range *scores {
			grid.Scores = append(grid.Scores, mask.Score(score))
		}
		for _, text := range *rates {
			rate, err := parseShare(text)
			if grid.Rates = append(grid.Rates, rate); err != nil {
				return nil, gwp.UsageError(fmt.Sprintf("--rate cannot be %q: %v", text, err))
			}
		}
		if len(*methods) == 0 {
			*methods = []string{""}
		}
		for _, name := range *methods {
			o, err := j.options(arguments[0], name)
			if grid.Methods = append(grid.Methods, o); err != nil {
				return nil, err
			}
		}
		grid.Command = commandLine()
		comparison, err := gwp.Compare(ctx, grid)
		return comparisonReport{comparison, *asCSV}, err
	}
}

type comparisonReport struct {
	*gwp.Comparison
	asCSV bool
}

func (r comparisonReport) print(w io.Writer) {
	if !r.asCSV {
		printTable(w, r.Table())
		fmt.Fprintf(w, "\n%s\nThe runs are kept in %s.\n", gwp.Intervals, oneLine(r.Folder))
		return
	}
	// Every cell is a number or one of our own words, so none can be a formula.
	records := [][]string{strings.Fields("method score rate regrow model runs diverged top1 top1_margin gain gain_margin per_class per_class_margin")}
	for _, row := range r.Rows {
		record := []string{row.Method, string(row.Score), fmt.Sprint(row.Rate), row.Regrow, row.Model, fmt.Sprint(row.Runs), fmt.Sprint(row.Diverged)}
		for _, e := range []*gwp.Estimate{row.Top1, row.Gain, row.PerClass} {
			mean, margin := "", ""
			if e != nil {
				if mean = fmt.Sprintf("%.3f", e.Mean); e.Margin != nil {
					margin = fmt.Sprintf("%.3f", *e.Margin)
				}
			}
			record = append(record, mean, margin)
		}
		records = append(records, record)
	}
	_ = csv.NewWriter(w).WriteAll(records)
}
