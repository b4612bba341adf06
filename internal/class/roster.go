package class

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"unicode"

	"example.com/lab/internal/class/handin"
	"example.com/lab/internal/class/sheet"
	"example.com/lab/internal/fault"
)

// A Roster is the list of a class, as Canvas or Moodle exports it or as someone typed it.
type Roster struct {
	*sheet.Sheet
	People []*Person
	// PointsPossible is the row of that name in an export from Canvas.
	PointsPossible sheet.Row
	// Worksheet is nil unless the roster is Moodle's grading worksheet.
	Worksheet *Worksheet

	columns             rosterColumns
	byLMS, byID, byName index[*Person]
	members             index[*Person] // by the name of their group
	groups              index[string]  // groups' names, by nameKey
}

// A Person is one row of a roster.
type Person struct {
	sheet.Row
	Name string
	// IDs are all else that the roster calls them, the most readable first.
	IDs []string

	group string
}

func (p *Person) handle() string {
	if len(p.IDs) > 0 {
		return p.IDs[0]
	}
	return p.Name
}

// rosterColumns says where a roster keeps each fact, with -1 for nowhere.
type rosterColumns struct {
	name, first, last, group int
	canvas, participant      int
	ids                      []int
	// fromCanvas means that the column canvas is known to hold Canvas's ids, and not some other ID.
	fromCanvas bool
}

func columnsOf(h sheet.Header) rosterColumns {
	c := rosterColumns{
		name:        h.Column("Student", "Full name", "Name", "Student name"),
		first:       h.Column("First name", "Given name"),
		last:        h.Column("Last name", "Surname", "Family name"),
		group:       h.Column("Group", "Group name", "Groups", "Team"),
		canvas:      h.Column("Canvas user id", "ID"),
		participant: h.Column("Identifier"),
		fromCanvas:  h.Column("Canvas user id") >= 0 || h.Column("ID") >= 0 && h.Column("Section") >= 0,
	}
	for _, name := range []string{
		"Learner", "SIS Login ID", "Login ID", "Login", "Username", "Email address", "Email",
		"SIS User ID", "User ID", "ID number", "Student ID", "SID", "ID", "Canvas user id", "Identifier",
	} {
		if i := h.Column(name); i >= 0 {
			c.ids = append(c.ids, i)
		}
	}
	return c
}

// IsRosterHeader reports whether a header has a column that names learners.
func IsRosterHeader(h sheet.Header) bool {
	c := columnsOf(h)
	return len(c.ids) > 0 || c.name >= 0 || c.last >= 0
}

const languageHint = "if it is in another language, switch the LMS to English, and download it again"

// ReadRoster reads a roster. Its errors are marked as bad input.
func ReadRoster(file string) (*Roster, error) {
	s, err := readRosterSheet(file)
	if err != nil {
		return nil, err
	}
	h := englishHeader(s)
	r := &Roster{
		Sheet: s, Worksheet: worksheetOf(h), columns: columnsOf(h),
		byLMS: index[*Person]{}, byID: index[*Person]{}, byName: index[*Person]{},
		members: index[*Person]{}, groups: index[string]{},
	}
	if r.Worksheet == nil && isForeignWorksheet(s) {
		return nil, fault.WithHint(fault.Inputf("%s seems to be a Moodle worksheet in a language other than English, "+
			"and its columns cannot be told apart", file), "switch Moodle to English, and download it again")
	}
	seen := map[string]*Person{}
	for _, row := range s.Rows {
		p := r.columns.person(row)
		// Someone in two sections may be listed twice.
		key := strings.Join(append([]string{p.Name}, p.IDs...), "\n")
		switch {
		case r.isPointsPossible(p):
			r.PointsPossible = row
		case key == "" || p.Name == "Student, Test" || p.Name == "Test Student":
		case r.Worksheet != nil && !strings.ContainsAny(row.Cell(r.columns.participant), digits): // a total, say
		case seen[key] != nil:
			r.enrol(seen[key], row.Cell(r.columns.group))
		default:
			seen[key] = p
			r.add(p)
		}
	}
	if len(r.People) == 0 {
		return nil, fault.Inputf("%s: the roster lists nobody", file)
	}
	return r, nil
}

func readRosterSheet(file string) (*sheet.Sheet, error) {
	s, err := sheet.Read(file, IsRosterHeader)
	if !errors.Is(err, sheet.ErrNoHeader) {
		return s, err
	}
	s, wideErr := sheet.Read(file, func(h sheet.Header) bool { return len(h) >= fewestWorksheetColumns && h[1] != "" })
	if wideErr == nil && isForeignWorksheet(s) {
		return s, nil
	}
	return nil, fault.WithHint(err, "a roster has a column named Name, Login, Email or ID; %s", languageHint)
}

// isPointsPossible knows that row of Canvas's by its name or, as that may be translated, by its place and want of an id.
func (r *Roster) isPointsPossible(p *Person) bool {
	return nameKey(p.Name) == "pointspossible" ||
		r.Header.Column("SIS Login ID") >= 0 && len(r.People) == 0 && p.Name != "" && len(p.IDs) == 0
}

func (c rosterColumns) person(row sheet.Row) *Person {
	p := &Person{Row: row, Name: cmp.Or(row.Cell(c.name), strings.TrimSpace(row.Cell(c.first)+" "+row.Cell(c.last)))}
	for _, column := range c.ids {
		if id := row.Cell(column); id != "" {
			p.IDs = append(p.IDs, id)
		}
	}
	return p
}

func (r *Roster) add(p *Person) {
	c := r.columns
	r.People = append(r.People, p)
	r.enrol(p, p.Cell(c.group))
	if id := p.Cell(c.canvas); id != "" {
		r.byLMS.add(handin.Canvas+idKey(id), p)
	}
	if _, number := participant(p.Cell(c.participant)); number != "" {
		r.byLMS.add(handin.Moodle+idKey(number), p)
	}
	for _, id := range p.IDs {
		local, _, _ := strings.Cut(id, "@")
		r.byID.add(idKey(id), p)
		r.byID.add(idKey(local), p)
	}
	last, first, ok := strings.Cut(p.Name, ",")
	if i := strings.LastIndexByte(p.Name, ' '); !ok && i > 0 {
		first, last = p.Name[:i], p.Name[i:]
	}
	for _, name := range []string{p.Name, first + last, last + first, p.Cell(c.last) + p.Cell(c.first)} {
		r.byName.add(nameKey(name), p)
	}
}

// enrol puts a person in a group, if one is named.
func (r *Roster) enrol(p *Person, group string) {
	if group == "" || slices.Contains(r.members[group], p) {
		return
	}
	if len(r.members[group]) == 0 {
		r.groups.add(nameKey(group), group)
	}
	p.group = group
	r.members.add(group, p)
}

// ReadGroups takes who is in which group from another file, such as Canvas's export of a group set.
// Its errors are marked as bad input.
func (r *Roster) ReadGroups(file string) error {
	list, err := ReadRoster(file)
	if err != nil {
		return err
	}
	if list.columns.group < 0 {
		return fault.Inputf("%s has no column named Group", file)
	}
	r.members, r.groups = index[*Person]{}, index[string]{}
	for _, p := range r.People {
		p.group = ""
	}
	for _, member := range list.People {
		people := r.sameAs(member)
		if len(people) > 1 {
			return list.Errorf(member.Row, "%q may be %q or %q", member.handle(), people[0].handle(), people[1].handle())
		}
		if len(people) == 1 {
			r.enrol(people[0], member.group)
		}
	}
	if len(r.members) == 0 {
		return fault.Inputf("%s puts nobody on the roster in a group", file)
	}
	return nil
}

// sameAs returns everyone whom a row of another list may be.
func (r *Roster) sameAs(other *Person) []*Person {
	for _, id := range other.IDs {
		if people := r.byID[idKey(id)]; len(people) == 1 {
			return people
		}
	}
	return r.called(other.Name)
}

// called returns everyone whom a learner's own word for themselves may mean.
func (r *Roster) called(word string) []*Person {
	if people := r.byID[idKey(word)]; len(people) > 0 {
		return people
	}
	return r.byName[nameKey(word)]
}

// only returns the one person whom a word means, or nil.
func (r *Roster) only(word string) *Person {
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
	name := nameKey(o.Name)
	if word, _ := participant(p.Cell(r.columns.participant)); word != "" && nameKey(word) == name {
		return true // blind marking
	}
	if p.Name == "" {
		return false
	}
	if o.System == handin.Moodle && !r.Western {
		given := nameParts(o.Name)
		return !slices.ContainsFunc(nameParts(p.Name), func(part string) bool { return !slices.Contains(given, part) })
	}
	// Canvas runs the words together.
	own := p.Name
	if r.Western {
		// Letters that the code page lacks were lost or are misread.
		own = strings.Map(func(letter rune) rune { return min(letter, unicode.MaxASCII) }, own)
	}
	return !slices.ContainsFunc(wordsOf(own), func(word string) bool { return !strings.Contains(name, nameKey(word)) })
}
