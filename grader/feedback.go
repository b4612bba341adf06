package grader

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/lab/internal/text"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

// Feedback is the part of a step's grade that a learner may see while working on it.
// It has none of the solution's commands, and no answer to an open question.
type Feedback struct {
	Number  int     `json:"number"`
	Title   string  `json:"title"`
	Verdict Verdict `json:"verdict"`
	Reason  string  `json:"reason,omitempty"` // as in StepResult
	Seconds float64 `json:"seconds"`
	Items   []Item  `json:"items"`
	// Unanswered are the open questions that only an instructor will read.
	Unanswered []Answer `json:"unanswered,omitempty"`
	// Errors are those of the learner's own commands, and of the cluster.
	Errors []ExplainedError `json:"errors,omitempty"`

	// The rest is set if a probe fails.
	Outlook Outlook `json:"outlook,omitempty"`
	// Happening is what the cluster is working on, and Stuck what it cannot get on with.
	Happening []string `json:"happening,omitempty"`
	Stuck     []string `json:"stuck,omitempty"`
	// Within is the time that the lab gives the first probe that fails.
	Within time.Duration `json:"-"`
	// Progress differs between two checks if what is happening has got on. It is not for showing.
	Progress string `json:"-"`
}

// An Item is one check of a step, as a line of a checklist.
type Item struct {
	Kind    string  `json:"kind"` // as in Check
	Goal    string  `json:"goal"`
	Verdict Verdict `json:"verdict"`
	// Probed means that it is on the state of the guest, and not on a command or an answer.
	Probed bool `json:"probed,omitempty"`
	// Points is what it earns, in a step that can be part-earned.
	Points float64 `json:"points,omitempty"`
	// Details say, of one that is not met, what is there against what is wanted.
	Details []string `json:"details,omitempty"`
}

// An ExplainedError is an error or a warning that a learner has met, with what it means.
type ExplainedError struct {
	Text        string `json:"text"`
	Warning     bool   `json:"warning,omitempty"`
	Expected    bool   `json:"expected"`
	Explanation string `json:"explanation"`
}

// Feedback returns what a learner may be told of the step with that id, which the lab must have.
// Its errors are those of the present try at the step, from the record with the index since.
func (g *Grader) Feedback(t *transcript.Transcript, id string, since int) *Feedback {
	g = g.Edition(t)
	result := g.GradeStep(t, id)
	f := &Feedback{
		Number: result.Number, Title: result.Title, Verdict: result.Verdict, Reason: result.Reason,
		Seconds: result.Seconds, Items: []Item{},
	}
	r, s := g.begin(t), g.stepByID[id]
	r.gradeSetup()
	for _, upTo := range g.steps[:s.index+1] {
		r.gradeStep(upTo)
	}
	hidden := r.secretsOf(s, &result)
	unmet := f.list(r, s, result.Checks, hidden)
	f.forecast(s, unmet, r.log(id), hidden)
	for _, a := range result.Answers {
		if !a.Given && a.Verdict == Skipped {
			f.Unanswered = append(f.Unanswered, a)
		}
	}
	met, _ := r.captureErrors(max(since, lastBegin(t, id)))
	f.explain(met, id, hidden)
	return f
}

// lastBegin returns the index of the record with which the present try at a step began.
func lastBegin(t *transcript.Transcript, id string) int {
	for i, record := range slices.Backward(t.Records) {
		if e := record.Event; e != nil && e.Kind == transcript.Begin && e.Step == id {
			return i
		}
	}
	return 0
}

// list makes an item of each check that counts, and returns the probes that failed.
func (f *Feedback) list(r *grading, s *step, checks []Check, hidden *secrets) (unmet []unmetProbe) {
	probes := s.verify
	tries := r.pair(slices.Concat(probes, s.confirmations()), r.log(s.ID).commands[transcript.Verify], true)
	for _, c := range checks {
		item := Item{Kind: c.Kind, Goal: c.Goal, Verdict: c.Verdict, Points: c.MaxScore}
		a := c.probed
		if c.Kind == string(transcript.Verify) {
			a, probes = probes[0], probes[1:]
		}
		switch {
		case c.Kind == KindAsk:
			item.Goal = fmt.Sprintf("Question `%s`: %s", c.Command, s.prompt(c.Command))
		case a == nil:
			item.Goal = cmp.Or(c.Goal, s.callGoal(c))
		default:
			if c.Verdict == Pass && a.onlyCaptures() {
				continue
			}
			item.Goal, item.Probed = cmp.Or(c.Goal, a.probeGoal(hidden)), true
			if c.Verdict == Fail && len(c.Mismatches) > 0 && tries[a] != nil {
				p := unmetProbe{action: a, target: a.target(), findings: r.inspect(a, tries[a].Last(), hidden)}
				item.Details, unmet = p.details(c.Mismatches), append(unmet, p)
			} else if c.Verdict != Pass && c.Verdict != Skipped {
				unmet = append(unmet, unmetProbe{action: a})
			}
		}
		if c.Verdict != Pass && item.Details == nil && c.Missing != "" && c.Missing != missingState {
			item.Details = []string{c.Missing}
		}
		if c.Kind == KindAsk && item.Details != nil { // its goal has the prompt
			item.Details[0] = strings.TrimSuffix(item.Details[0], ": "+text.OneLine(s.prompt(c.Command)))
		}
		if c.Verdict != Skipped {
			item.Goal = text.OneLine(item.Goal)
			f.Items = append(f.Items, item)
		}
	}
	return unmet
}

// onlyCaptures reports whether a probe is there to read a value, and asks nothing of a learner.
func (a *action) onlyCaptures() bool {
	return len(a.Capture) > 0 && a.Expect == nil && a.Goal == "" && a.Points == 0
}

func (p unmetProbe) details(mismatches []Mismatch) []string {
	var details []string
	for _, found := range p.findings {
		if found.text != "" && !slices.Contains(details, found.text) {
			details = append(details, found.text)
		}
	}
	if slices.ContainsFunc(mismatches, func(m Mismatch) bool { return m.Claim == ClaimHolds }) {
		details = append(details, "it did not stay so for "+text.Duration(p.Holds))
	}
	return details
}

// prompt returns that of the step's question with that id.
func (s *step) prompt(id string) string {
	return s.Ask[slices.IndexFunc(s.Ask, func(q labs.Question) bool { return q.ID == id })].Prompt
}

// callGoal stands for the goal of a check on what a person ran. It names the command only if the step's text does.
func (s *step) callGoal(c Check) string {
	calls := parseScript(c.Command, map[string]bool{}).calls
	if len(calls) > 0 && strings.Contains(text.OneLine(s.Text), calls[len(calls)-1].String()) {
		return fmt.Sprintf("Run `%s` as the step says", calls[len(calls)-1])
	}
	return "Run a command that does what the step says"
}

// probeGoal stands for the goal of a probe, by what it reads.
func (a *action) probeGoal(hidden *secrets) string {
	const vague = "The guest is as the step asks"
	t := a.target()
	switch {
	case t == nil && len(a.script.calls) > 0:
		return fmt.Sprintf("`%s` shows what the step asks for", a.script.calls[0])
	case t == nil || hidden.isUntoldName(t.kind.name) || hidden.isUntoldName(t.name):
		return vague
	case t.history:
		return fmt.Sprintf("The rollout history of %s %q is as the step asks", t.kind.name, t.name)
	case t.name == "":
		return fmt.Sprintf("The %s are as the step asks", t.kind.plural)
	}
	return fmt.Sprintf("The %s %q is as the step asks", t.kind.name, t.name)
}

// explain adds each different error that the learner has met in the step.
func (f *Feedback) explain(met []CapturedError, id string, hidden *secrets) {
	told := map[string]bool{}
	for _, e := range met {
		key := e.Fingerprint
		if e.Role == transcript.Observe && IsImagePull(e.Reason+" "+e.Text) {
			key = "pull" // one failure, which the kubelet words in several ways
		}
		if e.Step != id || told[key] || e.Role != transcript.Do && e.Role != transcript.Observe {
			continue
		}
		told[key] = true
		// They have seen what their own commands said, but may be asked to find what the cluster has.
		if e.Role == transcript.Observe && hidden.isInReport(e) {
			continue
		}
		if e.Object != "" {
			e.Text = e.Object + ": " + e.Text
		}
		explained := ExplainedError{Text: e.Text, Warning: e.Warning, Expected: e.Expected, Explanation: e.meaning()}
		if !hidden.asksWhoSaidIt() {
			explained.Explanation = e.source() + " " + explained.Explanation
		}
		f.Errors = append(f.Errors, explained)
	}
}
