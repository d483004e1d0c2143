package dataset

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

var (
	// classHeader matches a line made only of headings, such as "name" or "id,label".
	classHeader = regexp.MustCompile(`(?i)^[\s,;"]*((class(es)?|labels?|names?|category|categories|id|index|idx)[\s,;"_-]*)+$`)

	nameHeading   = regexp.MustCompile(`(?i)^((class|label|category)[ _-]?name|name|class|label|category)$`)
	numberHeading = regexp.MustCompile(`(?i)^((class|label|category)[ _-]?)?(id|index|idx|number)$`)

	numberThenName = regexp.MustCompile(`^"?(?P<number>\d+)(\.0+)?"?[\s,;:]+(?P<name>.+)$`)
	nameThenNumber = regexp.MustCompile(`^(?P<name>.+?)[\s,;:]+"?(?P<number>\d+)(\.0+)?"?$`)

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
	lines = belowHeader(lines)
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

// belowHeader drops a header and any title above it. Of a table, it keeps the numbers and names.
func belowHeader(lines []line) []line {
	for i, l := range lines[:min(len(lines), maxHeaderLines)] {
		for _, separator := range separators {
			split := splitAt(separator)
			header := split(l.text)
			name, number := slices.IndexFunc(header, nameHeading.MatchString), slices.IndexFunc(header, numberHeading.MatchString)
			if name < 0 || number < 0 {
				continue
			}
			var rows []line
			for _, row := range lines[i+1:] {
				cells := split(row.text)
				if text := cell(cells, number) + "\t" + cell(cells, name); strings.Trim(text, blank) != "" {
					rows = append(rows, line{row.number, text})
				}
			}
			return rows
		}
	}
	if len(lines) > 0 && classHeader.MatchString(lines[0].text) {
		return lines[1:]
	}
	return lines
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
