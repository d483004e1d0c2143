package report

import (
	"html/template"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
)

const chartHeight = 190

func (p page) LossChart() (template.HTML, error) {
	return inline(p.curve("loss", p.Loss), chartHeight)
}

func (p page) AccuracyChart() (template.HTML, error) {
	chart := p.curve("top-1, %", p.Accuracy)
	measured := dots{colour: colour(1), diameter: 7}
	for _, m := range p.modelsWith(func(m Model) bool { return m.Top1 != nil }) {
		measured.XYs = append(measured.XYs, plotter.XY{X: float64(m.Step), Y: *m.Top1})
	}
	chart.Add(measured)
	chart.Y.Min, chart.Y.Max = max(0, 10*math.Floor(chart.Y.Min/10-0.2)), 100
	return inline(chart, chartHeight)
}

// curve draws a value of each step faintly, and over it the means of a few steps.
func (p page) curve(label string, values []float32) *plot.Plot {
	chart := newChart("step", label)
	chart.Add(bands(p.Phases), line(means(values, 500), faint, 0.6), line(means(values, 32), colour(0), 1.6))
	chart.X.Min, chart.X.Max = 0, float64(len(p.Loss))
	return chart
}

// means averages values in at most so many equal runs.
func means(values []float32, runs int) (points plotter.XYs) {
	from := 0
	for run := range slices.Chunk(values, max(1, (len(values)+runs-1)/runs)) {
		sum := 0.0
		for _, value := range run {
			sum += float64(value)
		}
		points = append(points, plotter.XY{X: float64(from) + float64(len(run))/2, Y: sum / float64(len(run))})
		from += len(run)
	}
	return points
}

func (p page) HistogramChart(m Model) (template.HTML, error) {
	var outline plotter.XYs
	top := p.histogramTop()
	for i, share := range append(slices.Clip(m.Histogram), 0) {
		outline = append(outline, plotter.XY{X: Spread * (2*float64(i)/float64(len(m.Histogram)) - 1), Y: min(share, top)})
	}
	chart := newChart("weight, against its filter's root mean square", "% of weights")
	chart.Add(&plotter.Line{XYs: outline, StepStyle: plotter.PostStep, FillColor: colour(0)})
	chart.Y.Min, chart.Y.Max = 0, top
	return inline(chart, chartHeight)
}

// histogramTop is one scale for all phases. It follows the first, as the spike of
// regrown weights near zero would flatten everything else.
func (p page) histogramTop() float64 { return 1.3 * slices.Max(p.WithHistogram()[0].Histogram) }

// ClippedPeak is the height of a histogram that is off the scale, and otherwise 0.
func (p page) ClippedPeak(m Model) float64 {
	if peak := slices.Max(m.Histogram); peak > p.histogramTop() {
		return peak
	}
	return 0
}

func (p page) ByDomain(f *Features) (template.HTML, error) {
	var domains []int
	for i, d := range p.Domains {
		domains = append(domains, slices.Repeat([]int{i}, len(d.Labels))...)
	}
	return scatter(f.Plane, domains)
}

func (p page) ByClass(f *Features) (template.HTML, error) {
	var classes []int
	for _, d := range p.Domains {
		classes = append(classes, d.Labels...)
	}
	return scatter(f.Plane, classes)
}

func scatter(plane [][]float32, groups []int) (template.HTML, error) {
	members := map[int]plotter.XYs{}
	for i, point := range plane {
		members[groups[i]] = append(members[groups[i]], plotter.XY{X: float64(point[0]), Y: float64(point[1])})
	}
	chart, diameter := newChart("", ""), vg.Length(min(7, 130/math.Sqrt(float64(len(plane)))))
	for _, group := range slices.Sorted(maps.Keys(members)) {
		chart.Add(dots{members[group], withAlpha(colour(group), 0xb8), diameter})
	}
	chart.HideAxes()
	return inline(chart, 0.8*chartWidth)
}

func (p page) GridChart() (template.HTML, error) {
	chart := newChart("weights pruned, %", "top-1, %")
	for i, series := range p.Grid {
		var points plotter.XYs
		for k, rate := range series.Rates {
			points = append(points, plotter.XY{X: rate, Y: series.Top1[k]})
		}
		chart.Add(line(points, colour(i), 1.6), dots{points, colour(i), 6})
	}
	return inline(chart, chartHeight)
}
