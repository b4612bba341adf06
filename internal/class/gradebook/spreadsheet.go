// Package gradebook writes a class's marks for spreadsheets, Canvas, Moodle and Gradescope.
package gradebook

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"example.com/lab/grader"
	"example.com/lab/internal/class"
	"example.com/lab/internal/class/classreport"
	"example.com/lab/internal/class/sheet"
	"example.com/lab/internal/text"
)

// writeSpreadsheet begins with a byte-order mark, without which Excel garbles all but ASCII.
func writeSpreadsheet(w io.Writer, rows [][]string) error {
	if _, err := io.WriteString(w, "\uFEFF"); err != nil {
		return err
	}
	return write(w, rows)
}

func write(w io.Writer, rows [][]string) error {
	for _, row := range rows {
		for i, cell := range row {
			row[i] = text.Safe(cell)
		}
	}
	return sheet.Write(w, rows)
}

// CSV writes one row for each learner, and one column for each step.
func CSV(w io.Writer, c *class.Class) error {
	header := []string{"learner", "name", "status", "verdict", "score", "max_score"}
	for _, s := range c.Lab.Steps {
		header = append(header, fmt.Sprintf("%d %s", s.Number, s.ID))
	}
	rows := [][]string{append(header, "minutes", "hints", "replay", "file", "notes", "flags")}
	for _, row := range c.Learners {
		score, minutes, hints, replay := "", "", "", ""
		if row.Score != nil {
			score = sheet.Number(*row.Score)
		}
		steps := make([]string, len(c.Lab.Steps))
		if row.Worked() {
			taken := 0
			for i, s := range row.Result.Steps {
				if points, verdict := row.Step(s); verdict != grader.Error {
					steps[i] = sheet.Number(points)
				}
				taken += len(s.Hints)
			}
			minutes, hints = fmt.Sprintf("%.0f", row.Result.Seconds/60), fmt.Sprint(taken)
		}
		if row.Replay != nil {
			replay = string(row.Replay.Finding)
		}
		remarks, flags := strings.Join(classreport.Remarks(c, row), "; "), strings.Join(row.Flags, "; ")
		rows = append(rows, slices.Concat(
			[]string{row.Learner, row.FullName(), string(row.Status), string(row.Verdict)},
			[]string{score, sheet.Number(c.MaxScore)},
			steps,
			[]string{minutes, hints, replay, row.Name, remarks, flags},
		))
	}
	return writeSpreadsheet(w, rows)
}

// Overrides writes an overrides file to fill in: every written answer, question
// by question, and then all else that the class's overrides already hold.
func Overrides(w io.Writer, c *class.Class) error {
	rows := [][]string{{"learner", "item", "points", "out of", "comment", "answer", "question"}}
	listed := map[*class.Override]bool{}
	add := func(learner string, o class.Override, prompt string) {
		points, worth := "", ""
		if o.Points != nil {
			points = sheet.Number(*o.Points)
		}
		if c.Overrides != nil {
			if n, ok := c.Overrides.Worth[o.Item]; ok {
				worth = sheet.Number(n)
			}
		}
		rows = append(rows, []string{learner, o.Item, points, worth, o.Comment, o.Answer, prompt})
	}
	for i, s := range c.Lab.Steps {
		for _, question := range c.Questions(i) {
			for _, row := range c.Learners {
				if !row.Worked() || row.Answer(i, question) == nil || question.Verdict != grader.Skipped {
					continue
				}
				answer := row.Answer(i, question).Text
				o := class.Override{Item: class.QuestionItem(s.ID, question.Question), Answer: class.Excerpt(answer)}
				if marked := row.Override(o.Item); marked != nil {
					o.Points, o.Comment = marked.Points, marked.Comment
					listed[marked] = true
					if marked.Points != nil && marked.Answer != "" {
						o.Answer = marked.Answer // so that a change since is still noticed
					}
				}
				add(row.Learner, o, question.Prompt)
			}
		}
	}
	for _, row := range c.Learners {
		for i, o := range row.Overrides {
			if !listed[&row.Overrides[i]] {
				add(row.Learner, o, "")
			}
		}
	}
	for _, o := range c.Unused {
		add(o.Learner, o, "")
	}
	return writeSpreadsheet(w, rows)
}
