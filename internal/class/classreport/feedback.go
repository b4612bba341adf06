package classreport

import (
	"cmp"
	"fmt"
	"io"

	"example.com/lab/internal/class"
	"example.com/lab/internal/report"
	"example.com/lab/internal/text"
)

// Remarks returns what a learner is told beside their score: notes on their
// file, and the instructor's marks and comments.
func Remarks(c *class.Class, row *class.Row) []string {
	var remarks []string
	for _, note := range row.Notes {
		remarks = append(remarks, text.SafeLine(note))
	}
	for _, o := range row.Overrides {
		remark := o.Item + ":"
		if o.Points != nil {
			remark += " " + report.Points(*o.Points)
			if worth, ok := c.Overrides.Worth[o.Item]; ok {
				remark += "/" + report.Points(worth)
			}
			remark += " points."
		}
		remarks = append(remarks, text.SafeLine(remark+" "+o.Comment))
	}
	return remarks
}

// Feedback writes what one learner is sent. It says nothing of any other.
func Feedback(w io.Writer, c *class.Class, row *class.Row) error {
	p := report.NewPage(w)
	p.Line(text.SafeLine(fmt.Sprintf("Feedback for %s on %s", cmp.Or(row.FullName(), row.Learner), c.Lab.Lab)))
	switch _, final := c.Mark(row); {
	case final:
		p.Line("Mark: ", scoreOf(c, row))
	case row.Score != nil:
		p.Line("No mark yet. The score so far is ", scoreOf(c, row), ".")
	case row.Status == class.Missing:
		p.Line("No mark: nothing was handed in.")
	default:
		p.Line("No mark.")
	}
	for _, remark := range Remarks(c, row) {
		p.Prose("", "- ", remark)
	}
	if !row.Worked() {
		return p.Flush()
	}
	p.Line()
	p.Line("What the checks found in ", text.SafeLine(row.Short), ":")
	p.Line()
	if err := p.Flush(); err != nil {
		return err
	}
	return report.Text(w, row.Result)
}
