package changes

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
)

// A value is some JSON. The zero value is what is absent.
type value struct {
	fields map[string]value
	items  []value
	scalar string // as JSON
}

func (v *value) UnmarshalJSON(data []byte) error {
	switch {
	case bytes.HasPrefix(data, []byte("{")):
		return json.Unmarshal(data, &v.fields)
	case bytes.HasPrefix(data, []byte("[")):
		return json.Unmarshal(data, &v.items)
	case string(data) != "null":
		v.scalar = string(data)
	}
	return nil
}

func (v value) isAbsent() bool { return v.fields == nil && v.items == nil && v.scalar == "" }

// text returns a string without its quotes, and any other scalar as it is.
func (v value) text() string {
	var s string
	if json.Unmarshal([]byte(v.scalar), &s) != nil {
		return v.scalar
	}
	return s
}

// An object is one of a cluster's.
type object struct{ value }

// An identity is what kubectl needs to find an object.
type identity struct{ group, kind, namespace, name string }

func (o object) metadata(key string) value { return o.fields["metadata"].fields[key] }

func (o object) identity() identity {
	group, _, hasGroup := strings.Cut(o.fields["apiVersion"].text(), "/")
	if !hasGroup {
		group = ""
	}
	return identity{group, o.fields["kind"].text(), o.metadata("namespace").text(), o.metadata("name").text()}
}

// objectsOf reads what Command printed. An object that is on its way out counts as gone.
func objectsOf(listed string) map[identity]object {
	objects := map[identity]object{}
	for line := range strings.Lines(listed) {
		var o object
		if json.Unmarshal([]byte(line), &o.value) == nil && o.metadata("deletionTimestamp").isAbsent() {
			objects[o.identity()] = o
		}
	}
	return objects
}

// isPerson reports whether a field's manager is a program that people use, and not a controller.
func isPerson(manager string) bool {
	return strings.HasPrefix(manager, "kubectl") || slices.Contains([]string{"k", "helm", "curl"}, manager)
}

// personsFields returns the sets of fields that people have written, in the API's own notation.
func (o object) personsFields() []value {
	var sets []value
	for _, entry := range o.metadata("managedFields").items {
		if isPerson(entry.fields["manager"].text()) {
			sets = append(sets, entry.fields["fieldsV1"])
		}
	}
	return sets
}

// personWrote reports whether a person wrote the field under some keys, or a part of it.
func (o object) personWrote(keys []string) bool {
	return slices.ContainsFunc(o.personsFields(), func(set value) bool {
		for _, key := range keys {
			if len(set.fields) == 0 {
				break // the whole of this field has one manager
			}
			set = set.fields["f:"+key]
		}
		return !set.isAbsent()
	})
}

// isPersons reports whether a person made the object, under a name that will be the same in another run.
// An object with nothing but a name has no manager.
func (o object) isPersons(said Said) bool {
	id := o.identity()
	if len(o.metadata("managedFields").items) == 0 {
		return id.name != "default" && said(id.name)
	}
	return len(o.personsFields()) > 0 && o.metadata("generateName").isAbsent()
}
