package needs

import (
	"fmt"
	"slices"
	"strings"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/guest-images/addons"
	"example.com/lab/labs"
)

// Warnings tells an author of each thing that is lacking, once. Downloads and files are left out, as
// `--online` serves the one, and any program may have made the other.
func Warnings(lab *labs.Lab) labs.Problems {
	var warnings labs.Problems
	told := map[Need]bool{}
	for _, gap := range Gaps(lab) {
		thing := Need{Kind: gap.Kind, Name: gap.Name}
		if gap.Kind == Download || gap.Kind == File || told[thing] {
			continue
		}
		told[thing] = true
		p := labs.Problem{File: lab.File, Line: lab.FilesLine, Message: gap.Message(), Hint: gap.Remedy(lab)}
		if gap.Action != nil {
			p.Line = gap.Action.Line
		} else {
			p.Message = "in " + gap.In + ", " + p.Message
		}
		warnings = append(warnings, p)
	}
	return warnings
}

// Message says what is lacking.
func (n Need) Message() string {
	switch {
	case n.Kind == Image:
		return fmt.Sprintf("the image %s is not in `images`, so it will not pull", n.Name)
	case n.Kind == Program:
		return fmt.Sprintf("the guest has no program `%s`", n.Name)
	case n.Kind == Node && n.Name == joiningNode:
		return "`kubeadm join` is for another node, and a lab has one node"
	case n.Kind == Node:
		return fmt.Sprintf("there is no `%s`: a lab has one node", n.Name)
	case n.Kind == Addon && n.IsOffered():
		return fmt.Sprintf("%s needs the add-on `%s`, which is off", n.Feature, n.Name)
	case n.Kind == Addon:
		return n.Feature + " will not work, as no add-on gives it"
	case n.Kind == Context && n.Name == ownContext:
		return "this `kubectl config` has the lab's own kubeconfig, and not the learner's"
	case n.Kind == Context:
		return "probes have a kubeconfig of their own, which this `kubectl config` does not change"
	case n.Kind == Download:
		return "the guest is offline, and cannot fetch " + n.Name
	}
	return "nothing in the lab makes the file " + n.Name
}

// IsOffered reports whether naming the thing in the lab is all that it takes to have it.
func (n Need) IsOffered() bool {
	if n.Kind == Image {
		_, ok := guestimages.StandInFor(n.Name)
		return ok
	}
	return n.Kind == Addon && slices.Contains(addons.Names(), n.Name)
}

// Remedy says what to do about it, with the line to add to the lab if there is one.
func (n Need) Remedy(lab *labs.Lab) string {
	const unlessMeant = "; if it is meant to fail, name it in the step's `errors`"
	switch {
	case n.Kind == Image && n.IsOffered():
		return fmt.Sprintf("add `- %s` under `images`%s", n.Name, unlessMeant)
	case n.Kind == Image:
		return fmt.Sprintf("add `- %s` under `images` after `lab image pull %[1]s`, "+
			"or `- {name: %[1]q, from: nginx}` if a stand-in will do%s", n.Name, unlessMeant)
	case n.Kind == Context && n.Name == ownContext:
		return "add `--kubeconfig ~/.kube/config` if the learner's is meant"
	case n.Kind == Context:
		return "give each probe its `-n`, and add `--kubeconfig ~/.kube/config` here to say that it is for the learner"
	case n.Kind == Program:
		return "do without it, or bring it in `files` and install it in `setup`"
	case n.Kind == Node:
		return fmt.Sprintf("use the node `%s`, or leave this out", guestimages.HostName)
	case n.Kind == Addon && n.IsOffered():
		all := append(slices.Clone(lab.Cluster.Addons), n.Name)
		return fmt.Sprintf("put `addons: [%s]` under `cluster`", strings.Join(all, ", "))
	case n.Kind == Addon:
		return "do without it, or install what it needs in `setup`"
	}
	return "put a copy in `files`, or `write` it"
}
