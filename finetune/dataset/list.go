package dataset

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	labelHeading = regexp.MustCompile(`(?i)^(label|class|category|target)s?([ _-]?(name|id|index|idx))?$`)
	indexHeading = regexp.MustCompile(`(?i)^(|#|id|index|idx)$`)
	// fraction matches a number as spreadsheets, pandas and NumPy write a float.
	fraction = regexp.MustCompile(`(?i)^\d+(\.\d+|(\.\d+)?e\+\d+)$`)
	// gap matches what they write where a value is missing. "NA", "None" and "nan" may be names.
	gap = regexp.MustCompile(`^(NaN|NULL|<NA>|#N/A|#[A-Z/0]+[!?])?$`)
)

// A layout says how the lines of a list name their images. Paths may hold any separator, so it is
// found by trial: the right one is that under which a line names a file that exists.
type layout struct {
	split      splitter
	pathColumn int
	base       string // the folder that relative paths start from
}

func openList(path string) (*Set, error) {
	lines, err := readLines(path)
	if err != nil {
		return nil, err
	}
	set, err := parseList(path, lines)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return set, nil
}

func parseList(path string, lines []line) (*Set, error) {
	// TLlib keeps its lists in a subfolder of the data set, and others start from the working folder.
	dir := filepath.Dir(path)
	form, first, err := findLayout(lines, []string{dir, filepath.Join(dir, ".."), "."})
	if err != nil {
		return nil, err
	}
	var header []string
	if first > 0 {
		header = form.split(lines[first-1].text)
	}
	lines = lines[first:]
	rows := make([][]string, len(lines))
	for i, l := range lines {
		rows[i] = form.split(l.text)
	}

	labelColumn, noLabels := findLabels(header, rows, form.pathColumn)
	entries := make([]entry, len(rows))
	for i, row := range rows {
		name, exists := form.locate(row)
		if !exists {
			return nil, fmt.Errorf("line %d: there is no file %q", lines[i].number, name)
		}
		entries[i] = entry{file{hostFS{}, name}, className(cell(row, labelColumn))}
		if gap.MatchString(entries[i].class) && noLabels == nil {
			noLabels = fmt.Errorf("line %d has none", lines[i].number)
		}
	}
	if noLabels != nil {
		return unlabelledSet(path, entries, noLabels), nil
	}
	return labelledSet(path, entries), nil
}

// className reads 3.0 and 3e+00 as 3.
func className(label string) string {
	if value, err := strconv.ParseFloat(label, 64); err == nil && fraction.MatchString(label) && value == math.Trunc(value) {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return label
}

// findLayout also returns the index of the first line that names an image, after any header.
func findLayout(lines []line, bases []string) (form layout, first int, err error) {
	for i, l := range lines[:min(len(lines), maxHeaderLines+1)] {
		var missing string
		for _, split := range splittersFor(l.text) {
			row := split(l.text)
			for column := range row {
				for _, base := range bases {
					form = layout{split, column, base}
					if name, exists := form.locate(row); exists && isImage(name) {
						return form, i, nil
					}
				}
				if hasImageExtension(row[column]) && (missing == "" || len(row[column]) < len(missing)) {
					missing = row[column]
				}
			}
		}
		if missing != "" {
			return layout{}, 0, fmt.Errorf("line %d: there is no file %q beside the list, one folder up or in the working folder",
				l.number, missing)
		}
	}
	return layout{}, 0, errors.New("not a list of images: each line should hold the path of an image, then its label if it has one")
}

func splittersFor(text string) []splitter {
	var splitters []splitter
	for _, separator := range separators {
		if strings.ContainsRune(text, separator) {
			splitters = append(splitters, splitAt(separator))
		}
	}
	return append(splitters, splitAfterPath)
}

func isImage(name string) bool {
	return hasImageExtension(name) || file{hostFS{}, name}.hasImageHeader()
}

func (l layout) locate(row []string) (name string, exists bool) {
	name = strings.ReplaceAll(cell(row, l.pathColumn), `\`, "/")
	if !filepath.IsAbs(name) {
		name = filepath.Join(l.base, name)
	}
	info, err := os.Stat(name)
	return name, err == nil && info.Mode().IsRegular()
}

// findLabels returns the column of labels, or -1 and the reason why there is none.
func findLabels(header []string, rows [][]string, pathColumn int) (int, error) {
	if column := slices.IndexFunc(header, labelHeading.MatchString); column >= 0 && column != pathColumn {
		return column, nil
	}
	candidates := map[int]bool{}
	for _, row := range rows {
		for column, text := range row {
			isIndex := len(header) == len(row) && indexHeading.MatchString(header[column])
			if text != "" && column != pathColumn && !isIndex {
				candidates[column] = true
			}
		}
	}
	if len(candidates) > 1 {
		return -1, errors.New(`several columns could hold them: add a header that calls one "label"`)
	}
	for column := range candidates {
		return column, nil
	}
	return -1, errors.New("its lines hold paths alone")
}
