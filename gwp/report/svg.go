package report

import (
	"fmt"
	"html/template"
	"image/color"
	"math"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// Charts are drawn about as wide as a phone, so that their text keeps its size there.
const chartWidth = 340

func newChart(xLabel, yLabel string) *plot.Plot {
	p := plot.New()
	p.BackgroundColor = nil
	p.X.Label.Text, p.Y.Label.Text = xLabel, yLabel
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Label.TextStyle.Font, axis.Tick.Label.Font = chartFont, chartFont
		axis.Label.TextStyle.Color, axis.Tick.Label.Color = ink, ink
		axis.Color, axis.Tick.Color, axis.Tick.Length, axis.Padding = faint, faint, 4, 0
		axis.Label.Padding, axis.Tick.Marker = 4, plot.TickerFunc(roundTicks)
	}
	return p
}

var chartFont = font.Font{Typeface: "Liberation", Variant: "Sans", Size: 11}

// roundTicks marks three to six multiples of 1, 2 or 5 times a power of ten.
func roundTicks(low, high float64) (ticks []plot.Tick) {
	step := math.Pow(10, math.Floor(math.Log10((high-low)/6)))
	for _, factor := range []float64{2, 2.5, 2} {
		if (high-low)/step >= 6 {
			step *= factor
		}
	}
	for i := int(math.Ceil(low / step)); float64(i)*step <= high; i++ {
		ticks = append(ticks, plot.Tick{Value: float64(i) * step, Label: fmt.Sprintf("%.7g", float64(i)*step)})
	}
	return ticks
}

// inline draws a chart as an element of the page.
func inline(p *plot.Plot, height vg.Length) (template.HTML, error) {
	canvas := vgsvg.New(chartWidth, height)
	p.Draw(draw.Crop(draw.New(canvas), 2, -6, 2, -4))
	var file strings.Builder
	_, err := canvas.WriteTo(&file)
	_, element, _ := strings.Cut(file.String(), "<svg")
	return template.HTML("<svg" + element), err
}

func line(points plotter.XYs, c color.Color, width vg.Length) *plotter.Line {
	return &plotter.Line{XYs: points, LineStyle: draw.LineStyle{Color: c, Width: width}}
}

// dots is a scatter plot in a single path, a sixth the size of one with a circle for each point.
// The page's style rounds the ends of its strokes, which have no length.
type dots struct {
	plotter.XYs
	colour   color.Color
	diameter vg.Length
}

func (d dots) DataRange() (xmin, xmax, ymin, ymax float64) { return plotter.XYRange(d) }

func (d dots) Plot(c draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&c)
	round := func(l vg.Length) vg.Length { return vg.Length(math.Round(10*float64(l)) / 10) }
	var path vg.Path
	for _, point := range d.XYs {
		path.Move(vg.Point{X: round(x(point.X)), Y: round(y(point.Y))})
		path.Close()
	}
	c.SetLineStyle(draw.LineStyle{Color: d.colour, Width: d.diameter})
	c.Stroke(path)
}

// bands shades the background by phase.
type bands []Phase

func (b bands) Plot(c draw.Canvas, p *plot.Plot) {
	x, _ := p.Transforms(&c)
	from := 0
	for i, phase := range b {
		c.SetColor(tint(i))
		c.Fill(vg.Rectangle{Min: vg.Point{X: x(float64(from)), Y: c.Min.Y}, Max: vg.Point{X: x(float64(phase.Until)), Y: c.Max.Y}}.Path())
		from = phase.Until
	}
}
