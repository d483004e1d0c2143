package report_test

import (
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/onnx-gwp/onnx-gwp/gwp/report"
)

// hostile would load an image, end any element that it lies in, and widen the page.
var hostile = `</title></svg></pre>"'><img src=loaded.png><script>document.title=1</script>&amp;` + strings.Repeat("W", 60)

// full has every part, and the hostile name wherever a user's text can go.
func full() report.Run {
	random := rand.New(rand.NewPCG(0, 0))
	run := report.Run{
		Title: hostile, Verdict: "All is well.", Warnings: []string{hostile}, Notes: []string{hostile},
		Phases:  []report.Phase{{Name: "dense", Until: 50}, {Name: "sparse", Until: 75}, {Name: "dense again", Until: 100}},
		Layers:  []report.Layer{{Name: hostile, Weights: 8, Zeros: 3, Pruned: true}, {Name: "head", Weights: 1e6}},
		Classes: []report.Class{{Name: hostile, Images: 5}, {Name: "猫", Images: 5}},
		Domains: []report.Domain{
			{Name: "source", Path: hostile, Labels: slices.Repeat([]int{0, 1}, 25), Total: 5000},
			{Name: "target", Path: "webcam", Labels: slices.Repeat([]int{-1}, 50), Total: 50},
		},
		PointClasses: []string{hostile, "猫"},
		Grid:         []report.Series{{Name: hostile, Rates: []float64{0, 50, 90}, Top1: []float64{80, 82, 60}}},
		Command:      []string{"onnx-gwp", "prune", "my model.onnx", hostile},
	}
	for step := range 100 {
		run.Loss, run.Accuracy = append(run.Loss, 1/float32(1+step)), append(run.Accuracy, float32(step))
	}
	for i, name := range []string{"start", "sparse", "redense"} {
		m := report.Model{Name: name, Path: hostile, Step: 50 * i, Top1: new(70.0), ClassTop1: []float64{100, 40}, Features: &report.Features{ADistance: new(1.5)}}
		for k := range 100 {
			m.Histogram = append(m.Histogram, math.Sin(float64(k)/32))
			m.Features.Plane = append(m.Features.Plane, []float32{random.Float32(), random.Float32()})
		}
		run.Models = append(run.Models, m)
	}
	return run
}

func render(t *testing.T, run report.Run) string {
	t.Helper()
	var page strings.Builder
	if err := report.Write(&page, run); err != nil {
		t.Fatal(err)
	}
	return page.String()
}

func TestPartsWithNoDataAreLeftOut(t *testing.T) {
	flat := report.Run{Loss: []float32{0}, Accuracy: []float32{100}, Models: []report.Model{{Histogram: []float64{0, 0}}}}
	for want, run := range map[string]report.Run{
		"verdict grid training features weights layers classes command": full(),
		"verdict training weights":                                      flat,
		"verdict":                                                       {Models: []report.Model{{Name: "start"}}},
	} {
		page := render(t, run)
		var parts []string
		for _, match := range regexp.MustCompile(` id="(\w+)"`).FindAllStringSubmatch(page, -1) {
			parts = append(parts, match[1])
		}
		if got := strings.Join(parts, " "); got != want {
			t.Errorf("the page has %q, want %q", got, want)
		}
		if broken := regexp.MustCompile(`NaN|Inf\b|ZgotmplZ|%!`).FindString(page); broken != "" {
			t.Errorf("the page with %q has a %s", want, broken)
		}
	}
}

func TestThePageSaysWhatWasSampled(t *testing.T) {
	page := render(t, full())
	for _, want := range []string{"a sample of 50 from the 5,000 images", "all 50 images of webcam", "A-distance 1.50", "37.5%", "prune &#39;my model.onnx&#39;"} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
}
