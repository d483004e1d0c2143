// Package report turns the figures of a run into one HTML page that needs no other file.
//
// Names from the user's files appear only in the HTML, where the template escapes
// them. The charts have no text but numbers and our own words.
package report

import (
	_ "embed" // for the template
	"fmt"
	"html/template"
	"io"
	"slices"

	"al.essio.dev/pkg/shellescape"
	"github.com/dustin/go-humanize"
)

var (
	//go:embed page.html
	layout string
	//go:embed page.css
	style string
)

// Write renders the page.
func Write(w io.Writer, run Run) error {
	t, err := template.New("page").Funcs(template.FuncMap{
		"style":   func() template.CSS { return template.CSS(style) },
		"percent": func(x float64) string { return fmt.Sprintf("%.1f%%", x) },
		"decimal": func(x float64) string { return fmt.Sprintf("%.2f", x) },
		"share":   func(part, whole int) float64 { return 100 * float64(part) / float64(max(1, whole)) },
		"count":   func(n int) string { return humanize.Comma(int64(n)) },
		"bytes":   func(n int64) string { return humanize.Bytes(uint64(n)) },
		"quote":   shellescape.QuoteCommand,
		"colour":  func(i int) string { return hex(colour(i)) },
		"tint":    func(i int) string { return hex(tint(i)) },
	}).Parse(layout)
	if err != nil {
		return err
	}
	return t.Execute(w, page{run})
}

// A page adds to a run what the template asks of it.
type page struct{ Run }

func (p page) modelsWith(has func(Model) bool) []Model {
	return slices.DeleteFunc(slices.Clone(p.Models), func(m Model) bool { return !has(m) })
}

func (p page) WithFeatures() []Model {
	return p.modelsWith(func(m Model) bool { return m.Features != nil })
}

func (p page) WithHistogram() []Model {
	return p.modelsWith(func(m Model) bool { return m.Histogram != nil })
}

func (p page) WithClasses() []Model {
	return p.modelsWith(func(m Model) bool { return m.ClassTop1 != nil })
}

func (p page) HasUnlabelled() bool {
	return slices.ContainsFunc(p.Domains, func(d Domain) bool { return slices.Contains(d.Labels, -1) })
}
