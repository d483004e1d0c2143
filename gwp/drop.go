package gwp

import "fmt"

// CheckDrop returns an error if a model's top-1 is over so many points below the
// first one's. Without labels it goes by agreement, or else by the outputs' error.
func (e *Evaluation) CheckDrop(points float64) error {
	var models []*Model
	for _, m := range e.Models {
		figures := &Model{Path: m.Path, Agreement: m.Agreement, OutputError: m.OutputError}
		if m.Accuracy != nil {
			figures.Top1 = &m.Top1
		}
		models = append(models, figures)
	}
	return checkDrop(models, points)
}

// CheckDrop is [Evaluation.CheckDrop] for the models that were written.
func (r *Result) CheckDrop(points float64) error { return checkDrop(r.Models, points) }

func checkDrop(models []*Model, points float64) error {
	const rounding = 1e-9 // so that a drop of just the limit passes
	first := models[0]
	for _, m := range models[1:] {
		var drop float64
		var measure string
		switch {
		case m.Top1 != nil && first.Top1 != nil:
			drop, measure = *first.Top1-*m.Top1, "top-1"
		case m.Agreement != nil:
			drop, measure = 100-*m.Agreement, "agreement"
		case m.OutputError != nil:
			drop, measure = *m.OutputError, "the outputs' precision"
		default:
			return fmt.Errorf("--max-drop needs labelled images to compare %s with %s", m.Path, first.Path)
		}
		if !(drop <= points+rounding) {
			return fmt.Errorf("%s loses %.2f points of %s, and --max-drop allows %g", m.Path, drop, measure, points)
		}
	}
	return nil
}
