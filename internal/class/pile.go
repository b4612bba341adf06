package class

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/lab/internal/class/handin"
	"example.com/lab/internal/class/naming"
	"example.com/lab/internal/class/roster"
	"example.com/lab/internal/text"
)

// A pile is the files that go by one name. They are one learner's, unless two people have used the name.
type pile []*Row

// learners returns the pile as one learner's rows, or as several learners'.
// absent is everyone on the roster who has no pile.
func (p pile) learners(absent []*roster.Person) [][]*Row {
	first := p[0]
	if len(p) == 1 && first.Person != nil && first.restsOnPlaceholder() && len(absent) > 0 {
		first.Flags = append(first.Flags, fmt.Sprintf(
			"only the name %s, which anyone may have copied from an example, says that %s is this learner's",
			first.signed(), first.Short))
	}
	if len(p) == 1 {
		return [][]*Row{p}
	}
	kept, others := p.bySource()
	if len(others) == 0 || len(kept) == 0 && len(others) == 1 || p.isOneLearners(absent) {
		p.flagDifferences()
		return [][]*Row{p}
	}
	return p.keepApart(kept, others)
}

func (p pile) transcripts() pile {
	return slices.DeleteFunc(slices.Clone(p), func(row *Row) bool { return row.Result == nil })
}

// isOneLearners reports whether transcripts from several sources can be taken
// for one learner's, as they are after a reinstall or on a second computer.
func (p pile) isOneLearners(absent []*roster.Person) bool {
	work := p.transcripts()
	first := work[0]
	signedOtherwise := func(row *Row) bool { return naming.IDKey(row.signed()) != naming.IDKey(first.signed()) }
	switch {
	case p.hasNamesakes() && (first.signed() == "" || slices.ContainsFunc(work, signedOtherwise)):
		return false
	case first.Person != nil && len(absent) == 0 && !p.hasNamesakes():
		return true // there is nobody else whose a file could be
	case slices.ContainsFunc(work, (*Row).restsOnPlaceholder) || work.overlaps():
		return false
	}
	mayBeAnothers := func(row *Row) bool {
		mayBeSigner := func(other *roster.Person) bool { return other.MayBe(row.signed()) }
		return row.Person != nil && !row.corroborated && slices.ContainsFunc(absent, mayBeSigner)
	}
	labelledOtherwise := func(row *Row) bool { return row.label() != first.label() }
	namedAlike := p.hasNamesakes() || !slices.ContainsFunc(work, labelledOtherwise)
	return namedAlike && !slices.ContainsFunc(work, mayBeAnothers)
}

// restsOnPlaceholder reports whether all that says whose a file is, is a name that anyone might have typed.
func (row *Row) restsOnPlaceholder() bool {
	return !row.corroborated && naming.IsPlaceholder(row.signed())
}

// hasNamesakes reports whether an LMS says that several of its users handed in the files. That
// happens when they have one name, and the roster lacks the ids that would tell them apart.
func (p pile) hasNamesakes() bool {
	ids := map[string]string{}
	return slices.ContainsFunc(p, func(row *Row) bool {
		o := row.Owner
		if o.ID == "" || row.Group != "" || row.Result == nil {
			return false
		}
		ids[o.System] = cmp.Or(ids[o.System], o.ID)
		return ids[o.System] != o.ID
	})
}

// overlaps reports whether two different attempts were under way at once. The pile holds only transcripts.
func (p pile) overlaps() bool {
	byStart := slices.SortedFunc(slices.Values(p), func(a, b *Row) int {
		return a.Result.Started.Compare(b.Result.Started)
	})
	for i := 1; i < len(byStart); i++ {
		earlier, later := byStart[i-1], byStart[i]
		if earlier.Result.Attempt != later.Result.Attempt && later.Result.Started.Before(earlier.ended()) {
			return true
		}
	}
	return false
}

// sources returns a function that gives the same for files that are surely from one person. That is those of one
// saved cluster, unless anyone might have typed the name in their header, or the LMS knows several by that name.
func (p pile) sources() func(*Row) string {
	namesakes, overlaps := p.hasNamesakes(), p.transcripts().overlaps()
	return func(row *Row) string {
		switch {
		case namesakes:
			return ownerKey(row.Owner)
		case naming.IsPlaceholder(row.signed()) && overlaps:
			return row.Result.Attempt
		case naming.IsPlaceholder(row.signed()):
			return row.Traces.Cluster + " " + row.label()
		}
		return row.Traces.Cluster
	}
}

// bySource returns the rows that are corroborated or share a source with one that is, and the rest by source.
func (p pile) bySource() (kept []*Row, others [][]*Row) {
	sourceOf, namesakes := p.sources(), p.hasNamesakes()
	known := map[string]bool{}
	for _, row := range p.transcripts() {
		if row.corroborated && !namesakes {
			known[sourceOf(row)] = true
		}
	}
	var unread []*Row // files that are no transcript say nothing of a source
	position := map[string]int{}
	for _, row := range p {
		if row.Result == nil {
			unread = append(unread, row)
			continue
		}
		source := sourceOf(row)
		switch i, seen := position[source]; {
		case known[source]:
			kept = append(kept, row)
		case seen:
			others[i] = append(others[i], row)
		default:
			position[source] = len(others)
			others = append(others, []*Row{row})
		}
	}
	if len(kept) == 0 && len(others) == 1 {
		return nil, others
	}
	return append(kept, unread...), others
}

// keepApart leaves the pile's name to kept, makes a learner of each of others, and flags them all.
func (p pile) keepApart(kept []*Row, others [][]*Row) [][]*Row {
	person, name := p[0].Person, p[0].Learner
	var files []string
	for _, row := range p[:min(len(p), 3)] {
		files = append(files, row.Short)
	}
	if len(p) > len(files) {
		files = append(files, "others")
	}
	remedy := "Name each file after its learner"
	if p.hasNamesakes() {
		remedy = "Use a roster that has the ids in their names"
	}
	flag := fmt.Sprintf("%s all go by the name %s, but may be different people's work, and are kept apart. %s",
		text.List(files, len(files)), name, remedy)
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
		rows[0].Flags = append(rows[0].Flags, flag)
	}
	return others
}

// flagDifferences flags a pile whose transcripts count as one learner's although something about them differs.
func (p pile) flagDifferences() {
	work := p.transcripts()
	for i := 1; i < len(work); i++ {
		if why := difference(work[0], work[i]); why != "" {
			flag := fmt.Sprintf("%s and %s count as one learner's, but %s", work[0].Short, work[i].Short, why)
			work[i].Flags = append(work[i].Flags, flag)
			return
		}
	}
}

// difference says why two transcripts might be different people's, or returns "".
func difference(a, b *Row) string {
	corroborated := a.corroborated && b.corroborated
	bothSigned := a.signed() != "" && b.signed() != ""
	switch {
	case b.Result.Attempt == a.Result.Attempt && b.Result.Attempt != "":
	case b.Group != a.Group || b.Group != "" && b.Owner.ID != a.Owner.ID:
		return "they are not one group's hand-in"
	case pile{a, b}.hasNamesakes():
		return "the LMS gave them different ids"
	case b.Person == nil && bothSigned && naming.IDKey(b.signed()) != naming.IDKey(a.signed()):
		return fmt.Sprintf("they were recorded as %s and %s", a.signed(), b.signed())
	case corroborated && (b.Person != nil || b.Owner.System == handin.Moodle):
	case b.Owner.System != "" && naming.Resembles(b.Owner.Name, b.signed()):
	case b.Traces.Cluster != a.Traces.Cluster:
		return "they are from different machines or clusters"
	case corroborated:
	case b.label() != a.label() || naming.IsPlaceholder(b.signed()):
		return "only the name given to `lab start` says so"
	}
	return ""
}
