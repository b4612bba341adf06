package class

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"example.com/lab/grader"
	"example.com/lab/internal/class/sheet"
	"example.com/lab/internal/fault"
)

// The items that are not a step or a question.
const (
	Total  = "total"  // replaces the whole score
	Adjust = "adjust" // is added to it
)

// An Override is an instructor's mark or comment on one item of one learner's work.
type Override struct {
	Learner string `json:"-"`
	// Item is a step's id, whose score Points replaces; STEP/QUESTION, for which Points is added; Total; or Adjust.
	Item    string   `json:"item"`
	Points  *float64 `json:"points"`
	Comment string   `json:"comment,omitempty"`
	// Answer is the written answer that was marked, if the file says.
	Answer string `json:"-"`

	row sheet.Row
}

// Overrides are an overrides file.
type Overrides struct {
	*sheet.Sheet
	List []Override
	// Worth is what each written answer adds to the highest score, by item.
	Worth map[string]float64
}

// QuestionItem names a question in an overrides file.
func QuestionItem(step, question string) string { return step + "/" + question }

// ReadOverrides reads the overrides for a lab. Its errors are marked as bad input.
func ReadOverrides(file string, lab *grader.Result) (*Overrides, error) {
	s, err := sheet.Read(file, func(h sheet.Header) bool {
		return h.Column("learner") >= 0 && h.Column("item") >= 0 && h.Column("points") >= 0
	})
	if errors.Is(err, sheet.ErrNoHeader) {
		err = fault.WithHint(err, "they are learner, item and points; `--format overrides` writes a file to fill in")
	}
	if err != nil {
		return nil, err
	}
	all := &Overrides{Sheet: s, Worth: map[string]float64{}}
	h, items := s.Header, itemsOf(lab)
	learner, item, points, outOf := h.Column("learner"), h.Column("item"), h.Column("points"), h.Column("out of")
	comment, answer := h.Column("comment", "comments"), h.Column("answer")
	for _, row := range s.Rows {
		o := Override{Learner: row.Cell(learner), Comment: row.Cell(comment), Answer: row.Cell(answer), row: row}
		if row.Cell(points)+row.Cell(outOf)+o.Comment == "" {
			continue
		}
		if o.Item = items[idKey(row.Cell(item))]; o.Item == "" {
			return nil, fault.WithHint(s.Errorf(row, "the lab has no item %.40q", row.Cell(item)), "an item is a step's id or number, STEP/QUESTION, %s or %s", Total, Adjust)
		}
		if o.Points, err = number(row.Cell(points)); err != nil {
			return nil, s.Errorf(row, "points: %v", err)
		}
		if err := all.setWorth(o.Item, row.Cell(outOf)); err != nil {
			return nil, s.Errorf(row, "out of: %v", err)
		}
		if o.Points != nil || o.Comment != "" {
			all.List = append(all.List, o)
		}
	}
	return all, all.checkRanges(lab)
}

// itemsOf maps each way to write an item to the item.
func itemsOf(lab *grader.Result) map[string]string {
	items := map[string]string{Total: Total, Adjust: Adjust}
	for _, s := range lab.Steps {
		items[fmt.Sprint(s.Number)] = s.ID
	}
	for _, s := range lab.Steps {
		items[idKey(s.ID)] = s.ID
		for _, a := range s.Answers {
			items[idKey(QuestionItem(s.ID, a.Question))] = QuestionItem(s.ID, a.Question)
		}
	}
	return items
}

func number(cell string) (*float64, error) {
	if cell == "" {
		return nil, nil
	}
	n, err := sheet.ParseNumber(cell)
	return &n, err
}

func (all *Overrides) setWorth(item, cell string) error {
	worth, err := number(cell)
	switch earlier, set := all.Worth[item]; {
	case worth == nil || err != nil:
		return err
	case !strings.Contains(item, "/"):
		return errors.New("only a written answer takes one; the lab file says what a step is worth")
	case *worth < 0:
		return fmt.Errorf("%s is below zero", cell)
	case set && earlier != *worth:
		return fmt.Errorf("%s, but an earlier row has %s for %s", cell, sheet.Number(earlier), item)
	}
	all.Worth[item] = *worth
	return nil
}

func (all *Overrides) extra() (sum float64) {
	for _, worth := range all.Worth {
		sum += worth
	}
	return grader.RoundScore(sum)
}

// checkRanges catches slips such as 10 for 1.0.
func (all *Overrides) checkRanges(lab *grader.Result) error {
	whole := grader.RoundScore(lab.MaxScore + all.extra())
	for _, o := range all.List {
		least, most := -whole, whole
		if worth, ok := all.Worth[o.Item]; ok {
			least, most = 0, worth
		} else if s := lab.Step(o.Item); s != nil {
			least, most = 0, s.MaxScore
		} else if o.Item == Total {
			least = 0
		}
		switch {
		case o.Learner == "":
			return all.Errorf(o.row, "no learner is named")
		case o.Points != nil && (*o.Points < least || *o.Points > most):
			return fault.WithHint(all.Errorf(o.row, "%s points for %s, which takes from %s to %s", sheet.Number(*o.Points), o.Item, sheet.Number(least), sheet.Number(most)),
				"extra credit and penalties go under the item %s", Adjust)
		}
	}
	return nil
}

// override applies the overrides. A learner is found by any name that a run with
// or without a roster gives them, so that the file outlives such changes.
func (c *Class) override() error {
	if c.Overrides == nil {
		return nil
	}
	c.MaxScore = grader.RoundScore(c.MaxScore + c.Overrides.extra())
	shown, known, groups := index[*Row]{}, index[*Row]{}, index[*Row]{}
	for _, row := range c.Learners {
		shown.add(idKey(row.Learner), row)
		for _, name := range row.otherNames() {
			known.add(idKey(name), row)
		}
		if row.Group != "" {
			groups.add(nameKey(row.Group), row)
		}
	}
	var ofGroups []Override
	for _, o := range c.Overrides.List {
		rows := shown[idKey(o.Learner)]
		if len(rows) == 0 {
			rows = known[idKey(o.Learner)]
		}
		switch {
		case len(rows) == 0 && len(groups[nameKey(o.Learner)]) > 0:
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
		members := groups[nameKey(o.Learner)]
		for _, row := range members {
			earlier := row.Override(o.Item)
			switch {
			case row.Group != members[0].Group:
				return c.Overrides.Errorf(o.row, "%q may be %q or %q", o.Learner, members[0].Group, row.Group)
			case earlier == nil:
				row.Overrides = append(row.Overrides, o)
			case nameKey(earlier.Learner) == nameKey(o.Learner):
				return c.Overrides.repeated(*earlier, o)
			}
		}
	}
	for _, row := range c.Learners {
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
func (row *Row) Step(s *grader.StepResult) (float64, grader.Verdict) {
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
	if row.Worked() {
		c.rescoreSteps(row)
	} else if slices.ContainsFunc(row.Overrides, func(o Override) bool { return o.Points != nil }) && row.points(Total) == nil {
		row.Flags = append(row.Flags, "has overrides but no graded work: only the item total gives a mark")
	}
	if total := row.points(Total); total != nil && c.Lab.Step(Total) == nil {
		if row.Score = new(*total); row.Status == Partial {
			row.Status = Graded
		}
	}
	if adjust := row.points(Adjust); adjust != nil && row.Score != nil && c.Lab.Step(Adjust) == nil {
		*row.Score += *adjust
	}
	if row.Score != nil {
		row.Score = new(grader.RoundScore(max(*row.Score, 0)))
	}
}

func (c *Class) rescoreSteps(row *Row) {
	score, overridden := 0.0, false
	var verdicts []grader.Verdict
	var unmarked []string
	for i := range row.Result.Steps {
		s := &row.Result.Steps[i]
		points, verdict := row.Step(s)
		score, verdicts, overridden = score+points, append(verdicts, verdict), overridden || row.points(s.ID) != nil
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
			if marked := row.Override(item).Answer; marked != "" && nameKey(marked) != nameKey(Excerpt(a.Text)) {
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
		row.Status, row.Notes = Partial, append(row.Notes, "not marked yet: "+List(unmarked, 4))
	}
}

// Excerpt is as much of an answer as a spreadsheet's cell is sure to hold, without control characters.
func Excerpt(answer string) string {
	text := []rune(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return ' '
		}
		return r
	}, answer))
	return string(text[:min(len(text), 16<<10)])
}
