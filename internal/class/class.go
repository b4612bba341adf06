package class

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/lab/grader"
	"example.com/lab/internal/class/roster"
	"example.com/lab/internal/transcript"
)

// A Status says what became of a row.
type Status string

// The statuses.
const (
	Graded     Status = "graded"
	Partial    Status = "partial"    // something is unchecked or unmarked, so the score is a lower bound
	Scripted   Status = "scripted"   // lab run made it, not a person
	Unreadable Status = "unreadable" // damaged, of another lab, or no transcript at all
	Missing    Status = "missing"    // on the roster, with nothing handed in
	Replaced   Status = "replaced"   // another file of this learner counts
	Ignored    Status = "ignored"    // a stray file
)

// A Row is an entry in its place in the class.
type Row struct {
	*Entry
	// Learner is unique to one learner in the class.
	Learner string
	Person  *roster.Person // nil if there is no roster, or they are not on it
	// Group is the group that handed the file in, if one did.
	Group  string
	Status Status
	// Score includes Overrides. It is nil where there is no ground for one, and never a zero in its place.
	Score     *float64
	Verdict   grader.Verdict
	Overrides []Override
	// Notes may be shown to the learner. Flags are for the instructor, and may name others.
	Notes, Flags []string

	counted *Row // the learner's row that counts
	// corroborated means that more than the transcript's header says whose it is.
	corroborated bool
}

// A Class is every row, in the order of the learners' names.
type Class struct {
	// Lab has the lab's steps and questions.
	Lab *grader.Result
	// MaxScore includes what the overrides give for written answers.
	MaxScore float64
	// Rows has one for each file and each missing learner; Learners, the one that counts for each learner.
	Rows, Learners []*Row
	// Unused are overrides for learners who are not in the class.
	Unused []Override
	Rules

	first *grader.Result // Lab for the first edition, if the class has work on both
}

// Rules are an instructor's choices.
type Rules struct {
	Roster    *roster.Roster
	Overrides *Overrides
	// Best counts a learner's highest score and not their latest attempt.
	Best bool
	// AllowScripted gives marks for transcripts that lab run made.
	AllowScripted bool
	// CountPartial puts scores that are only a lower bound into gradebooks.
	CountPartial bool
	// OneSubmitter means that the files are one person's upload, unless they are signed by several.
	OneSubmitter bool
}

// New makes a class of entries. Its errors are in the overrides.
func New(lab *grader.Result, entries []*Entry, rules Rules) (*Class, error) {
	c := &Class{Lab: lab, MaxScore: lab.MaxScore, Rules: rules}
	c.setEditions(entries)
	// Runs of the solution, with no sign of a class about them, are an author's.
	if c.Roster == nil && !c.OneSubmitter && !slices.ContainsFunc(entries, (*Entry).isFromLearner) {
		c.AllowScripted = true
	}
	learners := c.byLearner(entries)
	nameApart(learners)
	slices.SortStableFunc(learners, func(a, b []*Row) int {
		return cmp.Compare(strings.ToLower(a[0].Learner), strings.ToLower(b[0].Learner))
	})
	for _, rows := range learners {
		c.choose(rows)
		c.Rows = append(c.Rows, rows...)
		if rows[0].Status != Ignored {
			c.Learners = append(c.Learners, rows[0])
		}
	}
	flagShared(c.Rows)
	if err := c.override(); err != nil {
		return nil, err
	}
	for _, row := range c.Rows {
		c.scale(row)
	}
	return c, nil
}

func (e *Entry) isFromLearner() bool {
	return e.Owner.System != "" || e.Result != nil && e.Result.Mode == transcript.Person
}

// newRow returns an entry's row before it is known whose it is. The row has its own copy of the entry.
func (c *Class) newRow(e Entry) *Row {
	row := &Row{Entry: &e, Verdict: grader.Error}
	row.Learner = cmp.Or(e.Owner.Name, e.Owner.ID, e.signed(), e.stem(), e.Name)
	if e.Owner.Late {
		row.Notes = append(row.Notes, "handed in late")
	}
	r := e.Result
	switch {
	case r == nil:
		row.Status = Unreadable
		row.Notes = append(row.Notes, cmp.Or(e.Short, e.Name)+": "+e.Problem)
		return row
	case r.Mode == transcript.Scripted && !c.AllowScripted:
		row.Status = Scripted
		row.Notes = append(row.Notes,
			"no marks: this is the lab's own solution, from `lab run`, and not work typed after `lab start`")
		return row
	case r.Mode == transcript.Scripted:
		row.Notes = append(row.Notes, "the lab's own solution, from `lab run`")
	}
	row.Status, row.Verdict, row.Score = Graded, r.Verdict, new(r.Score)
	if why := undecided(r); why != "" {
		row.Status = Partial
		row.Notes = append(row.Notes, why)
	}
	return row
}

// undecided says why a result's score may be lower than the work deserves.
func undecided(r *grader.Result) string {
	if r.Partial != nil {
		return fmt.Sprintf("only steps %s to %s were run", r.Partial.From, r.Partial.To)
	}
	why := r.Reason
	for _, s := range r.Steps {
		for _, check := range s.Checks {
			if why == "" && s.Verdict == grader.Error && check.Verdict == grader.Error {
				reason := cmp.Or(check.Reason, "its evidence does not settle it")
				why = fmt.Sprintf("step %d could not be checked: %s", s.Number, reason)
			}
		}
	}
	return why
}

// FullName is the learner's name on the roster, if there is one.
func (row *Row) FullName() string {
	if row.Person == nil {
		return ""
	}
	return row.Person.Name
}

// Outcome is one word for the row: its verdict if it has been graded, and its status if not.
func (row *Row) Outcome() string {
	if row.Status == Graded || row.Status == Partial {
		return string(row.Verdict)
	}
	return string(row.Status)
}

// Worked reports whether the row's steps are a learner's work that counts.
func (row *Row) Worked() bool {
	return row.Result != nil && (row.Status == Graded || row.Status == Partial)
}

// Mark returns the score that may go into a gradebook, if there is one.
func (c *Class) Mark(row *Row) (float64, bool) {
	if row.Score == nil || row.Status == Partial && !c.CountPartial {
		return 0, false
	}
	return *row.Score, true
}

// Passed reports whether every learner passed.
func (c *Class) Passed() bool {
	return !slices.ContainsFunc(c.Learners, func(row *Row) bool { return row.Verdict != grader.Pass })
}

// Warnings names everyone and everything that a list of marks leaves out or should not hide.
func (c *Class) Warnings() []string {
	var warnings []string
	warn := func(what string, names []string) {
		if len(names) > 0 {
			warnings = append(warnings, fmt.Sprintf("%s (%d): %s", what, len(names), strings.Join(names, ", ")))
		}
	}
	var strangers, flagged, ignored []string
	unmarked := map[Status][]string{}
	for _, row := range c.Learners {
		if c.Roster != nil && row.Person == nil {
			strangers = append(strangers, row.Learner)
		}
		if _, ok := c.Mark(row); !ok {
			unmarked[row.Status] = append(unmarked[row.Status], row.Learner)
		}
		if len(row.Flags) > 0 {
			flagged = append(flagged, row.Learner)
		}
	}
	for _, row := range c.Rows {
		if row.Status == Ignored {
			ignored = append(ignored, row.Short)
		}
	}
	warn("Not on the roster", strangers)
	warn("Nothing handed in", unmarked[Missing])
	warn("No mark, as no transcript could be read", unmarked[Unreadable])
	warn("No mark for the output of `lab run`, without --allow-scripted", unmarked[Scripted])
	warn("No mark in a gradebook, without --count-partial or an override, as something is unchecked or unmarked",
		unmarked[Partial])
	warn("Flagged for a look", flagged)
	warn("Ignored, as not transcripts", ignored)
	for _, o := range c.Unused {
		warnings = append(warnings,
			fmt.Sprintf("%s:%d: not used, as no learner is called %q", c.Overrides.File, o.row.Line, o.Learner))
	}
	return warnings
}
