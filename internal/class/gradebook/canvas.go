package gradebook

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"example.com/lab/internal/class"
	"example.com/lab/internal/class/sheet"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/lazyregexp"
)

// Canvas writes a gradebook import. The class's roster is a gradebook export.
func (m Import) Canvas(w io.Writer, c *class.Class) error {
	h := c.Roster.Header
	columns, header := present(h, "Student", "LastName", "FirstName", "ID",
		"SIS User ID", "SIS Login ID", "Integration ID", "Root Account", "Section")
	if h.Column("Student", "LastName") < 0 || h.Column("ID") < 0 || h.Column("Section") < 0 {
		return fault.WithHint(
			fault.Inputf("%s lacks the Student, ID or Section column that Canvas needs", c.Roster.File),
			"in Canvas, use Grades > Export, with the language set to English")
	}
	column, err := m.canvasColumn(c)
	if err != nil {
		return err
	}
	most, err := m.outOf(c, c.Roster.PointsPossible, c.Roster.PointsPossible.Cell(column))
	if err != nil {
		return err
	}
	title := cmp.Or(m.Assignment, c.Lab.Title)
	if column >= 0 {
		title = h[column]
	} else {
		fmt.Fprintf(m.Notes,
			"The roster has no assignment %q, so Canvas will offer to make one; --assignment names another.\n", title)
	}
	possible := append(make([]string, len(columns)), sheet.Number(most))
	possible[0] = "Points Possible"
	rows := [][]string{append(header, title), possible}
	var excused, changed []string
	for _, row := range marked(c) {
		held, mark := row.Person.Cell(column), scaled(c, row, most)
		if strings.EqualFold(held, "EX") || strings.EqualFold(held, "Excused") {
			excused = append(excused, row.Learner)
			continue
		}
		if changes(held, mark) {
			changed = append(changed, row.Learner)
		}
		rows = append(rows, append(pick(row.Person.Row, columns), mark))
	}
	m.note("Left out, as they are excused", excused)
	m.note(changedNote, changed)
	return write(w, rows)
}

// assignmentHeader matches "Title (id)".
var assignmentHeader = lazyregexp.New(`^(.*?)\s*\((\d+)\)$`)

// canvasColumn finds the assignment by its title, its id or its whole header, or returns -1.
func (m Import) canvasColumn(c *class.Class) (int, error) {
	wanted := []string{m.Assignment}
	if m.Assignment == "" {
		wanted = []string{c.Lab.Title, c.Lab.Lab}
	}
	isWanted := func(part string) bool {
		return slices.ContainsFunc(wanted, func(name string) bool { return strings.EqualFold(name, part) })
	}
	found := -1
	for i, cell := range c.Roster.Header {
		if !slices.ContainsFunc(assignmentHeader().FindStringSubmatch(norm.NFKC.String(cell)), isWanted) {
			continue
		}
		if found >= 0 {
			return 0, fault.WithHint(fault.Inputf("the assignment may be %q or %q", c.Roster.Header[found], cell),
				"give one of them as --assignment")
		}
		found = i
	}
	return found, nil
}
