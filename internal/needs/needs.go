// Package needs works out what a lab's commands and manifests need of their guest, and which of
// those things the guest will lack. It reads the lab, and runs nothing.
package needs

import (
	"slices"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/guest-images/oci"
	"example.com/lab/labs"
)

// A Kind is a sort of thing that a command can need.
type Kind int

// The kinds of need.
const (
	Image    Kind = iota // a container image that a pod pulls
	Program              // a program on the node
	Node                 // a node or host, by name
	Addon                // an add-on of the cluster
	Download             // something from outside the guest
	File                 // a file that a command reads
	Context              // the learner's kubeconfig, in a command that has the lab's own
)

// A Need is one thing that a command or a manifest relies on.
type Need struct {
	Kind Kind
	Name string
	// Feature is what needs an add-on, such as "an Ingress".
	Feature string
	// class is that of a claim on storage, which a volume of the lab's own may meet.
	class string
}

// A Gap is a need that the lab's guest will not meet, and where it arises.
type Gap struct {
	Need
	// Step is nil in the lab's own setup, teardown and files.
	Step *labs.Step
	// Action is nil in the lab's files.
	Action *labs.Action
	// In is the name of one of the lab's files, or empty.
	In string

	inOtherWay bool
}

// Gaps returns each use of something that the lab's guest lacks, in the order of the lab.
// What is meant to fail is no gap: nor is anything in a `wrong`.
func Gaps(lab *labs.Lab) []Gap {
	s := surveyOf(lab)
	served := servedImages(lab)
	meant := newFailures(lab, s.uses)
	return slices.DeleteFunc(slices.Clone(s.uses), func(use Gap) bool {
		return s.meets(lab, served, use.Need) || meant.includes(use) || use.isSlip()
	})
}

// isSlip reports whether an `also` mistypes an image, as a right way may before it goes on.
func (g Gap) isSlip() bool { return g.Kind == Image && g.inOtherWay && !guestimages.Plausible(g.Name) }

// meets reports whether the guest has the thing, or the lab makes it.
func (s *survey) meets(lab *labs.Lab, served map[string]bool, n Need) bool {
	switch n.Kind {
	case Image:
		whole, err := oci.WholeName(n.Name)
		return err != nil || served[whole] || s.built[whole]
	case Program:
		return guestimages.HasProgram(n.Name) || s.made[n.Name]
	case Node:
		return IsOwnNode(n.Name) || s.made[n.Name]
	case Addon:
		return slices.Contains(lab.Cluster.Addons, n.Name) || n.Name == storage && s.classes[n.class]
	case File:
		return slices.ContainsFunc(pathParts(n.Name), func(part string) bool { return s.made[part] })
	}
	return false
}

func servedImages(lab *labs.Lab) map[string]bool {
	names := guestimages.CommonNames()
	for _, image := range lab.Images {
		names = append(names, image.Name)
	}
	served := map[string]bool{}
	for _, name := range names {
		whole, _ := oci.WholeName(name) // a bad name is reported elsewhere, and serves nothing
		served[whole] = true
	}
	return served
}

// IsOwnNode reports whether a host's name or address is that of the lab's one node.
func IsOwnNode(host string) bool {
	return slices.Contains([]string{guestimages.HostName, guestimages.Address, "localhost", "127.0.0.1"}, host)
}
