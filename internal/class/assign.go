package class

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"example.com/lab/internal/class/handin"
)

// An assignment is whom on the roster a file belongs to: one person, a group's members, or nobody.
type assignment struct {
	people []*Person
	group  string
	// signedOnly means that nothing but the transcript's header says so.
	signedOnly bool
	// doubt is what does not agree, for a flag.
	doubt string
}

func to(p *Person) assignment { return assignment{people: []*Person{p}} }

func toNobody(format string, args ...any) assignment {
	return assignment{doubt: fmt.Sprintf(format, args...)}
}

// assign finds whose a file is. What an LMS says is never overruled by what a learner typed.
func (r *Roster) assign(e *Entry) assignment {
	var a assignment
	if e.Owner.System != "" {
		a = r.byOwner(e)
	} else {
		a = r.byOwnWords(e)
	}
	signer := r.only(e.signed())
	if a.doubt != "" || len(a.people) == 0 || signer == nil || slices.Contains(a.people, signer) {
		return a
	}
	if a.group == "" || signer.group != a.group {
		a.doubt = fmt.Sprintf("%s was recorded under the name of %s", e.Short, signer.handle())
	}
	return a
}

// confirmed returns the people whom both the id and the name in a file's name mean,
// or the name alone if the roster lacks such ids.
func (r *Roster) confirmed(o handin.Owner) []*Person {
	people := slices.DeleteFunc(slices.Clone(r.byLMS[o.System+idKey(o.ID)]), func(p *Person) bool {
		return !r.bearsName(p, o)
	})
	if len(people) > 0 || r.hasIDsOf(o.System) { // a namesake with another id is then another person
		return people
	}
	return r.byName[nameKey(o.Name)]
}

func (r *Roster) byOwner(e *Entry) assignment {
	o, signer := e.Owner, r.only(e.signed())
	if groups := r.groups[nameKey(o.Name)]; len(groups) > 0 {
		return r.byGroup(e, groups)
	}
	switch people := r.confirmed(o); {
	case len(people) == 1:
		a := to(people[0])
		// Before it named groups' folders by id, Moodle gave each member a copy under GROUP-NAME.
		if p := people[0]; p.group != "" && nameKey(o.Name) == nameKey(p.group+p.Name) {
			a.group = p.group
		}
		return a
	case slices.Contains(people, signer):
		return to(signer)
	case len(people) > 1:
		return namesakes(people)
	}
	holders := r.byLMS[o.System+idKey(o.ID)]
	switch {
	case len(holders) == 0 && r.columns.name < 0 && r.columns.last < 0 && !r.hasIDsOf(o.System):
		return toNobody("%s is known by a name, and the roster has no column of names; %s", e.Short, languageHint)
	case len(holders) == 0:
		return assignment{}
	case len(holders) > 1:
		return toNobody("%d people on the roster have the id %s", len(holders), o.ID)
	}
	holder := holders[0]
	switch {
	case o.System == handin.Canvas && holder.Name == "":
		return to(holder)
	case signer == holder || o.System == handin.Canvas && r.columns.fromCanvas && len(r.called(o.Name)) == 0:
		a := to(holder)
		a.doubt = e.Short + " has this learner's id under another name; " +
			"if that is a group's, list its members with --groups"
		return a
	}
	return toNobody("%s is given to nobody: %s is the id of %s, who has another name. It may be a group's, "+
		"whose members --groups can list, or the roster may be another assignment's", e.Short, o.ID, holder.handle())
}

// byGroup assigns a file that is named after one of groups, whose names differ only in case or punctuation.
func (r *Roster) byGroup(e *Entry, groups []string) assignment {
	o := e.Owner
	holders := r.byLMS[o.System+idKey(o.ID)]
	switch {
	case o.System == handin.Canvas && len(holders) == 1 && r.columns.fromCanvas:
		groups = slices.DeleteFunc(slices.Clone(groups), func(group string) bool {
			return !slices.Contains(r.members[group], holders[0])
		})
		if len(groups) == 0 {
			return toNobody("%s is given to nobody: it has the id of %s, who is not in that group",
				e.Short, holders[0].handle())
		}
	case slices.Contains(groups, o.Name):
		groups = []string{o.Name}
	}
	if len(groups) > 1 {
		return toNobody("%s is given to nobody: it may be from any of the groups %s", e.Short, List(groups, 4))
	}
	return assignment{people: r.members[groups[0]], group: groups[0]}
}

func namesakes(people []*Person) assignment {
	return toNobody("%d people on the roster go by this name", len(people))
}

// byOwnWords assigns a file by what a person called it, and by its header.
func (r *Roster) byOwnWords(e *Entry) assignment {
	signers := r.called(e.signed())
	for part := range strings.SplitSeq(e.Short, "/") {
		stem := strings.TrimSuffix(part, path.Ext(part))
		// A bare number in a file's name is as likely to be a count as an id.
		if isNumber(stem) && len(signers) > 0 {
			continue
		}
		for _, word := range []string{part, stem} {
			if p := r.only(word); p != nil {
				return to(p)
			}
		}
	}
	named := r.namedIn(e.chosenName())
	agreed := slices.DeleteFunc(slices.Clone(named), func(p *Person) bool { return !slices.Contains(signers, p) })
	switch {
	case len(agreed) == 1:
		return to(agreed[0])
	case len(named) == 1 && (len(signers) == 0 || isPlaceholder(e.signed())):
		return to(named[0])
	case len(named) > 0 && len(signers) > 0:
		return toNobody("%s is given to nobody: its name says %s, and it was recorded as %s. %s",
			e.Short, named[0].handle(), e.signed(), renameHint)
	case len(named) > 1:
		return toNobody("%s is given to nobody: its name says both %s and %s. %s",
			e.Short, named[0].handle(), named[1].handle(), renameHint)
	case len(signers) > 1:
		return namesakes(signers)
	}
	return assignment{people: signers, signedOnly: true}
}

const renameHint = "Name the file after its learner"

// namedIn returns everyone whose id or whole name is among the words of a path.
func (r *Roster) namedIn(name string) []*Person {
	const longestName, shortestNumber = 4, 5 // in words, and in digits: less may be a count or a year
	var people []*Person
	words := wordsOf(name)
	for i := range words {
		for end := i + 1; end <= min(i+longestName, len(words)); end++ {
			phrase := strings.Join(words[i:end], ".")
			if len(phrase) < 2 || isNumber(words[i]) && len(words[i]) < shortestNumber {
				continue
			}
			if p := r.only(phrase); p != nil && !slices.Contains(people, p) {
				people = append(people, p)
			}
		}
	}
	return people
}
