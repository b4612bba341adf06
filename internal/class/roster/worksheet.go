package roster

import (
	"slices"
	"strings"

	"example.com/lab/internal/class/naming"
	"example.com/lab/internal/class/sheet"
)

// A Worksheet says where Moodle's grading worksheet keeps each fact, with -1 for nowhere.
type Worksheet struct {
	Grade, Maximum, Scale, Changeable, Comment int
}

// fewestWorksheetColumns is how many columns a worksheet has when every option is off.
const fewestWorksheetColumns = 6

// worksheetOf returns nil unless an English header is a worksheet's.
func worksheetOf(h sheet.Header) *Worksheet {
	if h.Column("Identifier") < 0 || h.Column("Grade") < 0 {
		return nil
	}
	return &Worksheet{
		Grade: h.Column("Grade"), Maximum: h.Column("Maximum grade"), Scale: h.Column("Scale"),
		Changeable: h.Column("Grade can be changed"), Comment: h.Column("Feedback comments"),
	}
}

// IsFilledWorksheet reports whether a sheet is a grading worksheet, in any language, with a grade in every row.
func IsFilledWorksheet(s *sheet.Sheet) bool {
	w := worksheetOf(englishHeader(s))
	return w != nil && everyCell(s, w.Grade, func(cell string) bool { return cell != "" })
}

// participant parts an identifier such as "Participant 12" or "Teilnehmer/in12" into its word and its number.
func participant(identifier string) (word, number string) {
	word = strings.TrimRight(identifier, naming.Digits)
	return word, identifier[len(word):]
}

// isForeignWorksheet reports whether a sheet has a participant first in every row, as
// a worksheet has, and no English header that a roster would have beside that.
func isForeignWorksheet(s *sheet.Sheet) bool {
	if len(s.Header) < fewestWorksheetColumns || len(s.Rows) == 0 {
		return false
	}
	c := columnsOf(s.Header)
	if c.name >= 0 || c.last >= 0 || s.Header.Column("Grade", "Login", "Username", "Learner") >= 0 {
		return false
	}
	first, _ := participant(s.Rows[0].Cell(0))
	return len(first) > 3 && everyCell(s, 0, func(cell string) bool {
		word, number := participant(cell)
		return word == first && number != ""
	})
}

func everyCell(s *sheet.Sheet, column int, is func(string) bool) bool {
	return !slices.ContainsFunc(s.Rows, func(row sheet.Row) bool { return !is(row.Cell(column)) })
}

// englishHeader returns a sheet's header, or for a worksheet in another language the English names
// of those columns that their place and content show. Moodle's order is the same in every language:
// identifier, name, other ids, status, group, grade, its maximum or scale, dates, and last the comment.
func englishHeader(s *sheet.Sheet) sheet.Header {
	if !isForeignWorksheet(s) {
		return s.Header
	}
	limit := limitColumn(s)
	if limit < 0 {
		return s.Header
	}
	h := make(sheet.Header, len(s.Header))
	h[0], h[limit-1], h[limit] = "Identifier", "Grade", "Maximum grade"
	if strings.Contains(s.Rows[0].Cell(limit), "\n") {
		h[limit] = "Scale"
	}
	// With no group this is the status or the marker, and no hand-in is named after those.
	h[limit-2] = "Group"
	status := limit - 2
	for column := 2; column < status; column++ {
		if everyCell(s, column, func(cell string) bool { return strings.Contains(cell, "@") }) {
			h[column] = "Email address"
		}
	}
	if status > 1 { // blind marking has no names
		h[1] = "Full name"
	}
	// Dates are never empty, and only an empty cell is ever filled in.
	h[len(h)-1] = "Feedback comments"
	return h
}

// limitColumn finds the maximum grade or the scale, or returns -1. It is the same in every row, and so may be
// an id before it or the grades beside it; after it come only words, dates and free text.
func limitColumn(s *sheet.Sheet) int {
	found := -1
	for column := 3; column < len(s.Header)-2; column++ {
		first := s.Rows[0].Cell(column)
		_, err := sheet.ParseNumber(strings.ReplaceAll(first, ",", "."))
		if err != nil && !strings.Contains(first, "\n") {
			continue
		}
		if everyCell(s, column, func(cell string) bool { return cell == first }) {
			found = column
		}
		if found == column && err != nil {
			break
		}
	}
	return found
}
