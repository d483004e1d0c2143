package dataset

import (
	"encoding/csv"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxTextBytes   = 1 << 29 // A list of ImageNet's training images takes about a tenth of this.
	maxHeaderLines = 10      // Titles count too.
)

// A line is a line of a list or class file. It keeps its outer tabs, which may mark empty cells.
type line struct {
	number int
	text   string
}

var lineEndings = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// readLines returns the lines that hold something other than separators or a # comment.
func readLines(path string) ([]line, error) {
	content, err := os.Open(path)
	if err != nil {
		return nil, fileError(path, err)
	}
	defer content.Close()
	data, err := io.ReadAll(transform.NewReader(io.LimitReader(content, maxTextBytes+1), unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, fileError(path, err)
	}
	if len(data) > maxTextBytes {
		return nil, fmt.Errorf("%s: over the limit of %d MiB for a text file", path, maxTextBytes>>20)
	}
	if strings.ContainsRune(string(data), 0) {
		return nil, fmt.Errorf("%s: not a text file in UTF-8", path)
	}

	var lines []line
	for i, text := range strings.Split(lineEndings.Replace(string(data)), "\n") {
		if strings.Trim(text, blank) != "" && !strings.HasPrefix(text, "# ") {
			lines = append(lines, line{i + 1, strings.Trim(text, " ")})
		}
	}
	return lines, nil
}

// separators may part the cells of a line. Those least likely to be inside a cell come first.
const separators = "\t;,"

// A line that holds only these characters is blank.
const blank = separators + ` "`

// A splitter cuts a line into cells.
type splitter func(text string) []string

func splitAt(separator rune) splitter {
	return func(text string) []string {
		reader := csv.NewReader(strings.NewReader(text))
		reader.Comma, reader.LazyQuotes = separator, true
		// This would also swallow the tab after an empty cell.
		reader.TrimLeadingSpace = separator != '\t'
		cells, _ := reader.Read() // With lazy quotes, every line is valid.
		for i, cell := range cells {
			cells[i] = strings.TrimSpace(cell)
		}
		return cells
	}
}

// splitAfterPath suits "path label" and a path alone. The path may hold spaces of its own.
func splitAfterPath(text string) []string {
	text = strings.TrimSpace(text)
	space := strings.LastIndexAny(text, " \t")
	if space < 0 || hasImageExtension(unquote(text)) {
		return []string{unquote(text)}
	}
	return []string{unquote(text[:space]), unquote(text[space:])}
}

func unquote(text string) string { return strings.Trim(strings.TrimSpace(text), `"`) }

// cell returns "" for a column that the row lacks.
func cell(row []string, column int) string {
	if column < 0 || column >= len(row) {
		return ""
	}
	return row[column]
}
