// Package labguest turns a lab into a guest that suits it. It says what kind of guest a lab needs, and
// decides whether one that is up already will do: for `lab up`, for a learner's attempt, and for a run.
package labguest

import (
	guestimages "example.com/lab/guest-images"
	"example.com/lab/internal/fault"
	"example.com/lab/labs"
)

// CheckNeeds returns labs.Problems if no guest could give the lab its Kubernetes
// version or one of its images.
func CheckNeeds(lab *labs.Lab) error {
	var problems labs.Problems
	note := func(line int, err error) {
		if err != nil {
			problems = append(problems,
				labs.Problem{File: lab.File, Line: line, Message: err.Error(), Hint: fault.Hint(err)})
		}
	}
	_, err := guestimages.Release(lab.Kubernetes)
	note(lab.KubernetesLine, err)
	for i, name := range imageNames(lab) {
		note(lab.Images[i].Line, guestimages.CheckName(name))
	}
	if len(problems) == 0 {
		return nil
	}
	return problems
}

func imageNames(lab *labs.Lab) []guestimages.Name {
	var names []guestimages.Name
	for _, image := range lab.Images {
		names = append(names, guestimages.Name{Name: image.Name, From: image.From})
	}
	return names
}
