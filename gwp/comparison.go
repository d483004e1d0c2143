package gwp

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/onnx-gwp/onnx-gwp/gwp/report"
)

// Intervals explains the figures of a [Comparison].
const Intervals = "Means at the last step, with 95% intervals over seeds. A gain is over the control of the same seed."

// A Comparison is the result of [Compare].
type Comparison struct {
	Rows   []Row  `json:"rows"`
	Folder string `json:"folder"`
	// Missing counts the runs that other shards have yet to finish.
	Missing int `json:"missing"`
}

// A Row sums up one model of one variant over the seeds.
type Row struct {
	Method string `json:"method"`
	Variant
	// Model is sparse or redense, or dense for the control.
	Model string `json:"model"`
	// Runs counts the seeds that gave this model, and Diverged those that did not get so far.
	Runs     int `json:"runs"`
	Diverged int `json:"diverged"`
	// These are in percent, and nil without any run to go by.
	Top1     *Estimate `json:"top1,omitempty"`
	PerClass *Estimate `json:"mean_per_class,omitempty"`
	Gain     *Estimate `json:"gain,omitempty"`
}

// An Estimate is a mean, and from two samples on the half-width of its 95% interval.
type Estimate struct {
	Mean   float64  `json:"mean"`
	Margin *float64 `json:"margin,omitempty"`
}

func estimate(samples []float64) *Estimate {
	if len(samples) == 0 {
		return nil
	}
	e, n := &Estimate{Mean: stat.Mean(samples, nil)}, float64(len(samples))
	if n > 1 {
		e.Margin = new(distuv.StudentsT{Sigma: stat.StdDev(samples, nil)/math.Sqrt(n) + math.SmallestNonzeroFloat32, Nu: n - 1}.Quantile(0.975))
	}
	return e
}

func (e *Estimate) format(verb string) string {
	switch {
	case e == nil:
		return ""
	case e.Margin == nil:
		return fmt.Sprintf(verb, e.Mean)
	}
	return fmt.Sprintf(verb+" ± %.1f", e.Mean, *e.Margin)
}

func (v Variant) models() []string {
	switch {
	case v.Rate == 0:
		return []string{"dense"}
	case v.Regrow == "none":
		return []string{"sparse"}
	}
	return []string{"sparse", "redense"}
}

func (c *Comparison) add(t *trunk, seeds []uint64) error {
	controls := map[uint64]float64{}
	for _, v := range t.variants {
		outcomes := map[uint64]*outcome{}
		for _, seed := range seeds {
			o, err := t.run(v, seed).load()
			if outcomes[seed] = o; err != nil {
				return err
			} else if o == nil {
				c.Missing++
			}
		}
		for _, model := range v.models() {
			row := Row{Method: t.identity["--method"], Variant: v, Model: model}
			var top1, perClass, gains []float64
			for _, seed := range seeds {
				if outcomes[seed] == nil {
					continue
				}
				a, reached := outcomes[seed].Accuracies[model]
				if !reached {
					row.Diverged++
					continue
				}
				top1, perClass = append(top1, a.Top1), append(perClass, a.PerClass)
				if v.Rate == 0 {
					controls[seed] = a.Top1
				} else if control, ok := controls[seed]; ok {
					gains = append(gains, a.Top1-control)
				}
			}
			row.Runs, row.Top1, row.PerClass, row.Gain = len(top1), estimate(top1), estimate(perClass), estimate(gains)
			c.Rows = append(c.Rows, row)
		}
	}
	return nil
}

// Table is the rows as text, after a row of titles.
func (c *Comparison) Table() [][]string {
	table := [][]string{{"method", "score", "rate", "regrow", "model", "top-1", "gain", "per class", "runs"}}
	for _, r := range c.Rows {
		runs := fmt.Sprint(r.Runs)
		if r.Diverged > 0 {
			runs += fmt.Sprintf(", and %d diverged", r.Diverged)
		}
		table = append(table, []string{
			r.Method, string(r.Score), fmt.Sprint(r.Rate), r.Regrow, r.Model,
			r.Top1.format("%.1f"), r.Gain.format("%+.1f"), r.PerClass.format("%.1f"), runs,
		})
	}
	return table
}

func (r Row) label() string {
	return strings.Join([]string{r.Method, string(r.Score), "regrow " + r.Regrow, r.Model}, ", ")
}

// series start from their control.
func (c *Comparison) series() (all []report.Series) {
	byRate := slices.SortedStableFunc(slices.Values(c.Rows), func(a, b Row) int { return cmp.Compare(a.Rate, b.Rate) })
	controls := map[string]report.Series{}
	for _, r := range byRate {
		if r.Top1 == nil {
			continue
		} else if r.Rate == 0 {
			controls[r.Method] = report.Series{Rates: []float64{0}, Top1: []float64{r.Top1.Mean}}
			continue
		}
		i := slices.IndexFunc(all, func(s report.Series) bool { return s.Name == r.label() })
		if i < 0 {
			i, all = len(all), append(all, controls[r.Method])
		}
		all[i] = report.Series{Name: r.label(), Rates: append(slices.Clip(all[i].Rates), 100*r.Rate), Top1: append(slices.Clip(all[i].Top1), r.Top1.Mean)}
	}
	return all
}

func (c *Comparison) verdict() string {
	var pruned, better, worse int
	for _, r := range c.Rows {
		if r.Gain == nil || r.Gain.Margin == nil {
			continue
		}
		if pruned++; r.Gain.Mean > *r.Gain.Margin {
			better++
		} else if -r.Gain.Mean > *r.Gain.Margin {
			worse++
		}
	}
	if pruned == 0 {
		return "It takes two seeds to tell a gain from chance."
	}
	return fmt.Sprintf("Of %d ways to prune, %d beat their control and %d fall short of it. The rest are within their intervals.", pruned, better, worse)
}
