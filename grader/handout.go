package grader

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"example.com/lab/internal/bash"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

// Handout returns the lab as a learner may have it: what is shown, what sets the guest up, and the commands
// of its probes. It lists what it keeps, so that a key which is added later is left out.
func (g *Grader) Handout() *labs.Lab {
	lab := g.lab
	handout := &labs.Lab{
		Format: lab.Format, ID: lab.ID, Title: lab.Title, Text: lab.Text, Level: lab.Level, Minutes: lab.Minutes,
		Exam: lab.Exam, Kubernetes: lab.Kubernetes, Cluster: lab.Cluster, Images: lab.Images, Files: lab.Files,
		Setup:   withoutComments(lab.Setup),
		Handout: &labs.Handout{Of: lab.Digest, Programs: g.Programs()},
	}
	anyVersion := g.Scope("") // on which no `when` is false
	for _, s := range g.steps {
		probes := slices.Concat(s.Verify, anyVersion.Confirmations(s.ID))
		step := labs.Step{
			ID: s.ID, Title: s.Title, Text: s.Text, Points: s.Points,
			Setup: withoutComments(s.Setup), Verify: withoutComments(probes),
		}
		if lab.Exam == nil {
			step.Hints = s.Hints
		}
		for i := range step.Verify {
			probe := &step.Verify[i]
			probe.Expect, probe.Capture = nil, nil
			probe.Goal, probe.Points, probe.Invariant = "", 0, false
		}
		for _, q := range s.ask {
			step.Ask = append(step.Ask, labs.Question{ID: q.ID, Prompt: q.Prompt, Choices: q.Choices})
			if q.takesNumber() {
				handout.Handout.Numbers = append(handout.Handout.Numbers, s.ID+" "+q.ID)
			}
		}
		for _, d := range anyVersion.demands(s) {
			handout.Handout.Demands = append(handout.Handout.Demands, s.ID+" "+d)
		}
		handout.Steps = append(handout.Steps, step)
	}
	return handout
}

// withoutComments returns copies of actions whose records still pair with the originals.
func withoutComments(actions []labs.Action) []labs.Action {
	actions = slices.Clone(actions)
	for i, a := range actions {
		if !strings.Contains(a.Run, "#") {
			continue
		}
		file, err := bash.Parse(a.Run) // which keeps none
		var printed strings.Builder
		if err != nil || syntax.NewPrinter(syntax.Indent(2)).Print(&printed, file) != nil {
			continue
		}
		if bare := strings.TrimSuffix(printed.String(), "\n"); bare != "" && plainScript(bare) == plainScript(a.Run) {
			actions[i].Run = bare
		}
	}
	return actions
}

// handoutDemands returns what the steps of a handout's whole lab ask.
func (g *Grader) handoutDemands() map[string][]demand {
	demands := map[string][]demand{}
	for _, s := range g.steps {
		demands[s.ID] = nil
	}
	for _, line := range g.lab.Handout.Demands {
		step, d, _ := strings.Cut(line, " ")
		demands[step] = append(demands[step], d)
	}
	return demands
}

// markNumbers has a handout's questions send back what the whole lab's would.
func (g *Grader) markNumbers() {
	if g.lab.Handout == nil {
		return
	}
	for _, line := range g.lab.Handout.Numbers {
		stepID, questionID, _ := strings.Cut(line, " ")
		if s := g.stepByID[stepID]; s != nil {
			for _, q := range s.ask {
				q.numeric = q.numeric || q.ID == questionID
			}
		}
	}
}

// IsGraded reports whether a question of a step has a right answer, here or in a handout's whole lab.
func (g *Grader) IsGraded(step *labs.Step, q *labs.Question) bool {
	if h := g.lab.Handout; h != nil {
		return slices.Contains(h.Demands, step.ID+" "+answerDemand(q))
	}
	return q.Answer != nil
}

// NewHeader returns what a transcript's header says of the lab, which is done on that Kubernetes version.
func (g *Grader) NewHeader(kubernetes string) transcript.Header {
	lab := g.lab
	h := transcript.Header{Lab: lab.ID, LabDigest: lab.Digest, Kubernetes: kubernetes, Demands: g.Demands(kubernetes)}
	if lab.Handout != nil {
		h.Handout, h.LabDigest = true, lab.Handout.Of
	}
	if lab.Exam != nil {
		h.Exam, h.TimeLimit = true, lab.Exam.TimeLimit.Seconds()
	}
	return h
}
