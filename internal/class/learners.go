package class

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"example.com/lab/grader"
	"example.com/lab/internal/class/handin"
	"example.com/lab/internal/class/naming"
	"example.com/lab/internal/class/roster"
	"example.com/lab/internal/transcript"
)

// A pileKey is a person on the roster, or else a kind of evidence and the name that it gives.
type pileKey struct {
	person     *roster.Person
	kind, name string
}

// byLearner returns each learner's rows. Files are put together only where the evidence agrees.
func (c *Class) byLearner(entries []*Entry) [][]*Row {
	var order []pileKey
	piles := map[pileKey]pile{}
	submitter := firstSigner(entries)
	for _, row := range c.rowsOf(entries) {
		key := row.pileKey()
		if c.OneSubmitter && row.mayBe(submitter) {
			key = pileKey{kind: "upload"}
			row.Learner = cmp.Or(submitter, row.Learner)
		}
		if piles[key] == nil {
			order = append(order, key)
		}
		piles[key] = append(piles[key], row)
	}
	var absent []*roster.Person
	if c.Roster != nil && !c.OneSubmitter {
		absent = slices.DeleteFunc(slices.Clone(c.Roster.People), func(p *roster.Person) bool {
			return piles[pileKey{person: p}] != nil
		})
	}
	var learners [][]*Row
	for _, key := range order {
		learners = append(learners, piles[key].learners(absent)...)
	}
	for _, p := range absent {
		learners = append(learners, []*Row{missingRow(p)})
	}
	return learners
}

func missingRow(p *roster.Person) *Row {
	return &Row{Entry: &Entry{}, Learner: p.Label(), Person: p, Status: Missing, Verdict: grader.Error}
}

// rowsOf returns a row for each entry, or for a group's entry one for each member.
func (c *Class) rowsOf(entries []*Entry) []*Row {
	var notCanvas map[string]string
	// A shard sees too little to judge, and its JSON must keep what the names say.
	if len(entries) > 0 && entries[0].Place == nil {
		notCanvas = c.notCanvas(entries)
	}
	var rows []*Row
	for _, original := range entries {
		e := *original
		flag, mistaken := notCanvas[ownerKey(e.Owner)]
		if mistaken {
			e.Owner = handin.Owner{}
		}
		a := roster.Assignment{Flag: flag}
		if c.Roster != nil {
			a = c.Roster.Assign(e.clues())
		}
		if len(a.People) == 0 {
			rows = append(rows, c.assignedRow(e, a, nil))
		}
		for _, p := range a.People {
			rows = append(rows, c.assignedRow(e, a, p))
		}
	}
	return rows
}

// assignedRow returns an entry's row for one of the people that it is assigned to, or for nobody if p is nil.
func (c *Class) assignedRow(e Entry, a roster.Assignment, p *roster.Person) *Row {
	row := c.newRow(e)
	row.corroborated = c.OneSubmitter || e.Owner.System != "" || p != nil && !a.SignedOnly ||
		e.signed() == "" || e.isNamedAsSigned()
	if a.Flag != "" {
		row.Flags = append(row.Flags, a.Flag)
	}
	switch {
	case p != nil:
		row.Person, row.Learner, row.Group = p, p.Label(), a.Group
	case c.Roster != nil && a.Flag != "" && e.Owner.System == "" && c.Roster.Only(e.signed()) != nil:
		row.Learner = row.stem() // the header's name is that of someone who may have a row
	}
	if row.Group != "" {
		row.Notes = append(row.Notes, "handed in by the group "+row.Group)
	}
	return row
}

// firstSigner returns the first name under which a person recorded work, or else the first
// number, or "". A placeholder does not count.
func firstSigner(entries []*Entry) string {
	number := ""
	for _, e := range entries {
		switch signed := e.signed(); {
		case signed == "" || naming.IsPlaceholder(signed) || e.Result.Mode != transcript.Person:
		case naming.IsNumber(signed):
			number = cmp.Or(number, signed)
		default:
			return signed
		}
	}
	return number
}

// mayBe reports whether nothing in a row says that it is from anyone but signer.
func (row *Row) mayBe(signer string) bool {
	signed := row.signed()
	if row.Owner.System != "" {
		return false
	}
	mayBeTheirID := naming.IsNumber(signed) && !naming.IsNumber(signer)
	return signed == "" || signed == signer || naming.IsPlaceholder(signed) || mayBeTheirID ||
		naming.Resembles(signed, signer) || naming.Resembles(signer, signed)
}

func (row *Row) pileKey() pileKey {
	signed := row.signed()
	switch {
	case row.Person != nil:
		return pileKey{person: row.Person}
	case row.Owner.System != "":
		return pileKey{kind: "lms", name: ownerKey(row.Owner)}
	case signed != "" && row.Learner == signed:
		return pileKey{kind: "header", name: naming.IDKey(signed)}
	}
	return pileKey{kind: "file", name: row.Name}
}

// nameApart gives namesakes names of their own.
func nameApart(learners [][]*Row) {
	count := map[string]int{}
	for _, rows := range learners {
		if !rows[0].Stray || rows[0].Owner.System != "" {
			count[naming.IDKey(rows[0].Learner)]++
		}
	}
	for _, rows := range learners {
		name := rows[0].Learner
		if count[naming.IDKey(name)] > 1 {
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
		order := cmp.Compare(b.rank(), a.rank())
		if a.Score == nil || b.Score == nil {
			return order
		}
		if c.Best {
			order = cmp.Or(cmp.Compare(c.share(b), c.share(a)), order)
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
			why := cmp.Or(row.Problem, "it is from `lab run`")
			first.Notes = append(first.Notes, fmt.Sprintf("%s does not count: %s", row.Short, why))
		}
		for _, flag := range row.Flags {
			if len(first.Flags) < maxFlags && !slices.Contains(first.Flags, flag) {
				first.Flags = append(first.Flags, flag)
			}
		}
		row.Status, row.Flags = Replaced, nil
		row.Notes = []string{fmt.Sprintf("%s is replaced by %s", row.Short, first.Short)}
	}
}

// rank puts a finished attempt over one that was begun later and left, and any attempt over other files.
func (row *Row) rank() int {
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
