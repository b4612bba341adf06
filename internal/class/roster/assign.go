package roster

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"example.com/lab/internal/class/handin"
	"example.com/lab/internal/class/naming"
	"example.com/lab/internal/text"
)

// Clues are all that says whose a file is.
type Clues struct {
	// File is its path below the folder or zip of the class.
	File  string
	Owner handin.Owner
	// Signed is the name in the transcript's header.
	Signed string
	// ChosenName is the part of File that a person chose.
	ChosenName string
}

// An Assignment is whom on the roster a file belongs to: one person, a group's members, or nobody.
type Assignment struct {
	People []*Person
	Group  string
	// SignedOnly means that nothing but the transcript's header says so.
	SignedOnly bool
	// Flag says what does not agree, if anything.
	Flag string
}

func to(p *Person) Assignment { return Assignment{People: []*Person{p}} }

func toNobody(format string, args ...any) Assignment {
	return Assignment{Flag: fmt.Sprintf(format, args...)}
}

// Assign finds whose a file is. What an LMS says is never overruled by what a learner typed.
func (r *Roster) Assign(c Clues) Assignment {
	var a Assignment
	if c.Owner.System != "" {
		a = r.byOwner(c)
	} else {
		a = r.byOwnWords(c)
	}
	signer := r.Only(c.Signed)
	if a.Flag != "" || len(a.People) == 0 || signer == nil || slices.Contains(a.People, signer) {
		return a
	}
	if a.Group == "" || signer.group != a.Group {
		a.Flag = fmt.Sprintf("%s was recorded under the name of %s", c.File, signer.Label())
	}
	return a
}

func (r *Roster) byOwner(c Clues) Assignment {
	o, signer := c.Owner, r.Only(c.Signed)
	if groups := r.groups[naming.Key(o.Name)]; len(groups) > 0 {
		return r.byGroup(c, groups)
	}
	switch people := r.matching(o); {
	case len(people) == 1:
		a := to(people[0])
		// Before it named groups' folders by id, Moodle gave each member a copy under GROUP-NAME.
		if p := people[0]; p.group != "" && naming.Key(o.Name) == naming.Key(p.group+p.Name) {
			a.Group = p.group
		}
		return a
	case slices.Contains(people, signer):
		return to(signer)
	case len(people) > 1:
		return namesakes(people)
	}
	holders := r.holders(o)
	switch {
	case len(holders) == 0 && r.columns.name < 0 && r.columns.last < 0 && !r.hasIDsOf(o.System):
		return toNobody("%s is known by a name, and the roster has no column of names; %s", c.File, languageHint)
	case len(holders) == 0:
		return Assignment{}
	case len(holders) > 1:
		return toNobody("%d people on the roster have the id %s", len(holders), o.ID)
	}
	holder := holders[0]
	switch {
	case o.System == handin.Canvas && holder.Name == "":
		return to(holder)
	case signer == holder || o.System == handin.Canvas && r.columns.fromCanvas && len(r.called(o.Name)) == 0:
		a := to(holder)
		a.Flag = c.File + " has this learner's id under another name; " +
			"if that is a group's, list its members with --groups"
		return a
	}
	return toNobody("%s is given to nobody: %s is the id of %s, who has another name. It may be a group's, "+
		"whose members --groups can list, or the roster may be another assignment's",
		c.File, o.ID, holder.Label())
}

// byGroup assigns a file that is named after one of groups, whose names differ only in case or punctuation.
func (r *Roster) byGroup(c Clues, groups []string) Assignment {
	o := c.Owner
	holders := r.holders(o)
	switch {
	case o.System == handin.Canvas && len(holders) == 1 && r.columns.fromCanvas:
		groups = slices.DeleteFunc(slices.Clone(groups), func(group string) bool {
			return !slices.Contains(r.members[group], holders[0])
		})
		if len(groups) == 0 {
			return toNobody("%s is given to nobody: it has the id of %s, who is not in that group",
				c.File, holders[0].Label())
		}
	case slices.Contains(groups, o.Name):
		groups = []string{o.Name}
	}
	if len(groups) > 1 {
		return toNobody("%s is given to nobody: it may be from any of the groups %s", c.File, text.List(groups, 4))
	}
	return Assignment{People: r.members[groups[0]], Group: groups[0]}
}

func namesakes(people []*Person) Assignment {
	return toNobody("%d people on the roster go by this name", len(people))
}

// byOwnWords assigns a file by what a person called it, and by its header.
func (r *Roster) byOwnWords(c Clues) Assignment {
	signers := r.called(c.Signed)
	byName, byNumber := r.calledByParts(c.File)
	if len(byName) > 0 {
		a := to(byName[0])
		if len(byName) > 1 {
			a.Flag = fmt.Sprintf("%s is also named after %s", c.File, byName[1].Label())
		}
		return a
	}
	named := r.namedIn(c.ChosenName)
	agreed := slices.DeleteFunc(slices.Clone(named), func(p *Person) bool { return !slices.Contains(signers, p) })
	disputed := len(signers) > 0 && !naming.IsPlaceholder(c.Signed)
	switch {
	case len(agreed) == 1:
		return to(agreed[0])
	case len(named) == 1 && !disputed && (c.Signed == "" || naming.IsPlaceholder(c.Signed) || named[0].MayBe(c.Signed)):
		return to(named[0])
	case len(named) == 1 && len(signers) == 0:
		a := to(named[0])
		a.Flag = fmt.Sprintf("only a word of its name says that %s is this learner's: it was recorded as %s",
			c.File, c.Signed)
		return a
	case len(named) > 0 && len(signers) > 0:
		return toNobody("%s is given to nobody: its name says %s, and it was recorded as %s. %s",
			c.File, named[0].Label(), c.Signed, renameHint)
	case len(named) > 1:
		return toNobody("%s is given to nobody: its name says both %s and %s. %s",
			c.File, named[0].Label(), named[1].Label(), renameHint)
	case len(signers) > 1:
		return namesakes(signers)
	case len(signers) == 0 && len(byNumber) > 0: // a bare number is as likely to be a count or a section as an id
		a := to(byNumber[0])
		a.Flag = fmt.Sprintf("only a short number in its name says that %s is this learner's", c.File)
		return a
	}
	return Assignment{People: signers, SignedOnly: true}
}

const renameHint = "Name the file after its learner"

// calledByParts returns whom the whole name of a file, or of a folder above it, means: the outermost first.
// Those whom only a short number means are apart.
func (r *Roster) calledByParts(file string) (byName, byNumber []*Person) {
	for part := range strings.SplitSeq(file, "/") {
		stem := strings.TrimSuffix(part, path.Ext(part))
		switch p := cmp.Or(r.Only(part), r.Only(stem)); {
		case p == nil || slices.Contains(byName, p):
		case isShortNumber(stem):
			byNumber = append(byNumber, p)
		default:
			byName = append(byName, p)
		}
	}
	return byName, byNumber
}
