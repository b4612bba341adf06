package class

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/lab/grader"
	"example.com/lab/internal/transcript"
)

// A Status says what became of a row.
type Status string

// The statuses.
const (
	Graded     Status = "graded"
	Partial    Status = "partial"    // a step could not be checked or an answer is not marked, so the score is a lower bound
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
	Person  *Person // nil if there is no roster, or they are not on it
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
}

// Rules are an instructor's choices.
type Rules struct {
	Roster    *Roster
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

// Settle makes a class of entries. Its errors are in the overrides.
func Settle(lab *grader.Result, entries []*Entry, rules Rules) (*Class, error) {
	c := &Class{Lab: lab, MaxScore: lab.MaxScore, Rules: rules}
	// Runs of the solution, with no sign of a class about them, are an author's.
	c.AllowScripted = c.AllowScripted || c.Roster == nil && !c.OneSubmitter && !slices.ContainsFunc(entries, func(e *Entry) bool {
		return e.Owner.System != "" || e.Result != nil && e.Result.Mode == transcript.Person
	})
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
	return c, c.override()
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
		row.Status, row.Notes = Unreadable, append(row.Notes, cmp.Or(e.Short, e.Name)+": "+e.Problem)
		return row
	case r.Mode == transcript.Scripted && !c.AllowScripted:
		row.Status, row.Notes = Scripted, append(row.Notes, "no marks: this is the lab's own solution, from `lab run`, and not work typed after `lab start`")
		return row
	case r.Mode == transcript.Scripted:
		row.Notes = append(row.Notes, "the lab's own solution, from `lab run`")
	}
	row.Status, row.Verdict, row.Score = Graded, r.Verdict, new(r.Score)
	if why := undecided(r); why != "" {
		row.Status, row.Notes = Partial, append(row.Notes, why)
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
				why = fmt.Sprintf("step %d could not be checked: %s", s.Number, cmp.Or(check.Reason, "its evidence does not settle it"))
			}
		}
	}
	return why
}

// nameApart gives namesakes names of their own.
func nameApart(learners [][]*Row) {
	count := map[string]int{}
	for _, rows := range learners {
		if !rows[0].Stray || rows[0].Owner.System != "" {
			count[idKey(rows[0].Learner)]++
		}
	}
	for _, rows := range learners {
		name := rows[0].Learner
		if count[idKey(name)] > 1 {
			name = rows[0].longName()
		}
		for _, row := range rows {
			row.Learner = name
		}
	}
}

func (row *Row) longName() string {
	if row.Person != nil {
		return fmt.Sprintf("%s (roster line %d)", row.Learner, row.Person.Line)
	}
	return fmt.Sprintf("%s (%s)", row.Learner, cmp.Or(row.Owner.ID, row.Name))
}

// maxFlags is how many flags a learner gathers from files that do not count.
const maxFlags = 20

// choose puts first the one of a learner's rows that counts.
func (c *Class) choose(rows []*Row) {
	slices.SortStableFunc(rows, func(a, b *Row) int {
		order := cmp.Compare(b.standing(), a.standing())
		if a.Score == nil || b.Score == nil {
			return order
		}
		if c.Best {
			order = cmp.Or(cmp.Compare(*b.Score, *a.Score), order)
		}
		return cmp.Or(order, b.ended().Compare(a.ended()))
	})
	first := rows[0]
	first.counted = first
	// Someone who handed in only a PDF has still handed in.
	if first.Stray && first.Owner.System == "" && first.Person == nil && !c.OneSubmitter {
		first.Status = Ignored
	}
	for _, row := range rows[1:] {
		row.counted = first
		switch {
		case row.Stray:
			row.Status = Ignored
			continue
		case row.Score == nil:
			first.Notes = append(first.Notes, fmt.Sprintf("%s does not count: %s", row.Short, cmp.Or(row.Problem, "it is from `lab run`")))
		}
		for _, flag := range row.Flags {
			if len(first.Flags) < maxFlags && !slices.Contains(first.Flags, flag) {
				first.Flags = append(first.Flags, flag)
			}
		}
		row.Status, row.Flags, row.Notes = Replaced, nil, []string{fmt.Sprintf("%s is replaced by %s", row.Short, first.Short)}
	}
}

// standing ranks a finished attempt over one that was begun later and left, and any attempt over other files.
func (row *Row) standing() int {
	switch {
	case row.Score != nil && row.Result.Reason == "":
		return 4
	case row.Score != nil:
		return 3
	case row.Result != nil:
		return 2
	case !row.Stray:
		return 1
	}
	return 0
}

func (row *Row) ended() time.Time {
	return row.Result.Started.Add(time.Duration(row.Result.Seconds * float64(time.Second)))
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
	warn := func(what string, rows []*Row, name func(*Row) string) {
		var names []string
		for _, row := range rows {
			if n := name(row); n != "" {
				names = append(names, n)
			}
		}
		if len(names) > 0 {
			warnings = append(warnings, fmt.Sprintf("%s (%d): %s", what, len(names), strings.Join(names, ", ")))
		}
	}
	learners := func(what string, is func(*Row) bool) {
		warn(what, c.Learners, func(row *Row) string {
			if is(row) {
				return row.Learner
			}
			return ""
		})
	}
	unmarked := func(status Status) func(*Row) bool {
		return func(row *Row) bool { _, ok := c.Mark(row); return row.Status == status && !ok }
	}
	learners("Not on the roster", func(row *Row) bool { return c.Roster != nil && row.Person == nil })
	learners("Nothing handed in", unmarked(Missing))
	learners("No mark, as no transcript could be read", unmarked(Unreadable))
	learners("No mark for the output of `lab run`, without --allow-scripted", unmarked(Scripted))
	learners("No mark in a gradebook, without --count-partial or an override, as something is unchecked or unmarked", unmarked(Partial))
	learners("Flagged for a look", func(row *Row) bool { return len(row.Flags) > 0 })
	warn("Ignored, as not transcripts", c.Rows, func(row *Row) string {
		if row.Status == Ignored {
			return row.Short
		}
		return ""
	})
	for _, o := range c.Unused {
		warnings = append(warnings, fmt.Sprintf("%s:%d: not used, as no learner is called %q", c.Overrides.File, o.row.Line, o.Learner))
	}
	return warnings
}
