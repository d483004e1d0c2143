package dataset

import (
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// MapTo returns, for each of the set's classes, its index in names.
// Letter case is ignored for a class that has no exact match.
func (s *Set) MapTo(names []string) ([]int, error) {
	if err := s.RequireLabels(); err != nil {
		return nil, err
	}
	exact, folded := map[string][]int{}, map[string][]int{}
	for i, name := range names {
		exact[name] = append(exact[name], i)
		folded[fold(name)] = append(folded[fold(name)], i)
	}

	indices := make([]int, len(s.classes))
	var missing []string
	for i, class := range s.classes {
		matches := exact[class]
		if matches == nil {
			matches = folded[fold(class)]
		}
		switch len(matches) {
		case 0:
			missing = append(missing, class)
		case 1:
			indices[i] = matches[0]
		default:
			return nil, fmt.Errorf("%s: the class %q could be number %d (%q) or %d (%q)",
				s, class, matches[0], names[matches[0]], matches[1], names[matches[1]])
		}
	}
	if missing != nil {
		return nil, fmt.Errorf("%s: no match for %s among the known classes (%s)", s, abridge(missing), abridge(names))
	}
	return indices, nil
}

// Lookalikes returns two classes whose names differ only in case, or else empty names.
func (s *Set) Lookalikes() (one, other string) {
	seen := map[string]string{}
	for _, class := range s.classes {
		if twin, ok := seen[fold(class)]; ok {
			return twin, class
		}
		seen[fold(class)] = class
	}
	return "", ""
}

// fold removes differences of case, and of how accents are stored: macOS splits them from letters.
func fold(name string) string { return cases.Fold().String(norm.NFC.String(name)) }

// abridge quotes the first few names, and counts the rest.
func abridge(names []string) string {
	const shown = 5
	var quoted []string
	for _, name := range names[:min(len(names), shown)] {
		quoted = append(quoted, strconv.Quote(name))
	}
	text := strings.Join(quoted, ", ")
	if len(names) > shown {
		text += fmt.Sprintf(" and %d more", len(names)-shown)
	}
	return text
}
