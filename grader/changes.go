package grader

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"

	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

// A demand names one thing that a step asks for: a call, a verify or an answer. It leaves out what is
// expected of that thing, since a record is judged by the present checks. Transcripts store demands, so
// their spelling must not change.
type demand = string

func newDemand(kind, name string) demand {
	sum := sha256.Sum256([]byte(kind + " " + name))
	return fmt.Sprintf("%x", sum[:6])
}

func (a *action) demand() demand {
	if a.role == transcript.Verify {
		return newDemand("verify", plainScript(a.text))
	}
	var calls []string
	for _, call := range a.script.calls {
		calls = append(calls, call.String())
	}
	return newDemand("call", strings.Join(calls, "; "))
}

func answerDemand(q *labs.Question) demand { return newDemand("answer", q.ID) }

// Demands returns, for a transcript's header, digests of what each step asks of a person on a Kubernetes version.
func (g *Grader) Demands(kubernetes string) map[string][]string {
	if g.lab.Handout != nil {
		return g.handoutDemands()
	}
	scope := g.Scope(kubernetes)
	demands := map[string][]demand{}
	for _, s := range g.steps {
		demands[s.ID] = scope.demands(s)
	}
	return demands
}

func (s *Scope) demands(of *step) []demand {
	var demands []demand
	for _, a := range of.actions() {
		if (a.asked || a.role == transcript.Verify) && s.applies(a) {
			demands = append(demands, a.demand())
		}
	}
	for i, q := range of.Ask {
		if q.Answer != nil {
			demands = append(demands, answerDemand(&of.Ask[i]))
		}
	}
	return demands
}

// pastDemands returns what the steps asked when the transcript was made, or nil if that is not known.
func (r *grading) pastDemands() map[string][]demand {
	h := r.transcript.Header
	if h.Demands != nil || h.LabDigest == "" {
		return h.Demands
	}
	if earlier := r.earlier(h.LabDigest); earlier != nil {
		return earlier.Demands(h.Kubernetes)
	}
	return nil
}

// earlierGraders returns a function that compiles the lab as it was when its file had a digest, or gives nil.
func earlierGraders(lab *labs.Lab) func(digest string) *Grader {
	find := lab.Earlier()
	var known sync.Map // digest -> *Grader
	return func(digest string) *Grader {
		if g, ok := known.Load(digest); ok {
			return g.(*Grader)
		}
		earlier := find(digest)
		if earlier == nil {
			return nil
		}
		g, _ := Compile(earlier) // nil if it has faults
		known.Store(digest, g)
		return g
	}
}

// firstEditionGrader returns a function that compiles the first edition of a bundled lab, once. That gives nil
// for any other lab, and for an author's own edit of a bundled one.
func firstEditionGrader(lab *labs.Lab) func() *Grader {
	return sync.OnceValue(func() *Grader {
		first, err := labs.FirstRelease(lab.ID)
		if err != nil || first.Digest == lab.Digest || !lab.IsBundled() {
			return nil
		}
		g, _ := Compile(first) // a test sees that it has no faults
		return g
	})
}

// FirstEdition returns the grader of the lab's first edition, if the lab is a later edition of a bundled one.
func (g *Grader) FirstEdition() *Grader { return g.first() }

// Edition returns the grader for a transcript: g, or the first edition of a bundled lab if the transcript was made
// with that. Later editions have probes and questions that such a transcript cannot hold.
func (g *Grader) Edition(t *transcript.Transcript) *Grader {
	if digest := t.Header.LabDigest; digest != "" && digest != g.lab.Digest {
		if first := g.first(); first != nil && first.lab.Digest == digest {
			return first
		}
	}
	return g
}

// mayBeNew reports whether the person may not have been set the step with these demands, so that
// leaving them unmet cannot be held against them.
func (r *grading) mayBeNew(s *step, demands ...demand) bool {
	// Whoever takes the solution gives up the step's points, whatever it asks.
	if !r.labChanged || r.log(s.ID).caughtUp() {
		return false
	}
	past, existed := r.past()[s.ID]
	return !existed || slices.ContainsFunc(demands, func(d demand) bool { return !slices.Contains(past, d) })
}

// changedAndLacks is the reason for a check that the transcript may be too old to meet.
func changedAndLacks(what string) string {
	return "the lab has changed since this transcript was made, and it holds no " + what
}
