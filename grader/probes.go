package grader

import (
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

// A Probe is a verify that was run before its step.
type Probe struct {
	Step   string
	Action *labs.Action
	Met    bool
}

// Probes judges those of a transcript that came to an end.
func (g *Grader) Probes(t *transcript.Transcript) []Probe {
	r := g.begin(t)
	r.gradeSetup()
	var probes []Probe
	for _, s := range g.steps {
		paired := r.pair(s.verify, r.log(s.ID).commands[transcript.Probe], false)
		for _, a := range s.verify {
			if tries := paired[a]; tries != nil && tries[0].Ended != transcript.Lost {
				probes = append(probes, Probe{s.ID, a.Action, r.scope.Met(a.Action, tries[0])})
			}
		}
		r.gradeStep(s)
	}
	return probes
}
