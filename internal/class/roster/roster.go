// Package roster reads the list of a class and its groups, and finds whose a file is.
package roster

import (
	"cmp"
	"errors"
	"strings"

	"example.com/lab/internal/class/handin"
	"example.com/lab/internal/class/naming"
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

	columns             columns
	byLMS, byID, byName naming.Index[*Person]
	members             naming.Index[*Person] // by the name of their group
	groups              naming.Index[string]  // groups' names, by naming.Key
}

// A Person is one row of a roster.
type Person struct {
	sheet.Row
	Name string
	// IDs are all else that the roster calls them, the most readable first.
	IDs []string

	group string
}

// Label is what reports call the person.
func (p *Person) Label() string {
	if len(p.IDs) > 0 {
		return p.IDs[0]
	}
	return p.Name
}

// columns says where a roster keeps each fact, with -1 for nowhere.
type columns struct {
	name, first, last, group int
	canvas, participant      int
	ids                      []int
	// fromCanvas means that the column canvas is known to hold Canvas's ids, and not some other ID.
	fromCanvas bool
}

func columnsOf(h sheet.Header) columns {
	c := columns{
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

// IsHeader reports whether a header has a column that names learners.
func IsHeader(h sheet.Header) bool {
	c := columnsOf(h)
	return len(c.ids) > 0 || c.name >= 0 || c.last >= 0
}

const languageHint = "if it is in another language, switch the LMS to English, and download it again"

// Read reads a roster. Its errors are marked as bad input.
func Read(file string) (*Roster, error) {
	s, err := readSheet(file)
	if err != nil {
		return nil, err
	}
	h := englishHeader(s)
	r := &Roster{
		Sheet: s, Worksheet: worksheetOf(h), columns: columnsOf(h),
		byLMS: naming.Index[*Person]{}, byID: naming.Index[*Person]{}, byName: naming.Index[*Person]{},
		members: naming.Index[*Person]{}, groups: naming.Index[string]{},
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
		case r.Worksheet != nil && !strings.ContainsAny(row.Cell(r.columns.participant), naming.Digits): // a total, say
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

func readSheet(file string) (*sheet.Sheet, error) {
	s, err := sheet.Read(file, IsHeader)
	if !errors.Is(err, sheet.ErrNoHeader) {
		return s, err
	}
	isWide := func(h sheet.Header) bool { return len(h) >= fewestWorksheetColumns && h[1] != "" }
	s, wideErr := sheet.Read(file, isWide)
	if wideErr == nil && isForeignWorksheet(s) {
		return s, nil
	}
	return nil, fault.WithHint(err, "a roster has a column named Name, Login, Email or ID; %s", languageHint)
}

// isPointsPossible knows that row of Canvas's by its name or, as that may
// be translated, by its coming first and having no id.
func (r *Roster) isPointsPossible(p *Person) bool {
	return naming.Key(p.Name) == "pointspossible" ||
		r.Header.Column("SIS Login ID") >= 0 && len(r.People) == 0 && p.Name != "" && len(p.IDs) == 0
}

func (c columns) person(row sheet.Row) *Person {
	firstAndLast := strings.TrimSpace(row.Cell(c.first) + " " + row.Cell(c.last))
	p := &Person{Row: row, Name: cmp.Or(row.Cell(c.name), firstAndLast)}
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
		r.byLMS.Add(handin.Canvas+naming.IDKey(id), p)
	}
	if _, number := participant(p.Cell(c.participant)); number != "" {
		r.byLMS.Add(handin.Moodle+naming.IDKey(number), p)
	}
	for _, id := range p.IDs {
		local, _, _ := strings.Cut(id, "@")
		r.byID.Add(naming.IDKey(id), p)
		r.byID.Add(naming.IDKey(local), p)
	}
	last, first, ok := strings.Cut(p.Name, ",")
	if i := strings.LastIndexByte(p.Name, ' '); !ok && i > 0 {
		first, last = p.Name[:i], p.Name[i:]
	}
	for _, name := range []string{p.Name, first + last, last + first, p.Cell(c.last) + p.Cell(c.first)} {
		r.byName.Add(naming.Key(name), p)
	}
}
