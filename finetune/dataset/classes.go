package dataset

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

var (
	// classHeader matches a line made only of headings, such as "name" or "id,label".
	classHeader = regexp.MustCompile(`(?i)^[\s,;"]*((class(es)?|labels?|names?|category|categories|id|index|idx)[\s,;"_-]*)+$`)

	numberThenName = regexp.MustCompile(`^"?(?P<number>\d+)"?[\s,;:]+(?P<name>.+)$`)
	nameThenNumber = regexp.MustCompile(`^(?P<name>.+?)[\s,;:]+"?(?P<number>\d+)"?$`)

	// synset matches a line of ImageNet's class list. Its folders are named by the identifier.
	synset = regexp.MustCompile(`^(n\d{8})[\s,;].*`)
)

// ReadClasses reads the names of a model's outputs, in order: one on each line, with or without
// its number, or all on one line.
func ReadClasses(path string) ([]string, error) {
	lines, err := readLines(path)
	if err != nil {
		return nil, err
	}
	if len(lines) > 0 && classHeader.MatchString(lines[0].text) {
		lines = lines[1:]
	}
	if len(lines) == 0 {
		return nil, fmt.Errorf("%s: no class names in this file", path)
	}
	names := make([]string, len(lines))
	for i, l := range lines {
		if !utf8.ValidString(l.text) {
			return nil, fmt.Errorf("%s: line %d is not UTF-8: save the file in that encoding", path, l.number)
		}
		names[i] = strings.Trim(l.text, " \t,;")
	}
	if strings.IndexAny(names[0], "[{") == 0 {
		return nil, fmt.Errorf("%s: JSON is not read: write one class name on each line", path)
	}

	if len(names) == 1 {
		return namesOnOneLine(names[0]), nil
	}
	for _, pattern := range []*regexp.Regexp{numberThenName, nameThenNumber} {
		if ordered, ok := orderByNumber(names, pattern); ok {
			names = ordered
			break
		}
	}
	for i, name := range names {
		names[i] = synset.ReplaceAllString(unquote(name), "$1")
	}
	return names, nil
}

func namesOnOneLine(text string) []string {
	for _, separator := range separators {
		if strings.ContainsRune(text, separator) {
			return splitAt(separator)(text)
		}
	}
	return splitAt(' ')(text)
}

// orderByNumber succeeds if every line has a number, and they count from 0 or 1 without a gap.
// Otherwise the numbers are part of the names.
func orderByNumber(lines []string, pattern *regexp.Regexp) ([]string, bool) {
	byNumber := map[int]string{}
	for _, text := range lines {
		match := pattern.FindStringSubmatch(text)
		if match == nil {
			return nil, false
		}
		number, err := strconv.Atoi(match[pattern.SubexpIndex("number")])
		if err != nil {
			return nil, false
		}
		byNumber[number] = match[pattern.SubexpIndex("name")]
	}
	first := 1
	if byNumber[0] != "" {
		first = 0
	}
	names := make([]string, len(lines))
	for i := range names {
		names[i] = byNumber[first+i]
	}
	// In "grade 1", "grade 2" it is the number that tells the classes apart.
	distinct := len(slices.Compact(slices.Clone(names))) > 1
	return names, distinct && !slices.Contains(names, "")
}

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
