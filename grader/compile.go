// Package grader turns a lab and a transcript into a result. It uses no guest,
// clock or network, so grading a run again always gives the same answer.
package grader

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/lab/internal/text"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

// A Grader is a compiled lab. It is safe for concurrent use.
type Grader struct {
	lab      *labs.Lab
	setup    []*action
	steps    []*step
	teardown []*action
	actions  map[actionKey]*action
	stepByID map[string]*step
	earlier  func(digest string) *Grader
	// first gives the first edition, if this is a later one of a bundled lab, or else nil.
	first func() *Grader
}

type step struct {
	*labs.Step
	index             int
	setup, do, verify []*action
	aboutSystem       bool // see isAboutSystem
	ask               []*question
	// verifiesChange means that its solution changes the state, and that a verify checks it.
	verifiesChange bool
}

func (s *step) actions() []*action { return slices.Concat(s.do, s.verify) }

// An action is a lab's action with its CEL and its shell text parsed.
type action struct {
	*labs.Action
	role    transcript.Role
	text    string // as a transcript holds it
	when    *expression
	asserts []*expression
	// sources has, for each variable that the asserts read, the actions that capture it, in order.
	sources map[string][]*action
	script  script
	asked   bool
	purpose purpose
	free    bool // it is a look that a person is not held to
	lasts   bool // it confirms the state in which the step ends
}

// An actionKey is the same for an action and for a copy of it.
type actionKey struct {
	line    int
	command string
	expect  *labs.Expect
	when    *labs.Expr
	capture *labs.Capture
}

func keyOf(a *labs.Action) actionKey {
	key := actionKey{line: a.Line, command: a.Command(), expect: a.Expect, when: a.When}
	if len(a.Capture) > 0 {
		key.capture = &a.Capture[0]
	}
	return key
}

// Compile checks a lab's CEL and prepares it for grading. The lab may be one
// that parsed only in part. The error is a labs.Problems that lists every fault.
func Compile(lab *labs.Lab) (*Grader, error) {
	c := compiler{
		Grader:      &Grader{lab: lab, actions: map[actionKey]*action{}, stepByID: map[string]*step{}},
		expressions: map[expressionKey]*expression{},
		captured:    map[string][]*action{},
		probed:      map[string][]*action{},
		functions:   map[string]bool{},
	}
	c.earlier, c.first = earlierGraders(lab), firstEditionGrader(lab)
	c.setup = c.compileAll(lab.Setup, transcript.Setup)
	for i := range lab.Steps {
		s := &step{Step: &lab.Steps[i], index: i}
		s.setup = c.compileAll(s.Setup, transcript.Setup)
		for _, way := range slices.Concat(s.Also, s.Wrong) {
			c.compileAside(way)
		}
		s.do = c.compileAll(s.Do, transcript.Do)
		s.verify = c.compileAll(s.Verify, transcript.Verify)
		s.aboutSystem = s.isAboutSystem()
		for j := range s.Ask {
			s.ask = append(s.ask, c.compileQuestion(&s.Ask[j]))
		}
		s.weigh()
		c.checkPoints(s)
		c.steps = append(c.steps, s)
		c.stepByID[s.ID] = s
	}
	c.teardown = c.compileAll(lab.Teardown, transcript.Teardown)
	if len(c.problems) > 0 {
		slices.SortStableFunc(c.problems, func(a, b labs.Problem) int { return a.Line - b.Line })
		return nil, c.problems
	}
	c.markNumbers()
	return c.Grader, nil
}

// A compiler walks a lab in the order that it runs.
type compiler struct {
	*Grader
	problems    labs.Problems
	expressions map[expressionKey]*expression
	captured    map[string][]*action // by variable: the actions so far that capture it
	probed      map[string][]*action // the same, for setup and verify alone
	functions   map[string]bool      // defined so far in the lab's shell
	patterns    labs.Patterns        // those inside expressions
	size        int                  // of the CEL so far, counting each variable that a use of all vars stands for
}

type expressionKey struct {
	source string
	when   bool
}

func (c *compiler) problem(line int, message, hint string) {
	c.problems = append(c.problems, labs.Problem{File: c.lab.File, Line: line, Message: message, Hint: hint})
}

func (c *compiler) compileAll(list []labs.Action, role transcript.Role) []*action {
	actions := make([]*action, len(list))
	for i := range list {
		actions[i] = c.compile(&list[i], role)
		c.actions[keyOf(&list[i])] = actions[i]
	}
	return actions
}

// compileQuestion lets an answer's asserts read what a verify of the same step could.
func (c *compiler) compileQuestion(q *labs.Question) *question {
	claims := &action{Action: &labs.Action{Expect: &labs.Expect{}}, role: transcript.Verify}
	if q.Answer != nil {
		c.compileAsserts(claims, q.Answer.Assert, answerNames)
	}
	return &question{Question: q, claims: claims}
}

// compileAsserts gives a the asserts, which may read the names.
func (c *compiler) compileAsserts(a *action, asserts []labs.Expr, names []string) {
	a.sources = map[string][]*action{}
	for _, assert := range asserts {
		e := c.expression(assert, false)
		if e == nil {
			continue
		}
		for _, name := range slices.Concat(assertNames, answerNames) {
			if e.reads[name] && !slices.Contains(names, name) {
				c.problem(assert.Line, fmt.Sprintf("this assert cannot read `%s`", name),
					"it can read "+strings.Join(names, ", "))
			}
		}
		a.asserts = append(a.asserts, e)
		c.resolve(a, e, assert.Line)
	}
}

// checkPoints refuses points that no person could earn.
func (c *compiler) checkPoints(s *step) {
	for _, a := range s.do {
		if a.Points > 0 && !a.asked {
			c.problem(a.Line, "`points` is on a command that a person is not held to",
				"put them on a `verify` for what is changed, or on a question for what is found out")
		}
	}
}

// compileAside compiles actions that run in place of a solution. Nobody is held to them, and nothing later
// reads what they capture.
func (c *compiler) compileAside(way []labs.Action) {
	for _, a := range c.compileAll(way, transcript.Do) {
		a.asked = false
		for _, capture := range a.Capture {
			sources := c.captured[capture.Name]
			c.captured[capture.Name] = slices.Clip(sources[:len(sources)-1])
			if len(sources) == 1 {
				delete(c.captured, capture.Name)
			}
		}
	}
}

func (c *compiler) compile(source *labs.Action, role transcript.Role) *action {
	a := &action{Action: source, role: role, text: transcript.Redact(source.Command())}
	a.script = parseScript(a.Run, c.functions)
	if a.When != nil {
		a.when = c.expression(*a.When, true)
	}
	if a.Expect != nil {
		c.compileAsserts(a, a.Expect.Assert, assertNames)
	}
	for _, capture := range a.Capture {
		c.captured[capture.Name] = append(c.captured[capture.Name], a)
		if role == transcript.Setup || role == transcript.Verify {
			c.probed[capture.Name] = append(c.probed[capture.Name], a)
		}
	}
	a.asked = a.askable()
	return a
}

func (c *compiler) expression(source labs.Expr, when bool) *expression {
	key := expressionKey{source.Source, when}
	if e, known := c.expressions[key]; known {
		return e
	}
	if !c.fits(len(source.Source), source.Line) {
		return nil
	}
	e, faults := compileExpression(source.Source, when, &c.patterns)
	for _, f := range faults {
		c.problem(source.Line, f.Message, f.Hint)
	}
	if e != nil {
		c.fits(e.wrappers*e.wrappers, source.Line) // deep types are slow to check
	}
	c.expressions[key] = e
	return e
}

// fits adds to the size of the lab's CEL, and reports whether that is still within its limit.
func (c *compiler) fits(size, line int) bool {
	if c.size <= maxCEL && c.size+size > maxCEL {
		c.problem(line,
			fmt.Sprintf("the asserts and `when`s come to more than %d KiB, the limit for a lab", maxCEL>>10),
			"split it into several labs")
	}
	c.size += size
	return c.size <= maxCEL
}

// resolve ties each variable that e reads to the actions that capture it.
func (c *compiler) resolve(a *action, e *expression, line int) {
	visible := c.captured
	if a.role == transcript.Verify {
		visible = c.probed
	}
	if e.allVars && c.fits(len(visible), line) {
		maps.Copy(a.sources, visible)
	}
	for _, name := range e.vars {
		switch {
		case len(visible[name]) > 0:
			a.sources[name] = visible[name]
		case slices.ContainsFunc(a.Capture, func(own labs.Capture) bool { return own.Name == name }):
		case len(c.captured[name]) > 0:
			c.problem(line, fmt.Sprintf("a verify or an answer reads vars.%s, which only a `do` captures", name),
				"verify also runs for people, who type other commands: capture it in `setup` or in a `verify`")
		default:
			hint := "add a `capture` for it to an earlier action"
			if near := c.closestVariable(name); near != "" {
				hint = fmt.Sprintf("did you mean vars.%s?", near)
			}
			c.problem(line, fmt.Sprintf("vars.%s is not captured before this point", name), hint)
		}
	}
}

// closestVariable suggests a variable for a name, in a lab that is small enough to search.
func (c *compiler) closestVariable(name string) string {
	const most = 100
	if len(c.captured) > most || len(c.problems) > most {
		return ""
	}
	return text.Nearest(name, slices.Sorted(maps.Keys(c.captured)))
}

// askable reports whether a person can be held to a.
func (a *action) askable() bool {
	polled := a.Within > 0 || a.Holds > 0
	if a.role != transcript.Do || a.Expect == nil || polled || a.SolutionOnly || len(a.script.calls) == 0 {
		return false
	}
	// A person cannot be held to a value that only the solution gathers.
	for _, sources := range a.sources {
		if last := sources[len(sources)-1]; last.role == transcript.Do && !last.asked && !last.free {
			return false
		}
	}
	return true
}

// Lab returns the lab that was compiled.
func (g *Grader) Lab() *labs.Lab { return g.lab }

// action returns the compiled form of a. One that is not the lab's has no CEL.
func (g *Grader) action(a *labs.Action) *action {
	if compiled := g.actions[keyOf(a)]; compiled != nil {
		return compiled
	}
	return &action{Action: a}
}

// Asked reports whether a person must run something that meets a, a `do` action.
func (g *Grader) Asked(a *labs.Action) bool { return g.action(a).asked }

// IsFreeLook reports whether a, a `do` action, only finds something out in a step that is graded on more.
func (g *Grader) IsFreeLook(a *labs.Action) bool { return g.action(a).free }

// Programs returns, sorted, the programs whose calls a person's shell must record.
func (g *Grader) Programs() []string {
	if g.lab.Handout != nil {
		return g.lab.Handout.Programs
	}
	programs := map[string]bool{kubectl: true}
	for _, a := range g.actions {
		if a.asked || a.free {
			for _, call := range a.script.calls {
				programs[call.program] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(programs))
}
