package grader

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/types"

	"example.com/lab/internal/text"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

// maxBindings bounds how many combinations of a person's captured values are tried.
const maxBindings = 64

// A Scope is what the checks of one attempt can read besides a command's own
// output: the Kubernetes version, and what was captured. It is for one goroutine.
type Scope struct {
	grader  *Grader
	version map[string]int64
	// captured has one entry for a scripted action, and one for each distinct
	// result of a person's calls that met it, latest first. An action for which
	// there was no evidence at all has no key.
	captured map[*action][]capture
	whens    map[*expression]bool // the value of each that has been worked out
	budget   budget
	// whenBudget is apart, so that which actions apply never depends on a transcript.
	whenBudget budget
}

// A capture is the variables that one try, or one call of a person, gave.
type capture struct {
	values map[string]string
	from   *transcript.Call
	unread bool // the budget could not pay for the search
}

// Scope starts an attempt on a Kubernetes version such as "1.37.2".
func (g *Grader) Scope(kubernetes string) *Scope {
	s := &Scope{grader: g, version: map[string]int64{}, captured: map[*action][]capture{}}
	s.whens, s.budget, s.whenBudget = map[*expression]bool{}, budget{left: baseBudget}, budget{left: baseBudget}
	numbers := strings.FieldsFunc(kubernetes, func(r rune) bool { return r < '0' || r > '9' })
	if len(numbers) >= 2 {
		numbers = append(numbers, "0")
		for i, field := range versionFields {
			s.version[field], _ = strconv.ParseInt(numbers[i], 10, 64) // digits, so at worst too large
		}
	}
	return s
}

// Applies reports whether a is to be run: only a `when` that is false says no.
func (s *Scope) Applies(a *labs.Action) bool { return s.applies(s.grader.action(a)) }

func (s *Scope) applies(a *action) bool {
	if a.when == nil {
		return true
	}
	if _, known := s.whens[a.when]; !known {
		value, _ := evaluate(a.when.program, &activation{version: s.version, budget: &s.whenBudget})
		s.whens[a.when] = value != types.False
	}
	return s.whens[a.when]
}

// Met reports whether the try c meets a's expect and captures, and keeps
// what it captures for later actions. Grade judges a try in the same way.
func (s *Scope) Met(a *labs.Action, c *transcript.Command) bool {
	compiled, e := s.grader.action(a), recorded(c)
	s.budget = budget{left: baseBudget} // a runner may go on trying for hours
	s.captured[compiled] = []capture{s.capture(compiled, e)}
	return c.Ended != transcript.Lost && s.holds(compiled, e)
}

// capture is a.capture, as far as the budget goes.
func (s *Scope) capture(a *action, e *evidence) capture {
	if len(a.Capture) > 0 && !s.budget.trySpend(a.cost(e)) {
		return capture{unread: true}
	}
	return a.capture(e)
}

func (a *action) capture(e *evidence) capture {
	c := capture{from: e.call}
	for _, wanted := range a.Capture {
		if m := wanted.Pattern.FindStringSubmatch(e.Stdout); len(m) > 1 {
			if c.values == nil {
				c.values = map[string]string{}
			}
			c.values[wanted.Name] = m[1]
		}
	}
	return c
}

// offer adds to what a may have captured.
func (s *Scope) offer(a *action, c capture) {
	for i, known := range s.captured[a] {
		if maps.Equal(known.values, c.values) {
			s.captured[a][i].from = nil // two calls agree, so either can be compared with the other
			return
		}
	}
	s.captured[a] = append(s.captured[a], c)
}

func (s *Scope) holds(a *action, e *evidence) bool { return len(s.judge(a, e, true)) == 0 }

// judge returns what e fails to show, under the captured values that suit it best.
func (s *Scope) judge(a *action, e *evidence, quick bool) []Mismatch {
	cost := a.cost(e) + len(a.sources)*len(a.sources) // each binding copies the variables once for each source
	if e.unread || !s.budget.trySpend(cost) {
		return tooCostly()
	}
	bindings, unknown := s.bindings(a, e)
	var best []Mismatch
	for i, vars := range bindings {
		if i > 0 && !s.budget.trySpend(cost) {
			return tooCostly()
		}
		in := activation{evidence: e, vars: vars, version: s.version, budget: &s.budget}
		m := matcher{action: a, in: in, quick: quick}
		found := m.run()
		if len(found) == 0 {
			return nil
		}
		if i == 0 || len(found) < len(best) {
			best = found
		}
	}
	for _, assert := range a.asserts {
		for _, name := range unknown {
			if !slices.Contains(assert.vars, name) {
				continue
			}
			want := text.OneLine(assert.source)
			if i := slices.IndexFunc(best, func(m Mismatch) bool { return m.Want == want }); i >= 0 {
				best[i].Got, best[i].Unsure = "no record of the command that captures vars."+name, true
			}
		}
	}
	return best
}

// bindings returns each value that vars can have for a, and the variables for
// which the transcript has no evidence.
func (s *Scope) bindings(a *action, e *evidence) (all []map[string]string, unknown []string) {
	if len(a.asserts) == 0 {
		return []map[string]string{nil}, nil
	}
	names := map[*action][]string{}
	var sources []*action
	for _, name := range slices.Sorted(maps.Keys(a.sources)) {
		for _, source := range slices.Backward(a.sources[name]) {
			if s.applies(source) {
				if names[source] == nil {
					sources = append(sources, source)
				}
				names[source] = append(names[source], name)
				break
			}
		}
	}
	all = []map[string]string{a.capture(e).values}
	for _, source := range sources {
		options, known := s.captured[source]
		if !known || slices.ContainsFunc(options, func(c capture) bool { return c.unread }) {
			unknown = append(unknown, names[source]...)
		}
		// A command run twice, to compare before with after, is not met by one call.
		isSameCall := func(c capture) bool { return c.from != nil && c.from == e.call && source.text == a.text }
		options = slices.DeleteFunc(slices.Clone(options), isSameCall)
		if len(options) == 0 {
			options = []capture{{}}
		}
		var next []map[string]string
		for _, vars := range all {
			for _, option := range options[:min(len(options), maxBindings-len(next))] {
				next = append(next, rebind(vars, names[source], option.values))
			}
		}
		all = next
	}
	return all, unknown
}

// rebind returns vars with each of names as it is in values, present or not.
func rebind(vars map[string]string, names []string, values map[string]string) map[string]string {
	out := map[string]string{}
	maps.Copy(out, vars)
	for _, name := range names {
		delete(out, name)
		if value, ok := values[name]; ok {
			out[name] = value
		}
	}
	return out
}

// ScopeAfter returns the Scope that grading t ends with. Whoever goes on with t
// then judges a try with the same captures as Grade will.
func (g *Grader) ScopeAfter(t *transcript.Transcript) *Scope {
	r := g.begin(t)
	r.gradeSetup()
	for _, s := range g.steps {
		if r.log(s.ID).reached {
			r.gradeStep(s)
		}
	}
	return r.scope
}
