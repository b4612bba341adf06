// Package labguest turns a lab into a guest that suits it. It says what kind of guest a lab needs, and
// decides whether one that is up already will do: for `lab up`, for a learner's attempt, and for a run.
package labguest

import (
	"os"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/progress"
	"example.com/lab/internal/userdir"
	"example.com/lab/labs"
)

// UserCache returns the user's cache, for asking what it holds on any platform.
func UserCache() *guestimages.Cache {
	dir, _ := userdir.Cache() // without one, there are still the pinned releases and the stand-ins
	return guestimages.NewCache(dir, progress.New(os.Stderr))
}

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
	cache := UserCache()
	_, err := cache.Releases.Find(lab.Kubernetes)
	note(lab.KubernetesLine, err)
	for i, name := range imageNames(lab) {
		note(lab.Images[i].Line, cache.CheckName(name))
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
