package class

import (
	"fmt"
	"slices"

	"example.com/lab/grader"
	"example.com/lab/internal/class/naming"
	"example.com/lab/internal/text"
)

// override applies the overrides. A learner is found by any name that a run with
// or without a roster gives them, so that the file outlives such changes.
func (c *Class) override() error {
	if c.Overrides == nil {
		return nil
	}
	c.MaxScore = c.Overrides.mostFor(c.Lab)
	shown, known, groups := naming.Index[*Row]{}, naming.Index[*Row]{}, naming.Index[*Row]{}
	for _, row := range c.Learners {
		shown.Add(naming.IDKey(row.Learner), row)
		for _, name := range row.otherNames() {
			known.Add(naming.IDKey(name), row)
		}
		if row.Group != "" {
			groups.Add(naming.Key(row.Group), row)
		}
	}
	var ofGroups []Override
	for _, o := range c.Overrides.List {
		rows := shown[naming.IDKey(o.Learner)]
		if len(rows) == 0 {
			rows = known[naming.IDKey(o.Learner)]
		}
		switch {
		case len(rows) == 0 && len(groups[naming.Key(o.Learner)]) > 0:
			ofGroups = append(ofGroups, o)
		case len(rows) == 0:
			c.Unused = append(c.Unused, o)
		case len(rows) > 1:
			return c.Overrides.Errorf(o.row, "%q may be %q or %q", o.Learner, rows[0].Learner, rows[1].Learner)
		case rows[0].Override(o.Item) != nil:
			return c.Overrides.repeated(*rows[0].Override(o.Item), o)
		default:
			rows[0].Overrides = append(rows[0].Overrides, o)
		}
	}
	// A member's own row outranks the group's.
	for _, o := range ofGroups {
		members := groups[naming.Key(o.Learner)]
		for _, row := range members {
			earlier := row.Override(o.Item)
			switch {
			case row.Group != members[0].Group:
				return c.Overrides.Errorf(o.row, "%q may be %q or %q", o.Learner, members[0].Group, row.Group)
			case earlier == nil:
				row.Overrides = append(row.Overrides, o)
			case naming.Key(earlier.Learner) == naming.Key(o.Learner):
				return c.Overrides.repeated(*earlier, o)
			}
		}
	}
	for _, row := range c.Learners {
		for _, o := range row.Overrides {
			// Without work, it is only flagged.
			if err := c.Overrides.check(o, c.editionOf(row)); err != nil && row.Worked() {
				return err
			}
		}
		c.rescore(row)
	}
	return nil
}

func (all *Overrides) repeated(earlier, o Override) error {
	return all.Errorf(o.row, "line %d already has %s for %q", earlier.row.Line, o.Item, o.Learner)
}

// otherNames returns what else the overrides may call a learner.
func (row *Row) otherNames() []string {
	var names []string
	if row.Person != nil {
		names = append([]string{row.Person.Name}, row.Person.IDs...)
	}
	if row.Group != "" { // the file's names are not one member's
		return names
	}
	o := row.Owner
	names = append(names, o.Name, o.ID, o.Name+" ("+o.ID+")", row.Short, row.stem())
	if o.System == "" { // or else a learner could sign as another to get their marks
		names = append(names, row.signed())
	}
	return names
}

// Override returns the row's override for an item, or nil.
func (row *Row) Override(item string) *Override {
	if i := slices.IndexFunc(row.Overrides, func(o Override) bool { return o.Item == item }); i >= 0 {
		return &row.Overrides[i]
	}
	return nil
}

func (row *Row) points(item string) *float64 {
	if o := row.Override(item); o != nil {
		return o.Points
	}
	return nil
}

// Step returns the score and verdict of a step of a row that Worked, after any override.
func (row *Row) Step(s grader.StepResult) (float64, grader.Verdict) {
	switch points := row.points(s.ID); {
	case points == nil:
		return s.Score, s.Verdict
	case *points < s.MaxScore:
		return *points, grader.Fail
	default:
		return *points, grader.Pass
	}
}

func (c *Class) rescore(row *Row) {
	hasPoints := func(o Override) bool { return o.Points != nil }
	if row.Worked() {
		c.rescoreSteps(row)
	} else if slices.ContainsFunc(row.Overrides, hasPoints) && row.points(Total) == nil {
		row.Flags = append(row.Flags, "has overrides but no graded work: only the item total gives a mark")
	}
	if total := row.points(Total); total != nil && c.Lab.Step(Total) == nil {
		row.Score = new(*total)
		if row.Status == Partial {
			row.Status = Graded
		}
	}
	if adjust := row.points(Adjust); adjust != nil && row.Score != nil && c.Lab.Step(Adjust) == nil {
		*row.Score += *adjust
	}
	if row.Score != nil {
		row.Score = new(grader.RoundScore(max(*row.Score, 0)))
	}
	c.applyPassMark(row)
}

func (c *Class) rescoreSteps(row *Row) {
	score, overridden := 0.0, false
	var verdicts []grader.Verdict
	var unmarked []string
	for _, s := range row.Result.Steps {
		points, verdict := row.Step(s)
		score += points
		verdicts = append(verdicts, verdict)
		overridden = overridden || row.points(s.ID) != nil
		for _, a := range s.Answers {
			item := QuestionItem(s.ID, a.Question)
			points := row.points(item)
			if points == nil {
				if a.Given && c.Overrides.Worth[item] > 0 {
					unmarked = append(unmarked, item)
				}
				continue
			}
			score += *points
			marked := row.Override(item).Answer
			if marked != "" && naming.Key(marked) != naming.Key(Excerpt(a.Text)) {
				row.Flags = append(row.Flags, fmt.Sprintf("the answer to %s has changed since it was marked", item))
			}
		}
	}
	row.Score = &score
	if overridden && !slices.Contains(verdicts, grader.Error) {
		row.Status, row.Verdict = Graded, grader.Pass
		if slices.Contains(verdicts, grader.Fail) {
			row.Verdict = grader.Fail
		}
	}
	if len(unmarked) > 0 {
		row.Status = Partial
		row.Notes = append(row.Notes, "not marked yet: "+text.List(unmarked, 4))
	}
}
