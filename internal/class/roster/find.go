package roster

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"example.com/lab/internal/class/handin"
	"example.com/lab/internal/class/naming"
)

// called returns everyone whom a learner's own word for themselves may mean.
func (r *Roster) called(word string) []*Person {
	if people := r.byID[naming.IDKey(word)]; len(people) > 0 {
		return people
	}
	return r.byName[naming.Key(word)]
}

// Only returns the one person whom a word means, or nil.
func (r *Roster) Only(word string) *Person {
	if people := r.called(word); len(people) == 1 {
		return people[0]
	}
	return nil
}

// hasIDsOf reports whether the roster has the ids that an LMS puts in file names.
func (r *Roster) hasIDsOf(system string) bool {
	if system == handin.Canvas {
		return r.columns.fromCanvas
	}
	return r.columns.participant >= 0
}

// bearsName reports whether the name that an LMS gave a file holds every word of a person's.
func (r *Roster) bearsName(p *Person, o handin.Owner) bool {
	name := naming.Key(o.Name)
	if word, _ := participant(p.Cell(r.columns.participant)); word != "" && naming.Key(word) == name {
		return true // blind marking
	}
	if p.Name == "" {
		return false
	}
	if o.System == handin.Moodle && !r.Western {
		given := naming.Parts(o.Name)
		isMissing := func(part string) bool { return !slices.Contains(given, part) }
		return !slices.ContainsFunc(naming.Parts(p.Name), isMissing)
	}
	// Canvas runs the words together.
	own := p.Name
	if r.Western {
		// Letters that the code page lacks were lost or are misread.
		own = strings.Map(func(letter rune) rune { return min(letter, unicode.MaxASCII) }, own)
	}
	isMissing := func(word string) bool { return !strings.Contains(name, naming.Key(word)) }
	return !slices.ContainsFunc(naming.Words(own), isMissing)
}

// matching returns the people whom both the id and the name in a file's name mean,
// or the name alone if the roster lacks such ids.
func (r *Roster) matching(o handin.Owner) []*Person {
	people := slices.DeleteFunc(slices.Clone(r.holders(o)), func(p *Person) bool {
		return !r.bearsName(p, o)
	})
	if len(people) > 0 || r.hasIDsOf(o.System) { // a namesake with another id is then another person
		return people
	}
	return r.byName[naming.Key(o.Name)]
}

// isShortNumber is true of what may be a count or a year.
func isShortNumber(word string) bool { return naming.IsNumber(word) && len(word) < 5 }

// namedIn returns everyone whose id or whole name is among the words of a path.
func (r *Roster) namedIn(name string) []*Person {
	const longestName = 4 // words
	var people []*Person
	words := naming.Words(name)
	for i := range words {
		for end := i + 1; end <= min(i+longestName, len(words)); end++ {
			phrase := strings.Join(words[i:end], ".")
			if len(phrase) < 2 || isShortNumber(words[i]) {
				continue
			}
			if p := r.Only(phrase); p != nil && !slices.Contains(people, p) {
				people = append(people, p)
			}
		}
	}
	return people
}

// MayBe reports whether the person might call themselves so, as Sam Roy might "sam".
func (p *Person) MayBe(signed string) bool {
	return naming.Resembles(p.Name, signed) ||
		slices.ContainsFunc(p.IDs, func(id string) bool { return naming.Resembles(id, signed) })
}

// Knows reports whether the name that an LMS gave a file is that of a person or a group on the roster.
func (r *Roster) Knows(o handin.Owner) bool {
	return len(r.matching(o)) > 0 || len(r.groups[naming.Key(o.Name)]) > 0
}

// Contradicts reports whether the rest of the clues point to someone whom the Canvas id in a file's name does not.
func (r *Roster) Contradicts(c Clues) bool {
	holders := r.holders(c.Owner)
	isOther := func(p *Person) bool { return !slices.Contains(holders, p) }
	if len(holders) == 0 || !r.columns.fromCanvas {
		return slices.ContainsFunc(r.byOwnWords(c).People, isOther)
	}
	// A group's file has one member's id and may name another,
	// but neither the group's name nor the upload's number is anyone's.
	_, rest, _ := strings.Cut(path.Base(c.File), "_"+c.Owner.ID+"_")
	upload, _, _ := strings.Cut(rest, "_")
	return slices.ContainsFunc(r.namedIn(c.Owner.Name+"_"+upload), isOther)
}

// holders returns everyone who has the id that an LMS put in a file's name.
func (r *Roster) holders(o handin.Owner) []*Person { return r.byLMS[o.System+naming.IDKey(o.ID)] }
