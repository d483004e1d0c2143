package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"github.com/onnx-gwp/onnx-gwp/gwp"
)

type summary struct{ *gwp.Result }

var columns = []struct {
	title string
	cell  func(m *gwp.Model) string
}{
	{"", func(m *gwp.Model) string { return m.Name }},
	{"top-1", func(m *gwp.Model) string { return percent(m.Top1) }},
	{"agreement", func(m *gwp.Model) string { return percent(m.Agreement) }},
	{"output error", func(m *gwp.Model) string { return percent(m.OutputError) }},
	{"zeros: pruned layers", func(m *gwp.Model) string { return percent(&m.PrunedZeros) }},
	{"all", func(m *gwp.Model) string { return percent(&m.Zeros) }},
	{"on disk", func(m *gwp.Model) string { return humanize.Bytes(uint64(m.Bytes)) }},
	{"gzip", func(m *gwp.Model) string { return humanize.Bytes(uint64(m.GzipBytes)) }},
	{"file", func(m *gwp.Model) string { return oneLine(m.Path) }},
}

func percent(value *float64) string {
	if value == nil {
		return ""
	}
	return fmt.Sprintf("%.1f%%", *value)
}

func (s summary) print(w io.Writer) {
	for _, warning := range s.Warnings {
		fmt.Fprintf(w, "Warning: %s\n\n", warning)
	}
	rows := make([][]string, 1+len(s.Models))
	for _, column := range columns {
		if slices.ContainsFunc(s.Models, func(m *gwp.Model) bool { return column.cell(m) != "" }) {
			rows[0] = append(rows[0], column.title)
			for i, m := range s.Models {
				rows[1+i] = append(rows[1+i], column.cell(m))
			}
		}
	}
	printTable(w, rows)
	fmt.Fprintln(w)
	var perClass []string
	for _, m := range s.Models {
		if m.PerClass != nil {
			perClass = append(perClass, m.Name+" "+percent(m.PerClass))
		}
	}
	if perClass != nil {
		fmt.Fprintf(w, "Mean accuracy per class: %s.\n", strings.Join(perClass, ", "))
	}
	if s.Input != "" {
		fmt.Fprintf(w, "Input: %s.\n", oneLine(s.Input))
	}
	if s.MeasuredOn != "" {
		fmt.Fprintf(w, "Measured by %s on %s.\n", s.Engine, oneLine(s.MeasuredOn))
	}
	if s.Verified {
		fmt.Fprintln(w, "onnxruntime and the native engine agree on every file written.")
	} else {
		fmt.Fprintln(w, "The outputs were not compared with onnxruntime's.")
	}
}

func printTable(w io.Writer, rows [][]string) {
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	table.Flush()
}
