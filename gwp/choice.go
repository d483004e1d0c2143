package gwp

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Choice returns a [UsageError] that lists the allowed values, unless value is one of them.
func Choice[S ~string](name string, value S, allowed ...S) error {
	if slices.Contains(allowed, value) {
		return nil
	}
	var names []string
	for _, a := range allowed {
		if a != "" {
			names = append(names, string(a))
		}
	}
	advice := "use " + strings.Join(names[:len(names)-1], ", ") + " or " + names[len(names)-1]
	if meant := Likeliest(string(value), names); meant != "" {
		advice += "; did you mean " + meant + "?"
	}
	return usage("%s cannot be %q: %s", name, value, advice)
}

// Likeliest returns the name that a word most likely misspells, shortens or spells
// out, or "" if it is like none of them.
func Likeliest(word string, names []string) (meant string) {
	word = strings.ToLower(word)
	least := 0
	for _, name := range names {
		edits := levenshtein.ComputeDistance(word, name)
		// Two swapped letters count as two edits.
		isTypo := edits <= 1 || edits == 2 && len(word) > 3
		isPart := min(len(word), len(name)) > 2 && (strings.HasPrefix(name, word) || strings.HasPrefix(word, name))
		if (isTypo || isPart) && (meant == "" || edits < least) {
			meant, least = name, edits
		}
	}
	return meant
}
