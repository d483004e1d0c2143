package gwp

import "fmt"

// Beyond these, in percent, a model is called poor.
const (
	poorDrop        = 5
	poorAgreement   = 80
	poorOutputError = 25
)

// Answers that are this many times less varied than at the start have collapsed.
const collapse = 3.5

// judge warns of a model that was pruned harder than it can bear.
func (j *job) judge() {
	advice := "give a few hundred real inputs with --target, train with --source, or lower --rate"
	switch {
	case j.source != nil:
		advice = "try more --steps, a lower --lr or a lower --rate"
	case j.Repair == "none":
		advice = "leave out --repair none, or lower --rate"
	case j.Target != "":
		advice = "train with --source, or lower --rate"
	}
	start := j.result.Models[0]
	for _, m := range j.result.Models[1:] {
		var harm string
		switch {
		case m.Variety != nil && *m.Variety < *start.Variety/collapse:
			harm = fmt.Sprintf("has collapsed from about %.0f classes of the target onto %.0f", *start.Variety, *m.Variety)
		case m.Top1 != nil && *m.Top1 < *start.Top1-poorDrop:
			harm = fmt.Sprintf("lost %.1f points of accuracy", *start.Top1-*m.Top1)
		case m.Top1 == nil && m.Agreement != nil && *m.Agreement < poorAgreement:
			harm = fmt.Sprintf("gives the original's answer on only %.0f%% of the inputs", *m.Agreement)
		case m.OutputError != nil && *m.OutputError > poorOutputError:
			harm = fmt.Sprintf("has outputs %.0f%% off the original's", *m.OutputError)
		default:
			continue
		}
		j.result.Warnings = append(j.result.Warnings, fmt.Sprintf("The %s model %s: %s.", m.Name, harm, advice))
	}
}
