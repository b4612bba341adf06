package grader

import (
	"slices"
	"strings"

	"example.com/lab/internal/text"
	"example.com/lab/internal/transcript"
	"example.com/lab/internal/volatile"
	"example.com/lab/labs"
)

// Limits on the errors of one result.
const (
	maxErrors   = 5000    // different ones in a step
	maxReported = 100_000 // different things that the cluster said
	// maxRepeated is how many bytes a command's text may take when its errors after the first repeat it.
	// Past that they all have its start alone.
	maxRepeated = 16 << 10
)

// A collector gathers a transcript's errors in the order that they were met.
type collector struct {
	*grading
	rebooted     *step // the last in which the cluster reported a reboot
	errors       []CapturedError
	leftOut      int
	passingOver  bool          // the record is read only for what the cluster has said already
	inStep       map[*step]int // how many of errors each has; nil stands for all that are not the lab's
	byCommand    map[commandKey]*commandErrors
	current      *commandErrors // of the record that is being read
	fingerprints map[string]string
	// reported has the lines that the cluster has already said: it repeats itself for an hour.
	reported map[string]bool
	before   map[string]bool // UIDs of the events that were there before the lab began
	expected map[string]bool // an object and a kind of trouble that an earlier step expected
	staged   map[string]bool // the same, for trouble that a step's setup may have caused
	// passedOver has the trouble that was reported in this try at a step, while passingOver.
	passedOver map[string]bool
	phrases    map[*step][]string // what phrasesOf has worked out
}

type commandKey struct{ step, command string }

// A commandErrors is the errors of the records of one step that have one text.
type commandErrors struct {
	commandKey
	of     *step            // nil if the lab has no such step
	errors map[errorKey]int // places in collector.errors
}

type errorKey struct {
	text     string
	expected bool
}

// captureErrors returns the errors from the record with the index since, and how many more there were.
func (r *grading) captureErrors(since int) ([]CapturedError, int) {
	c := collector{
		grading: r, errors: []CapturedError{}, inStep: map[*step]int{}, byCommand: map[commandKey]*commandErrors{},
		fingerprints: map[string]string{}, reported: map[string]bool{}, staged: map[string]bool{},
		before: map[string]bool{}, expected: map[string]bool{}, phrases: map[*step][]string{},
		passedOver: map[string]bool{},
	}
	r.scope.budget.reserve(1)
	clear(r.decisive) // more has been captured since
	for i, record := range r.transcript.Records {
		c.passingOver = i < since
		if e := record.Event; e != nil && e.Kind == transcript.Begin {
			clear(c.passedOver)
		}
		if record.Command != nil {
			c.fromRecord(record.Command)
		}
	}
	for _, s := range c.byCommand {
		if (len(s.errors)-1)*len(s.command) > maxRepeated {
			short := text.Clip(s.command, maxValue)
			for _, i := range s.errors {
				c.errors[i].Command = short
			}
		}
	}
	return slices.DeleteFunc(c.errors, func(e CapturedError) bool {
		s := r.stepByID[e.Step]
		return s != nil && (s.index < r.first || s.index > r.last)
	}), c.leftOut
}

func (c *collector) fromRecord(command *transcript.Command) {
	key := commandKey{text.Clip(command.Step, maxValue), command.Text}
	c.current = c.byCommand[key]
	if c.current == nil {
		c.current = &commandErrors{commandKey: key, of: c.meantBy(key.step)}
	}
	switch role := command.Role; {
	case role == transcript.Observe:
		c.fromCluster(command)
	case role == transcript.Do && c.person:
		c.fromLine(command)
	case role == transcript.Probe || role == transcript.CatchUp:
	case role == transcript.Setup && command.Step != "":
	case command.Ended == transcript.Lost || command.Ended == transcript.Running:
	case !c.person || c.judged[command]: // of lab's checks on a person, only those that count
		c.fromTry(command)
	}
}

func (c *collector) add(command *transcript.Command, e CapturedError) {
	if c.passingOver {
		return
	}
	from := c.current
	e.Step, e.Command, e.Role, e.Count = from.step, from.command, command.Role, 1
	e.Expected = e.Expected || c.listed(e.Text)
	key := errorKey{e.Reason + e.Text, e.Expected}
	if i, ok := from.errors[key]; ok {
		c.errors[i].Count++
		c.errors[i].Transient = c.errors[i].Transient && e.Transient
		return
	}
	if c.inStep[from.of] == maxErrors {
		c.leftOut++
		return
	}
	c.inStep[from.of]++
	if c.fingerprints[e.Text] == "" {
		c.fingerprints[e.Text] = text.OneLine(volatile.Mask(e.Text))
	}
	e.Fingerprint = c.fingerprints[e.Text]
	if from.errors == nil {
		from.errors = map[errorKey]int{}
		c.byCommand[from.commandKey] = from
	}
	from.errors[key] = len(c.errors)
	c.errors = append(c.errors, e)
}

// listed reports whether the `errors` of the lab or of the present step cover text.
func (c *collector) listed(text string) bool {
	covers := func(patterns []labs.Pattern) bool {
		for _, p := range patterns {
			if !c.scope.budget.trySpend(matchCost(p, text)) {
				return false
			}
			if p.MatchString(text) {
				return true
			}
		}
		return false
	}
	return covers(c.lab.Errors) || c.current.of != nil && covers(c.current.of.Errors)
}

// mentions is a.mentions, as far as the budget goes.
func (c *collector) mentions(a *action, text string) bool {
	cost := a.cost(&evidence{Output: transcript.Output{Stdout: text, Stderr: text}})
	return c.scope.budget.trySpend(cost) && a.mentions(text)
}

func (c *collector) addMessages(command *transcript.Command, messages []message, passed []*action, waited bool) {
	covered := make([]bool, len(messages))
	for _, a := range passed {
		named := false
		for i, m := range messages {
			if c.mentions(a, m.text) {
				covered[i], named = true, named || !m.warning
			}
		}
		// An expected failure that names no error expects whichever it gets.
		for i, m := range messages {
			covered[i] = covered[i] || !named && !m.warning && a.wantsFailure()
		}
	}
	for i, m := range messages {
		if m.remark && !covered[i] && !c.listed(m.text) {
			continue
		}
		c.add(command, CapturedError{
			Text: m.text, Origin: m.origin, Warning: m.warning, Expected: covered[i] || waited, Transient: waited,
		})
	}
}

// ErrorStrings returns the errors and warnings in one record's own output.
func ErrorStrings(command *transcript.Command) []string {
	var texts []string
	for _, m := range messagesOf(command) {
		texts = append(texts, m.text)
	}
	return texts
}

func messagesOf(command *transcript.Command) []message {
	var messages []message
	if command.Merged || containsAny(command.Text, "2>&1", "|&") || command.Job != "" {
		messages = mergedMessages(command.Stdout)
	}
	if command.Stderr != "" {
		from := FromShell
		if containsAny(command.Text, kubectl, "kubeadm", "crictl", "etcdctl", "curl") {
			from = FromClient
		}
		messages = append(messages, stderrMessages(command.Stderr, isFailure(command.Exit), from)...)
	}
	return messages
}

func (c *collector) fromTry(command *transcript.Command) {
	var passed []*action
	if a := c.passed[command]; a != nil {
		passed = append(passed, a)
	}
	c.addMessages(command, messagesOf(command), passed, c.waited[command])
}

// fromLine takes a person's errors from each call's stderr, and then those
// that only the terminal saw.
func (c *collector) fromLine(line *transcript.Command) {
	var actions []*action
	if s := c.current.of; s != nil && c.scope.budget.trySpend(len(s.do)) {
		expectsNothing := func(a *action) bool { return a.Expect == nil || !c.scope.applies(a) }
		actions = slices.DeleteFunc(slices.Clone(s.do), expectsNothing)
	}
	lineMeets := map[*action]bool{}
	fromCalls := map[string]bool{} // by line
	for _, call := range callsOf([]*transcript.Command{line}) {
		messages := stderrMessages(call.Stderr, isFailure(call.Exit), FromClient)
		if call.Merged {
			messages = append(messages, mergedMessages(call.Stdout)...)
		}
		if len(messages) == 0 {
			continue
		}
		c.addMessages(line, messages, c.metBy(call, actions, lineMeets), false)
		for _, m := range messages {
			for text := range strings.Lines(m.text) {
				fromCalls[trimEnd(text)] = true
			}
		}
	}
	typed := line.Text[:min(len(line.Text), 4<<10)] // it is searched once for each message
	seen := mergedMessages(joinLines(line.Stdout, line.Stderr))
	for _, call := range line.Calls {
		if len(seen) > 0 && !call.Merged { // what it printed, such as a pod's log, is not its own error
			for text := range strings.Lines(call.Stdout) {
				fromCalls[trimEnd(text)] = true
			}
		}
	}
	for _, m := range seen {
		first, _, _ := strings.Cut(m.text, "\n")
		// Text that the line itself spells out was echoed, and is nobody's error.
		first = trimEnd(first)
		if !fromCalls[first] && !strings.Contains(typed, first) {
			means := func(a *action) bool { return len(a.script.calls) == 0 && c.mentions(a, m.text) }
			meant := c.scope.budget.trySpend(len(actions)) && slices.ContainsFunc(actions, means)
			c.add(line, CapturedError{Text: m.text, Origin: m.origin, Warning: m.warning, Expected: meant})
		}
	}
}

// metBy returns the actions that a call meets, by itself or by its line. LineMeets keeps what is known of the line.
func (c *collector) metBy(call typedCall, actions []*action, lineMeets map[*action]bool) []*action {
	var met []*action
	for _, a := range actions {
		if !c.scope.budget.trySpend(1 + len(a.script.calls)) {
			break
		}
		if c.meetsWithItsVerb(call, a, lineMeets) {
			met = append(met, a)
		} else if c.provokesAlike(call, a) {
			met = append(met, a.loosened())
		}
	}
	return met
}

func (c *collector) meetsWithItsVerb(call typedCall, a *action, lineMeets map[*action]bool) bool {
	if !a.script.hasCall(call.signature) {
		return false
	}
	holds := func(e *evidence) bool { return e != nil && c.scope.holds(a, e) }
	if _, known := lineMeets[a]; !known {
		lineMeets[a] = holds(c.wholeLine(a, call.line))
	}
	return lineMeets[a] || slices.ContainsFunc(c.endingWith(a, []typedCall{call}), holds)
}

// provokesAlike reports whether a call met the error that a is after, in another way.
func (c *collector) provokesAlike(call typedCall, a *action) bool {
	if a.purpose != toProvoke || !c.scope.budget.trySpend(call.costAgainst(a)) {
		return false
	}
	ways := otherWays{grading: c.grading}
	did := call.request()
	return did.program == a.lastRequest().program && ways.provokedAlike(call, did, a, a.loosened())
}

// mentions reports whether the action's expect speaks of a message that its command printed.
func (a *action) mentions(text string) bool {
	if a.Expect == nil {
		return false
	}
	texts := []*labs.Text{a.Expect.Stderr, a.Expect.Output}
	if a.script.merges || a.TTY {
		texts = append(texts, a.Expect.Stdout)
	}
	for _, t := range texts {
		if t == nil {
			continue
		}
		overlaps := func(s string) bool { return strings.Contains(text, s) || strings.Contains(s, text) }
		if t.Equals != nil && strings.Contains(*t.Equals, text) || slices.ContainsFunc(t.Contains, overlaps) ||
			slices.ContainsFunc(t.Matches, func(p labs.Pattern) bool { return p.MatchString(text) }) {
			return true
		}
	}
	return slices.ContainsFunc(a.asserts, func(e *expression) bool {
		return (e.reads["stderr"] || e.reads["output"] || a.script.merges) &&
			slices.ContainsFunc(e.strings, func(s string) bool { return len(s) > 3 && strings.Contains(text, s) })
	})
}

func (a *action) wantsFailure() bool {
	wanted := a.wantedExit()
	return wanted.Kind == labs.ExitNonzero || wanted.Kind == labs.ExitCode && wanted.Code != 0
}
