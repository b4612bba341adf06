package class

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/lab/grader"
	"example.com/lab/internal/class/naming"
	"example.com/lab/internal/class/sheet"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/text"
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

// ReadOverrides reads the overrides for a lab, given the outline of each of its editions.
// Its errors are marked as bad input.
func ReadOverrides(file string, editions ...*grader.Result) (*Overrides, error) {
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
	h, items := s.Header, itemsOf(editions)
	learner, item, points, outOf := h.Column("learner"), h.Column("item"), h.Column("points"), h.Column("out of")
	comment, answer := h.Column("comment", "comments"), h.Column("answer")
	for _, row := range s.Rows {
		o := Override{Learner: row.Cell(learner), Comment: row.Cell(comment), Answer: row.Cell(answer), row: row}
		if row.Cell(points)+row.Cell(outOf)+o.Comment == "" {
			continue
		}
		o.Item = items[naming.IDKey(row.Cell(item))]
		if o.Item == "" {
			return nil, fault.WithHint(s.Errorf(row, "the lab has no item %.40q", row.Cell(item)),
				"an item is a step's id or number, STEP/QUESTION, %s or %s", Total, Adjust)
		}
		if s.Comma == ',' && comment == points+1 && naming.IsNumber(o.Comment) && row.Cell(points) != "" {
			err := s.Errorf(row, "%s,%s may be points and a comment, or one number", row.Cell(points), o.Comment)
			return nil, fault.WithHint(err, "write a number with a decimal point, or put a word in the comment")
		}
		o.Points, err = number(row.Cell(points))
		if err != nil {
			return nil, s.Errorf(row, "points: %v", err)
		}
		if err := all.setWorth(o.Item, row.Cell(outOf)); err != nil {
			return nil, s.Errorf(row, "out of: %v", err)
		}
		if o.Points != nil || o.Comment != "" {
			all.List = append(all.List, o)
		}
	}
	for _, o := range all.List {
		suits := func(lab *grader.Result) bool { return all.check(o, lab) == nil }
		if !slices.ContainsFunc(editions, suits) {
			has := func(lab *grader.Result) bool { return hasItem(lab, o.Item) }
			return nil, all.check(o, editions[slices.IndexFunc(editions, has)])
		}
	}
	return all, nil
}

// itemsOf maps each way to write an item to the item.
func itemsOf(editions []*grader.Result) map[string]string {
	var steps []grader.StepResult
	for _, lab := range editions {
		steps = append(steps, lab.Steps...)
	}
	items := map[string]string{Total: Total, Adjust: Adjust}
	for _, s := range steps {
		items[fmt.Sprint(s.Number)] = s.ID
	}
	for _, s := range steps {
		items[naming.IDKey(s.ID)] = s.ID
		for _, a := range s.Answers {
			items[naming.IDKey(QuestionItem(s.ID, a.Question))] = QuestionItem(s.ID, a.Question)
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

// hasItem reports whether an item, of some edition of a lab, is one of this edition.
func hasItem(lab *grader.Result, item string) bool {
	id, question, isQuestion := strings.Cut(item, "/")
	s := lab.Step(id)
	return !isQuestion ||
		s != nil && slices.ContainsFunc(s.Answers, func(a grader.Answer) bool { return a.Question == question })
}

// mostFor is the highest score on an edition of the lab, with what its written answers are worth. all may be nil.
func (all *Overrides) mostFor(lab *grader.Result) float64 {
	most := lab.MaxScore
	if all == nil {
		return most
	}
	for item, worth := range all.Worth {
		if hasItem(lab, item) {
			most += worth
		}
	}
	return grader.RoundScore(most)
}

// check catches slips such as 10 for 1.0, in an override for work on an edition of the lab.
func (all *Overrides) check(o Override, lab *grader.Result) error {
	whole := all.mostFor(lab)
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
	case !hasItem(lab, o.Item):
		return all.Errorf(o.row, "the edition of the lab that %q did has no %s", o.Learner, o.Item)
	case o.Points != nil && (*o.Points < least || *o.Points > most):
		err := all.Errorf(o.row, "%s points for %s, which takes from %s to %s",
			sheet.Number(*o.Points), o.Item, sheet.Number(least), sheet.Number(most))
		return fault.WithHint(err, "extra credit and penalties go under the item %s", Adjust)
	}
	return nil
}

// Excerpt is as much of an answer as a spreadsheet's cell is sure to hold, without control characters.
func Excerpt(answer string) string {
	return text.Head(strings.Map(func(r rune) rune {
		if text.IsControl(r) || r == '\n' || r == '\t' {
			return ' '
		}
		return r
	}, answer), 16<<10)
}
