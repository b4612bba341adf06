package class

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/lab/grader"
	"example.com/lab/internal/class/handin"
)

// A pile is the files that seem to be one learner's.
type pile struct {
	rows []*Row
	// vouched has the rows that more than their header puts here.
	vouched map[*Row]bool
}

// A pileKey is a person on the roster, or else a kind of evidence and the name that it gives.
type pileKey struct {
	person     *Person
	kind, name string
}

// byLearner returns each learner's rows. Files are put together only where the evidence agrees.
func (c *Class) byLearner(entries []*Entry) [][]*Row {
	var order []*pile
	piles := map[pileKey]*pile{}
	submitter := firstSigner(entries)
	for _, placed := range c.place(entries) {
		key := placed.row.pileKey()
		if c.OneSubmitter && placed.row.mayBe(submitter) {
			key = pileKey{kind: "upload"}
			placed.row.Learner = cmp.Or(submitter, placed.row.Learner)
		}
		if piles[key] == nil {
			piles[key] = &pile{vouched: map[*Row]bool{}}
			order = append(order, piles[key])
		}
		piles[key].rows = append(piles[key].rows, placed.row)
		piles[key].vouched[placed.row] = placed.vouched || c.OneSubmitter
	}
	var missing [][]*Row
	if c.Roster != nil && !c.OneSubmitter {
		for _, p := range c.Roster.People {
			if piles[pileKey{person: p}] == nil {
				missing = append(missing, []*Row{missingRow(p)})
			}
		}
	}
	everyoneIn := c.Roster != nil && len(missing) == 0
	var learners [][]*Row
	for _, p := range order {
		learners = append(learners, p.part(everyoneIn)...)
	}
	return append(learners, missing...)
}

func missingRow(p *Person) *Row {
	return &Row{Entry: &Entry{}, Learner: p.handle(), Person: p, Status: Missing, Verdict: grader.Error}
}

// A placedRow is a row, and whether more than its header says whose it is.
type placedRow struct {
	row     *Row
	vouched bool
}

// place returns a row for each entry, or for a group's entry one for each member.
func (c *Class) place(entries []*Entry) []placedRow {
	var notCanvas map[string]string
	// A shard sees too little to judge, and its JSON must keep what the names say.
	if len(entries) > 0 && entries[0].Place == nil {
		notCanvas = c.notCanvas(entries)
	}
	var placed []placedRow
	for _, original := range entries {
		e := *original
		doubt, mistaken := notCanvas[ownerKey(e.Owner)]
		if mistaken {
			e.Owner = handin.Owner{}
		}
		var a assignment
		if c.Roster != nil {
			a = c.Roster.assign(&e)
			doubt = a.doubt
		}
		vouched := e.Owner.System != "" || len(a.people) > 0 && !a.signedOnly ||
			e.signed() == "" || e.isNamedAsSigned()
		people := a.people
		if len(people) == 0 {
			people = []*Person{nil}
		}
		for _, p := range people {
			row := c.newRow(e)
			row.give(p, a.group)
			if doubt != "" {
				row.Flags = append(row.Flags, doubt)
			}
			if p == nil && a.doubt != "" && e.Owner.System == "" && len(c.Roster.called(e.signed())) == 1 {
				row.Learner = row.stem() // the header's name is that of someone who may have a row
			}
			placed = append(placed, placedRow{row, vouched})
		}
	}
	return placed
}

// give makes a row that of a person on the roster, unless p is nil.
func (row *Row) give(p *Person, group string) {
	if p == nil {
		return
	}
	row.Person, row.Learner, row.Group = p, p.handle(), group
	if group != "" {
		row.Notes = append(row.Notes, "handed in by the group "+group)
	}
}

// firstSigner returns the first name in a header that is more than a placeholder, or "".
func firstSigner(entries []*Entry) string {
	for _, e := range entries {
		if signed := e.signed(); signed != "" && !isPlaceholder(signed) {
			return signed
		}
	}
	return ""
}

// mayBe reports whether nothing in a row says that it is from anyone but signer.
func (row *Row) mayBe(signer string) bool {
	signed := row.signed()
	return row.Owner.System == "" &&
		(signed == "" || signed == signer || isPlaceholder(signed) ||
			resembles(signed, signer) || resembles(signer, signed))
}

func (row *Row) pileKey() pileKey {
	signed := row.signed()
	switch {
	case row.Person != nil:
		return pileKey{person: row.Person}
	case row.Owner.System != "":
		return pileKey{kind: "lms", name: ownerKey(row.Owner)}
	case signed != "" && row.Learner == signed:
		return pileKey{kind: "header", name: idKey(signed)}
	}
	return pileKey{kind: "file", name: row.Name}
}

// source is the same for files that may be taken for one person's on the strength of their header:
// those from one saved cluster and, if anyone might have typed that name, called alike too.
func (row *Row) source() string {
	if isPlaceholder(row.signed()) {
		return row.Traces.Cluster + " " + nameKey(row.chosenName())
	}
	return row.Traces.Cluster
}

// part returns the pile as one learner's rows, or as several learners' if two may have signed with one name.
// If everyone on the roster has handed in, there is no other learner whose a file could be.
func (p *pile) part(everyoneIn bool) [][]*Row {
	if len(p.rows) == 1 {
		return [][]*Row{p.rows}
	}
	kept, others := p.bySource()
	whole := len(kept) == 0 && len(others) == 1 || len(others) == 0
	first := p.rows[0]
	if whole || everyoneIn && first.Person != nil {
		p.flagUnlike()
		return [][]*Row{p.rows}
	}
	person, name := first.Person, first.Learner
	var files []string
	for _, row := range p.rows[:min(len(p.rows), 3)] {
		files = append(files, row.Short)
	}
	if len(p.rows) > len(files) {
		files = append(files, "others")
	}
	doubt := fmt.Sprintf("%s all go by the name %s, but may be different people's work, and are kept apart. "+
		"Name each file after its learner", List(files, len(files)), name)
	for _, rows := range others {
		for _, row := range rows {
			row.Person, row.Learner = nil, fmt.Sprintf("%s (%s)", name, rows[0].Short)
		}
	}
	if len(kept) == 0 && person != nil {
		kept = []*Row{missingRow(person)}
	}
	if len(kept) > 0 {
		others = append(others, kept)
	}
	for _, rows := range others {
		rows[0].Flags = append(rows[0].Flags, doubt)
	}
	return others
}

// bySource returns the rows that are vouched for or share a source with one that is, and the rest by source.
func (p *pile) bySource() (kept []*Row, others [][]*Row) {
	known := map[string]bool{}
	for _, row := range p.rows {
		if p.vouched[row] && row.Result != nil {
			known[row.source()] = true
		}
	}
	var unread []*Row // files that are no transcript say nothing of a source
	at := map[string]int{}
	for _, row := range p.rows {
		source := row.source()
		switch i, seen := at[source]; {
		case row.Result == nil:
			unread = append(unread, row)
		case known[source]:
			kept = append(kept, row)
		case seen:
			others[i] = append(others[i], row)
		default:
			at[source] = len(others)
			others = append(others, []*Row{row})
		}
	}
	if len(kept) == 0 && len(others) == 1 {
		return nil, others
	}
	return append(kept, unread...), others
}

// flagUnlike flags a pile whose transcripts count as one learner's although something about them differs.
func (p *pile) flagUnlike() {
	transcripts := slices.DeleteFunc(slices.Clone(p.rows), func(row *Row) bool { return row.Result == nil })
	for _, row := range transcripts[min(1, len(transcripts)):] {
		first := transcripts[0]
		vouched := p.vouched[row] && p.vouched[first]
		why := ""
		switch {
		case row.Result.Attempt == first.Result.Attempt && row.Result.Attempt != "":
		case row.Group != first.Group || row.Group != "" && row.Owner.ID != first.Owner.ID:
			why = "they are not one group's hand-in"
		case row.Person == nil && row.signed() != "" && first.signed() != "" &&
			idKey(row.signed()) != idKey(first.signed()):
			why = fmt.Sprintf("they were recorded as %s and %s", first.signed(), row.signed())
		case vouched && (row.Person != nil || row.Owner.System != ""):
		case row.Traces.Cluster != first.Traces.Cluster:
			why = "they are from different machines or clusters"
		case vouched:
		case nameKey(row.chosenName()) != nameKey(first.chosenName()) || isPlaceholder(row.signed()):
			why = "only the name given to `lab start` says so"
		}
		if why != "" {
			row.Flags = append(row.Flags,
				fmt.Sprintf("%s and %s count as one learner's, but %s", first.Short, row.Short, why))
			return
		}
	}
}
