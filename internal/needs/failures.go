package needs

import (
	"slices"
	"strings"

	"example.com/lab/labs"
)

// failures knows what a lab means to go wrong.
type failures struct {
	lab      *labs.Lab
	patterns map[string]labs.Pattern // all of its `errors`
	named    map[string]bool         // the images and nodes that those name
	// specific holds the patterns that name one, and so do not stand for whatever fails.
	specific map[string]bool
}

func newFailures(lab *labs.Lab, uses []Gap) failures {
	f := failures{lab, map[string]labs.Pattern{}, map[string]bool{}, map[string]bool{}}
	all := slices.Clone(lab.Errors)
	for _, step := range lab.Steps {
		all = append(all, step.Errors...)
	}
	for _, p := range all {
		f.patterns[p.String()] = p
	}
	const most = 200 // each is tried against every pattern
	for _, use := range uses {
		if _, tried := f.named[use.Name]; !tried && (use.Kind == Image || use.Kind == Node) && len(f.named) < most {
			f.named[use.Name] = f.findPatternsFor(use.Name)
		}
	}
	return f
}

// complaints are what the cluster says of an image or a node that is not there.
const complaints = `Failed to pull image "NAME": NAME: not found; Back-off pulling image "NAME"; ` +
	`ErrImagePull; ImagePullBackOff; nodes "NAME" not found`

const pullFailures = "ErrImagePull; ImagePullBackOff; Failed to pull image"

// findPatternsFor reports whether a pattern matches the complaints about this thing, and not those about another.
func (f failures) findPatternsFor(name string) (found bool) {
	about := strings.ReplaceAll(complaints, "NAME", name)
	for source, p := range f.patterns {
		if p.MatchString(about) && !p.MatchString(complaints) {
			f.specific[source], found = true, true
		}
	}
	return found
}

// includes reports whether the lab says that this use goes wrong: by an `expect`, or by `errors` that
// name the thing. Errors about pulling that name no image stand for any that their step uses.
func (f failures) includes(use Gap) bool {
	if a := use.Action; a != nil && a.Expect != nil {
		if exit := a.Expect.Exit; exit != (labs.Exit{}) && exit.Kind != labs.ExitAny {
			return true
		}
	}
	if use.Kind != Image {
		return use.Kind == Node && f.named[use.Name]
	}
	patterns := f.lab.Errors
	if use.Step != nil {
		patterns = slices.Concat(patterns, use.Step.Errors)
	} else if len(f.lab.Steps) > 0 {
		patterns = slices.Concat(patterns, f.lab.Steps[0].Errors) // which is where the setup's errors show
	}
	isAboutPulling := func(p labs.Pattern) bool { return p.MatchString(pullFailures) }
	isSpecific := func(p labs.Pattern) bool { return f.specific[p.String()] }
	return f.named[use.Name] || slices.ContainsFunc(patterns, isAboutPulling) && !slices.ContainsFunc(patterns,
		isSpecific)
}
