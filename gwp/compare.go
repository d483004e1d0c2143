package gwp

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/onnx-gwp/onnx-gwp/gwp/mask"
	"github.com/onnx-gwp/onnx-gwp/gwp/report"
	"github.com/onnx-gwp/onnx-gwp/internal/atomicfile"
	"github.com/onnx-gwp/onnx-gwp/progress"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// A Grid is the training runs that [Compare] makes: each combination of its lists,
// and for each method and seed the control, which trains as long without pruning.
type Grid struct {
	// Methods has the options for each method. Their Score, Rate and Regrow stand in for lists that are empty.
	Methods []Options
	Scores  []mask.Score
	Rates   []float64
	Regrows []string
	Seeds   []uint64

	// Folder keeps a small file for each finished run. It is MODEL.compare if empty.
	Folder string
	// Shard, from 0, is the part of the grid to run, if Shards is above 1.
	Shard, Shards int
	// Report is an HTML file to write, if any, and Command what it shows as the way to repeat the grid.
	Report  string
	Command []string
}

// A Variant is what differs between runs that share a dense phase. The control's is empty.
type Variant struct {
	Score  mask.Score `json:"score,omitempty"`
	Rate   float64    `json:"rate"`
	Regrow string     `json:"regrow,omitempty"`
}

// Compare makes the runs of a grid that its folder lacks, and sums up all that are there.
// It writes no models: [Prune] with the same options gives the same ones.
func Compare(ctx context.Context, g Grid) (_ *Comparison, err error) {
	defer graph.Catch(&err)
	if err := g.settle(); err != nil {
		return nil, err
	}
	plans, err := g.planAsBegun(ctx)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(g.Folder, 0o755); err != nil {
		return nil, err
	}
	// Seeds come first, so that a grid that is cut short has some of every method.
	for number := g.Shard; number < len(g.Seeds)*len(plans); number += g.Shards {
		if err := plans[number%len(plans)].grow(ctx, g.Seeds[number/len(plans)]); err != nil {
			return nil, err
		}
	}

	c := &Comparison{Folder: g.Folder}
	for _, plan := range plans {
		if err := c.add(plan, g.Seeds); err != nil {
			return nil, err
		}
	}
	if c.Missing > 0 {
		progress.Note(ctx, "%d runs of other shards are not in %s yet.", c.Missing, g.Folder)
	}
	return c, g.writeReport(c)
}

// plan finds all mistakes before any training.
func (g *Grid) plan(ctx context.Context, settled func(Options) Options) (plans []*trunk, _ error) {
	for _, o := range g.Methods {
		t, err := newTrunk(ctx, settled(o), g.variants(o), g.Folder)
		if err != nil {
			return nil, err
		}
		plans = append(plans, t)
	}
	return plans, nil
}

func (g *Grid) settle() error {
	g.Shards, g.Seeds = max(1, g.Shards), distinct(g.Seeds)
	switch {
	case len(g.Methods) == 0 || len(g.Seeds) == 0:
		return usage("a comparison needs a method and a seed")
	case g.Methods[0].Source == "" || g.Methods[0].Eval == "":
		return usage("a comparison needs labelled images to train on, with --source, and to measure on, with --eval")
	case g.Shard < 0 || g.Shard >= g.Shards:
		return usage("--shard counts from 0/%d to %d/%[1]d", g.Shards, g.Shards-1)
	case g.Report != "" && !strings.HasPrefix(strings.ToLower(filepath.Ext(g.Report)), ".htm"):
		return usage("--report must name an .html file")
	}
	if _, err := os.Stat(filepath.Dir(g.Report)); err != nil {
		return fmt.Errorf("cannot write %s: %w", g.Report, withoutPath(err))
	}
	model := g.Methods[0].Model
	g.Folder = cmp.Or(g.Folder, strings.TrimSuffix(model, filepath.Ext(model))+".compare")
	return nil
}

func distinct[T comparable](values []T) (kept []T) {
	for _, v := range values {
		if !slices.Contains(kept, v) {
			kept = append(kept, v)
		}
	}
	return kept
}

func orOnly[T any](values []T, otherwise T) []T {
	if len(values) == 0 {
		return []T{otherwise}
	}
	return values
}

// variants starts with the control.
func (g *Grid) variants(o Options) []Variant {
	variants := []Variant{{}}
	for _, score := range orOnly(g.Scores, o.Score) {
		for _, regrow := range orOnly(g.Regrows, o.Regrow) {
			for _, rate := range orOnly(g.Rates, o.Rate) {
				if rate != 0 {
					variants = append(variants, Variant{score, rate, regrow})
				}
			}
		}
	}
	return distinct(variants)
}

func (g *Grid) writeReport(c *Comparison) error {
	if g.Report == "" {
		return nil
	}
	page := report.Run{Title: filepath.Base(g.Methods[0].Model), Verdict: c.verdict(), Grid: c.series(), Table: c.Table(), Command: g.Command}
	page.Notes = []string{Intervals}
	return atomicfile.Write(g.Report, func(w io.Writer) error { return report.Write(w, page) })
}
