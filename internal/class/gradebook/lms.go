package gradebook

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"example.com/lab/internal/class"
	"example.com/lab/internal/class/sheet"
	"example.com/lab/internal/text"
)

// An Import writes a file for an LMS to take in. It leaves out learners with no
// mark, since an empty cell would wipe a grade that is already there.
type Import struct {
	// Assignment names the gradebook's column. It is the lab's title or id if empty.
	Assignment string
	// Scale is the percentages, with commas between, that earn each word of a Moodle scale after the first.
	Scale string
	// Notes is told of choices that an instructor should check.
	Notes io.Writer
}

// note names the learners to whom something applies, if there are any.
func (m Import) note(what string, learners []string) {
	if len(learners) > 0 {
		fmt.Fprintf(m.Notes, "%s (%d): %s\n", what, len(learners), text.Safe(strings.Join(learners, ", ")))
	}
}

// changes reports whether a mark replaces a different one that the LMS holds.
func changes(held, mark string) bool {
	before, heldErr := sheet.ParseNumber(held)
	after, markErr := sheet.ParseNumber(mark)
	if heldErr == nil && markErr == nil {
		return math.Abs(before-after) > 0.005 // an LMS shows two decimals
	}
	return held != mark && !slices.Contains([]string{"", "-", "N/A"}, held)
}

const changedNote = "The import replaces a different grade"

// pick returns a row's cells in the given columns.
func pick(row sheet.Row, columns []int) []string {
	cells := make([]string, len(columns))
	for i, column := range columns {
		cells[i] = row.Cell(column)
	}
	return cells
}

// present returns the columns that the roster has, of those named, in the order named.
func present(h sheet.Header, names ...string) (columns []int, found []string) {
	for _, name := range names {
		if i := h.Column(name); i >= 0 {
			columns, found = append(columns, i), append(found, name)
		}
	}
	return columns, found
}

// marked returns the learners on the roster who have a mark, in its order.
func marked(c *class.Class) []*class.Row {
	rows := slices.DeleteFunc(slices.Clone(c.Learners), func(row *class.Row) bool {
		_, ok := c.Mark(row)
		return !ok || row.Person == nil
	})
	slices.SortFunc(rows, func(a, b *class.Row) int { return a.Person.Line - b.Person.Line })
	return rows
}

// outOf returns the most that the LMS's assignment is worth, given its cell for that.
func (m Import) outOf(c *class.Class, row sheet.Row, cell string) (float64, error) {
	if cell == "" {
		return c.MaxScore, nil
	}
	most, err := sheet.ParseNumber(cell)
	switch {
	case err != nil:
		return 0, c.Roster.Errorf(row, "the assignment's highest grade: %v", err)
	case most <= 0 || c.MaxScore == 0:
		return c.MaxScore, nil
	case most != c.MaxScore:
		fmt.Fprintf(m.Notes, "Marks out of %s are scaled to the assignment's %s.\n",
			sheet.Number(c.MaxScore), sheet.Number(most))
	}
	return most, nil
}

func scaled(c *class.Class, row *class.Row, most float64) string {
	if most == c.MaxScore {
		return sheet.Number(*row.Score)
	}
	return sheet.Number(math.Round(*row.Score/c.MaxScore*most*100) / 100)
}
