// Package changes turns what a step changed in a cluster into probes that tell whether someone has done the same.
package changes

import (
	"cmp"
	_ "embed"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/lab/guest-images/agent/wire"
	"example.com/lab/labs"
)

// Command lists a cluster's objects, and then prints End.
//
//go:embed list.sh
var Command string

// End is the last line of a whole list.
const End = "end\n"

// Said reports whether a text is made of words from the lab's own commands and files.
// That is what tells a value that was asked for from one that Kubernetes filled in.
type Said func(text string) bool

const (
	maxProbes = 10
	maxClaims = 12
	patience  = 30 * time.Second
)

// Probes returns one for each object that a person made, changed or deleted between two of Command's lists.
func Probes(listedBefore, listedAfter string, said Said) []labs.Action {
	before, after := objectsOf(listedBefore), objectsOf(listedAfter)
	var probes []labs.Action
	for _, id := range sorted(after) {
		now := after[id]
		was, existed := before[id]
		isNew := !existed || was.metadata("uid").scalar != now.metadata("uid").scalar
		c := comparison{before: was, after: now, said: said, onlySaid: isNew}
		switch {
		case !existed && now.isPersons(said):
			probes = append(probes, id.exists(c.claims()))
		case existed:
			if claims := c.claims(); len(claims) > 0 {
				probes = append(probes, id.has(claims))
			}
		}
	}
	for _, id := range sorted(before) {
		_, remains := after[id]
		_, namespaceRemains := after[identity{kind: "Namespace", name: id.namespace}]
		if !remains && (id.namespace == "" || namespaceRemains) && before[id].isPersons(said) {
			probes = append(probes, id.isGone())
		}
	}
	return probes[:min(len(probes), maxProbes)]
}

func sorted(objects map[identity]object) []identity {
	return slices.SortedFunc(maps.Keys(objects), func(a, b identity) int {
		return cmp.Or(cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.kind, b.kind), cmp.Compare(a.name, b.name),
			cmp.Compare(a.group, b.group))
	})
}

func (id identity) get(flags string) string {
	words := []string{"kubectl", "get", strings.TrimSuffix(strings.ToLower(id.kind)+"."+id.group, "."), id.name}
	if id.namespace != "" {
		words = append(words, "-n", id.namespace)
	}
	for i, word := range words {
		if !isPlainWord().MatchString(word) {
			words[i] = wire.Quote(word)
		}
	}
	return strings.Join(words, " ") + " " + flags
}

func (id identity) String() string {
	name := id.kind + " `" + id.name + "`"
	if id.namespace == "" || id.namespace == "default" {
		return name
	}
	return name + " in `" + id.namespace + "`"
}

func (id identity) exists(claims []claim) labs.Action {
	if len(claims) == 0 {
		return id.probe(" exists", []claim{{cel: "json.metadata.name == " + celString(id.name)}})
	}
	return id.probe(" exists, with the right "+fieldsOf(claims), claims)
}

func (id identity) has(claims []claim) labs.Action {
	return id.probe(" has the right "+fieldsOf(claims), claims)
}

// probe's goal names fields and not values, which may be the solution.
func (id identity) probe(goal string, claims []claim) labs.Action {
	expect := &labs.Expect{}
	for _, c := range claims {
		expect.Assert = append(expect.Assert, labs.Expr{Source: c.cel})
	}
	return labs.Action{Run: id.get("-o json"), Goal: id.String() + goal, Within: patience, Expect: expect}
}

func (id identity) isGone() labs.Action {
	return labs.Action{
		Run: id.get("--ignore-not-found -o name"), Goal: id.String() + " is gone", Within: 3 * patience,
		Expect: &labs.Expect{Stdout: &labs.Text{Equals: new("")}},
	}
}

// fieldsOf returns "`image`, `ports` and `replicas`".
func fieldsOf(claims []claim) string {
	var names []string
	for _, c := range claims {
		for _, field := range c.fields {
			names = append(names, "`"+field+"`")
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	last := len(names) - 1
	if last == 0 {
		return names[0]
	}
	return strings.Join(names[:last], ", ") + " and " + names[last]
}
