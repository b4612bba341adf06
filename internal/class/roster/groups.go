package roster

import (
	"slices"

	"example.com/lab/internal/class/naming"
	"example.com/lab/internal/fault"
)

// enrol puts a person in a group, if one is named.
func (r *Roster) enrol(p *Person, group string) {
	if group == "" || slices.Contains(r.members[group], p) {
		return
	}
	if len(r.members[group]) == 0 {
		r.groups.Add(naming.Key(group), group)
	}
	p.group = group
	r.members.Add(group, p)
}

// ReadGroups takes who is in which group from another file, such as Canvas's export of a group set.
// Its errors are marked as bad input.
func (r *Roster) ReadGroups(file string) error {
	list, err := Read(file)
	if err != nil {
		return err
	}
	if list.columns.group < 0 {
		return fault.Inputf("%s has no column named Group", file)
	}
	r.members, r.groups = naming.Index[*Person]{}, naming.Index[string]{}
	for _, p := range r.People {
		p.group = ""
	}
	for _, member := range list.People {
		people := r.sameAs(member)
		if len(people) > 1 {
			return list.Errorf(member.Row, "%q may be %q or %q", member.Label(), people[0].Label(), people[1].Label())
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
		if people := r.byID[naming.IDKey(id)]; len(people) == 1 {
			return people
		}
	}
	return r.called(other.Name)
}
