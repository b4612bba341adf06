package gradebook

import (
	"cmp"
	"fmt"
	"html"
	"io"
	"slices"
	"strings"

	"example.com/lab/grader"
	"example.com/lab/internal/class"
	"example.com/lab/internal/class/classreport"
	"example.com/lab/internal/class/sheet"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/text"
)

// Moodle fills in the roster if that is an assignment's grading worksheet, and
// otherwise writes a file for the gradebook's CSV import.
func (m Import) Moodle(w io.Writer, c *class.Class) error {
	h := c.Roster.Header
	if c.Roster.Worksheet != nil {
		return m.worksheet(w, c)
	}
	columns, header := present(h,
		"First name", "Last name", "Surname", "Full name", "Username", "ID number", "Email address", "Email")
	if h.Column("Username", "ID number", "Email address", "Email") < 0 {
		return fault.WithHint(
			fault.Inputf("%s has no Email address, ID number or Username column for Moodle to match", c.Roster.File),
			"in Moodle, use the assignment's Download grading worksheet, or Grades > Export in English")
	}
	title := cmp.Or(m.Assignment, c.Lab.Title)
	rows := [][]string{append(header, title, title+" (Feedback)")}
	for _, row := range marked(c) {
		rows = append(rows, append(pick(row.Person.Row, columns), scaled(c, row, c.MaxScore), moodleComment(c, row)))
	}
	return write(w, rows)
}

func (m Import) worksheet(w io.Writer, c *class.Class) error {
	columns := c.Roster.Worksheet
	gradeOf, err := m.worksheetGrades(c)
	if err != nil {
		return err
	}
	rows := [][]string{slices.Clone(c.Roster.Header)}
	var locked, changed, capped []string
	for _, row := range marked(c) {
		if strings.EqualFold(row.Person.Cell(columns.Changeable), "No") {
			locked = append(locked, row.Learner)
			continue
		}
		// Moodle skips a grade above the maximum.
		graded := *row
		if c.MaxScore > 0 && *row.Score > c.MaxScore {
			graded.Score = &c.MaxScore
			capped = append(capped, row.Learner)
		}
		cells := make([]string, len(c.Roster.Header))
		copy(cells, row.Person.Cells)
		cells[columns.Grade] = gradeOf(&graded)
		if changes(row.Person.Cell(columns.Grade), cells[columns.Grade]) {
			changed = append(changed, row.Learner)
		}
		if columns.Comment >= 0 && cells[columns.Comment] == "" {
			cells[columns.Comment] = moodleComment(c, row)
		}
		rows = append(rows, cells)
	}
	m.note("Left out, as their grade is locked or overridden in Moodle", locked)
	m.note("Held to the maximum grade, as Moodle takes no more", capped)
	m.note(changedNote, changed)
	return write(w, rows)
}

// worksheetGrades returns how to write a mark: as a number out of the maximum, or as a word of the scale.
func (m Import) worksheetGrades(c *class.Class) (func(*class.Row) string, error) {
	first, columns := c.Roster.People[0].Row, c.Roster.Worksheet
	if columns.Scale >= 0 {
		return m.scaleGrades(c, first.Cell(columns.Scale))
	}
	maximum := first.Cell(columns.Maximum)
	if !strings.Contains(maximum, ".") { // Moodle never sets thousands apart, so 10,000 is ten
		maximum = strings.Replace(maximum, ",", ".", 1)
	}
	most, err := m.outOf(c, first, maximum)
	return func(row *class.Row) string { return scaled(c, row, most) }, err
}

// scaleGrades is worksheetGrades for a scale, which has a word on each line, from worst to best.
func (m Import) scaleGrades(c *class.Class, scale string) (func(*class.Row) string, error) {
	var words []string
	for line := range strings.Lines(scale) {
		words = append(words, strings.TrimSpace(line))
	}
	if len(words) < 2 {
		return nil, fault.WithHint(fault.Inputf("%s is graded on a scale, but does not list its words", c.Roster.File),
			"download the grading worksheet again")
	}
	bounds, ok := parsePercents(m.Scale)
	if !ok || len(bounds) != len(words)-1 {
		return nil, fault.WithHint(
			fault.Inputf("%s is graded on a scale, and lab must be told what earns each word of it: %s",
				c.Roster.File, text.List(words, 12)),
			"give --scale the least percentage for each word after the first: %d in all, rising, with commas between",
			len(words)-1)
	}
	return func(row *class.Row) string {
		earned := 0
		for _, bound := range bounds {
			if *row.Score*100 >= bound*c.MaxScore-1e-6 {
				earned++
			}
		}
		return words[earned]
	}, nil
}

// parsePercents reads rising percentages with commas between.
func parsePercents(text string) (percents []float64, ok bool) {
	for cell := range strings.SplitSeq(text, ",") {
		percent, err := sheet.ParseNumber(strings.Trim(cell, " %"))
		if err != nil || percent < 0 || percent > 100 {
			return nil, false
		}
		percents = append(percents, percent)
	}
	return percents, slices.IsSorted(percents)
}

// moodleComment is HTML, which is what Moodle takes a comment to be.
func moodleComment(c *class.Class, row *class.Row) string {
	var lines []string
	if row.Worked() {
		for _, s := range row.Result.Steps {
			if _, verdict := row.Step(s); verdict == grader.Fail {
				lines = append(lines, fmt.Sprintf("Step %d did not pass: %s", s.Number, s.Title))
			}
		}
	}
	lines = append(lines, classreport.Remarks(c, row)...)
	for i, line := range lines {
		lines[i] = html.EscapeString(line)
	}
	return strings.Join(lines, "<br>")
}
