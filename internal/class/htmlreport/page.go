// Package htmlreport writes a class's report as one HTML file that needs no network.
// Learners' text reaches it only as JSON, which its script shows as text.
package htmlreport

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html"
	"io"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/lab/grader"
	"example.com/lab/internal/class"
	"example.com/lab/internal/class/classreport"
	"example.com/lab/internal/replay"
	"example.com/lab/internal/report"
	"example.com/lab/internal/text"
)

var (
	//go:embed page.html
	frame string
	//go:embed page.css
	style string
	//go:embed page.js
	script string
)

type data struct {
	Lab      string        `json:"lab"`
	Title    string        `json:"title"`
	MaxScore float64       `json:"maxScore"`
	Worked   int           `json:"worked"`
	Warnings []string      `json:"warnings"`
	Steps    []step        `json:"steps"`
	Errors   []commonError `json:"troubles"`
	Learners []learner     `json:"learners"`
}

type step struct {
	ID      string `json:"id"`
	Title   string `json:"title"`
	Erratum string `json:"erratum"`
	class.StepSummary
	Questions []question `json:"questions"`
}

type question struct {
	Item   string `json:"item"`
	Prompt string `json:"prompt"`
}

type commonError struct {
	Step     int           `json:"step"`
	Text     string        `json:"text"`
	Command  string        `json:"command"`
	Origin   grader.Origin `json:"origin"`
	Expected bool          `json:"expected"`
	Warning  bool          `json:"warning,omitzero"`
	Learners []int         `json:"learners"`
}

type learner struct {
	ID      string         `json:"id"`
	Name    string         `json:"name,omitempty"`
	Outcome string         `json:"outcome"`
	Score   *float64       `json:"score"`
	Final   bool           `json:"final"`
	Seconds float64        `json:"seconds"`
	File    string         `json:"file"`
	Notes   []string       `json:"notes"`
	Flags   []string       `json:"flags"`
	Replay  replay.Finding `json:"replay,omitempty"`
	Cells   []cell         `json:"cells"`
	Work    []byte         `json:"work,omitempty"`
}

// A cell is one learner's step.
type cell struct {
	Verdict grader.Verdict `json:"verdict"`
	Seconds float64        `json:"seconds"`
	Hints   int            `json:"hints,omitzero"`
	Help    string         `json:"help,omitempty"`
	Why     string         `json:"why,omitempty"` // the failed checks, with their diffs
	Replay  string         `json:"replay,omitempty"`
	Points  string         `json:"points,omitempty"`  // if it is part-earned
	Answers []*answer      `json:"answers,omitempty"` // nil for a question that was not put to them
}

type answer struct {
	Text    string         `json:"text"`
	Verdict grader.Verdict `json:"verdict"`
	Points  *float64       `json:"points,omitzero"`
	Earlier []string       `json:"earlier,omitempty"`
	Tries   int            `json:"tries,omitzero"`
}

// Write writes the page. Learners' commands are on it if their entries hold Work.
func Write(w io.Writer, c *class.Class) error {
	before, after, _ := strings.Cut(frame, "{{data}}")
	// Git may check the files out with CRLF, and a browser hashes them with LF.
	lf := strings.NewReplacer("\r\n", "\n")
	style, script := lf.Replace(style), lf.Replace(script)
	fill := strings.NewReplacer("{{title}}", html.EscapeString(text.Safe(c.Lab.Title)),
		"{{style}}", style, "{{style hash}}", hash(style), "{{script}}", script, "{{script hash}}", hash(script))
	if _, err := fill.WriteString(w, before); err != nil {
		return err
	}
	err := json.MarshalWrite(w, gather(c), jsontext.EscapeForHTML(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	_, err = fill.WriteString(w, after)
	return err
}

func hash(s string) string {
	sum := sha256.Sum256([]byte(s))
	return "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
}

func safe(texts []string) []string {
	out := make([]string, len(texts))
	for i, s := range texts {
		out[i] = text.Safe(s)
	}
	return out
}

func gather(c *class.Class) data {
	summary := c.Summarize()
	d := data{
		Lab: c.Lab.Lab, Title: text.Safe(c.Lab.Title), MaxScore: c.MaxScore,
		Worked: summary.Worked, Warnings: safe(c.Warnings()),
	}
	for i, s := range summary.Steps {
		of := c.Lab.Steps[i]
		shown := step{ID: of.ID, Title: text.Safe(of.Title), Erratum: text.Safe(of.Erratum), StepSummary: s}
		for _, a := range c.Questions(i) {
			item := class.QuestionItem(of.ID, a.Question)
			shown.Questions = append(shown.Questions, question{item, text.Safe(a.Prompt)})
		}
		d.Steps = append(d.Steps, shown)
	}
	for _, t := range summary.Errors {
		if t.Object != "" {
			t.Command = ""
		}
		d.Errors = append(d.Errors, commonError{
			Step: t.Number, Text: cutMiddle(t.Text, maxText), Command: cutMiddle(t.Command, maxText/8),
			Origin: t.Origin, Expected: t.Expected, Warning: t.Warning, Learners: t.Learners,
		})
	}
	for _, row := range c.Learners {
		d.Learners = append(d.Learners, newLearner(c, row))
	}
	return d
}

func newLearner(c *class.Class, row *class.Row) learner {
	l := learner{
		ID: text.Safe(row.Learner), Name: text.Safe(row.FullName()), Outcome: row.Outcome(), Score: row.Score,
		File: text.Safe(row.Name), Notes: classreport.Remarks(c, row), Flags: safe(row.Flags),
	}
	_, l.Final = c.Mark(row)
	if !row.Worked() {
		return l
	}
	l.Seconds, l.Work = row.Result.Seconds, row.Work
	for i, s := range row.Result.Steps {
		shown := cell{Seconds: s.Seconds, Hints: len(s.Hints), Help: report.Help(s), Why: why(&s)}
		score, verdict := row.Step(s)
		shown.Verdict, shown.Points = verdict, report.PartEarned(score, s.MaxScore)
		for _, q := range c.Questions(i) {
			shown.Answers = append(shown.Answers, newAnswer(row, s.ID, row.Answer(i, q)))
		}
		l.Cells = append(l.Cells, shown)
	}
	if r := row.Replay; r != nil {
		l.Replay = r.Finding
		for i, s := range r.Steps[:min(len(r.Steps), len(l.Cells))] {
			if s.Reason != "" {
				l.Cells[i].Replay = text.Safe(fmt.Sprintf("Replay %s: %s\n%s", s.Finding, s.Reason, why(s.Result)))
			}
		}
	}
	return l
}

func newAnswer(row *class.Row, step string, a *grader.Answer) *answer {
	if a == nil {
		return nil
	}
	given := &answer{Text: text.Safe(a.Text), Verdict: a.Verdict}
	if a.Verdict != grader.Skipped {
		given.Tries, given.Earlier = a.Tries, safe(a.Earlier)
	}
	if o := row.Override(class.QuestionItem(step, a.Question)); o != nil {
		given.Points = o.Points
	}
	return given
}

// why is what the terminal shows under a step that did not pass.
func why(s *grader.StepResult) string {
	if s == nil || s.Verdict == grader.Pass {
		return ""
	}
	var whole, out strings.Builder
	unaided := *s // the page has the help apart
	unaided.Hints, unaided.Rewinds, unaided.CaughtUp, unaided.SawSolution = nil, 0, false, false
	unaided.Answers = nil
	_ = report.Step(&whole, unaided) // into memory
	_, details, _ := strings.Cut(whole.String(), "\n")
	for line := range strings.Lines(details) {
		out.WriteString(strings.TrimPrefix(line, "    "))
	}
	return out.String()
}
