package grader

import (
	"slices"
	"strings"
	"unicode"
)

// A column is a header cell and the offset, in characters, at which it starts.
type column struct {
	name  string
	start int
}

// parseRows reads every kubectl table in text. Lines that belong to no table,
// such as titles and messages, are passed over. It tells pay the cost of each part before doing it.
func parseRows(text string, pay func(cost int)) []map[string]string {
	const mapCost = 8
	pay(len(text)/4 + strings.Count(text, "\n"))
	rowCost := 0
	rows := []map[string]string{}
	var header []column
	lines := strings.Split(text, "\n")
	for i := range lines {
		line := trimEnd(lines[i])
		if line == "" {
			header = nil
			continue
		}
		cells := splitCells(line)
		if isHeader(cells, header, lines[i+1:]) {
			header, rowCost = cells, mapCost+2*len(cells)+len(line)/(8*bytesPerUnit)
			continue
		}
		if header != nil {
			pay(rowCost)
		}
		if row := cutRow(line, cells, header); row != nil {
			rows = append(rows, row)
		}
	}
	return rows
}

// splitCells cuts a line at tabs and at runs of two or more spaces.
func splitCells(line string) []column {
	var cells []column
	chars := []rune(line)
	start := -1
	for i := 0; i <= len(chars); i++ {
		gap := i == len(chars) || chars[i] == '\t' ||
			chars[i] == ' ' && (start < 0 || i+1 == len(chars) || unicode.IsSpace(chars[i+1]))
		switch {
		case gap && start >= 0:
			cells = append(cells, column{string(chars[start:i]), start})
			start = -1
		case !gap && start < 0:
			start = i
		}
	}
	return cells
}

func isHeader(cells, current []column, following []string) bool {
	all := func(is func(string) bool) bool {
		return !slices.ContainsFunc(cells, func(c column) bool { return !is(c.name) })
	}
	switch {
	case len(cells) == 0:
		return false
	case current == nil && (all(isCapitals) || cells[0].start == 0 && strings.EqualFold(cells[0].name, "name")):
		return true
	case current == nil:
		// Custom columns keep the case that they were given, so only the layout can tell.
		return len(cells) > 1 && cells[0].start == 0 && all(isWords) && len(following) > 0 &&
			len(splitCells(following[0])) > 1 && aligned([]rune(following[0]), cells) &&
			!slices.Contains(valueWords, cells[1].name)
	}
	// Two commands' tables meet with no blank line, but a row may be in capitals too.
	first := cells[0].name
	shifted := slices.ContainsFunc(cells, func(c column) bool {
		_, found := slices.BinarySearchFunc(current, c.start, func(h column, start int) int { return h.start - start })
		return !found
	})
	opensHeader := first == current[0].name || slices.Contains(firstHeaders, first)
	return all(isCapitals) && (opensHeader || len(cells) > 1 && shifted)
}

// firstHeaders are those with which kubectl starts a table.
var firstHeaders = []string{"NAME", "NAMESPACE", "REVISION", "LAST SEEN"}

// valueWords give away a table that was printed with --no-headers.
var valueWords = []string{
	"Running", "Pending", "Succeeded", "Failed", "Active", "Ready", "Bound", "True", "False", "true", "false",
}

// isCapitals accepts NAME, NOMINATED NODE, PORT(S) and CPU(cores).
func isCapitals(cell string) bool {
	name, _, _ := strings.Cut(cell, "(")
	return name != "" && (unicode.IsUpper([]rune(name)[0]) || name[0] == '%') &&
		!strings.ContainsFunc(name, unicode.IsLower) && !strings.ContainsAny(name, ":=")
}

func isWords(cell string) bool {
	return !strings.ContainsFunc(cell,
		func(r rune) bool { return !unicode.IsLetter(r) && !strings.ContainsRune(" -_", r) })
}

// aligned reports whether no word of the line runs across the start of a column.
func aligned(line []rune, header []column) bool {
	for _, c := range header {
		if c.start < 2 || c.start > len(line) {
			continue
		}
		if line[c.start-1] != ' ' || line[c.start-2] != ' ' {
			return false
		}
	}
	return true
}

// cutRow returns nil for a line that is not a row of the table.
func cutRow(line string, cells, header []column) map[string]string {
	if header == nil || strings.HasPrefix(line, "No resources found") {
		return nil
	}
	row := make(map[string]string, len(header))
	chars := []rune(line)
	switch {
	case len(header) > 1 && len(cells) == 1 && cells[0].start == 0:
		return nil // a title or a separator that happens to fit the first column
	case len(header) > 1 && len(cells) == len(header):
		// This also reads the rows of a watch, which outgrow the header's widths.
		for i, c := range header {
			row[c.name] = cells[i].name
		}
		if !aligned(chars, header) {
			return row
		}
	case !aligned(chars, header):
		return nil
	}
	for i, c := range header {
		end := len(chars)
		if i+1 < len(header) {
			end = min(end, header[i+1].start)
		}
		row[c.name] = strings.TrimSpace(string(chars[min(c.start, end):end]))
	}
	return row
}

func trimEnd(s string) string { return strings.TrimRightFunc(s, unicode.IsSpace) }
