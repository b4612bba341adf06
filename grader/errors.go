package grader

import (
	"slices"
	"strings"

	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

// A collector gathers a transcript's errors in the order that they were met.
type collector struct {
	*grading
	errors       []CapturedError
	index        map[errorKey]int
	fingerprints map[string]string
	// reported has what the cluster has already said: it repeats itself for an hour.
	reported map[transcript.Observation]bool
	before   map[string]bool // UIDs of the events that were there before the lab began
	meant    map[string]bool // an object and a kind of trouble that an earlier step expected
}

type errorKey struct {
	step, command, text string
	expected            bool
}

func (r *grading) captureErrors() []CapturedError {
	c := collector{
		grading: r, errors: []CapturedError{}, index: map[errorKey]int{}, fingerprints: map[string]string{},
		reported: map[transcript.Observation]bool{}, before: map[string]bool{}, meant: map[string]bool{},
	}
	for _, record := range r.transcript.Records {
		command := record.Command
		if command == nil {
			continue
		}
		switch role := command.Role; {
		case role == transcript.Observe:
			c.fromCluster(command)
		case role == transcript.Do && r.person:
			c.fromLine(command)
		case role == transcript.Probe || role == transcript.CatchUp || command.Ended == transcript.Lost || command.Ended == transcript.Running:
		case !r.person || r.judged[command]: // of lab's checks on a person, only those that count
			c.fromAttempt(command)
		}
	}
	return slices.DeleteFunc(c.errors, func(e CapturedError) bool {
		s := r.stepByID[e.Step]
		return s != nil && (s.index < r.first || s.index > r.last)
	})
}

func (c *collector) add(command *transcript.Command, e CapturedError) {
	e.Step, e.Command, e.Role, e.Count = command.Step, command.Text, command.Role, 1
	e.Expected = e.Expected || c.listed(e.Step, e.Text)
	key := errorKey{e.Step, e.Command, e.Reason + e.Text, e.Expected}
	if i, ok := c.index[key]; ok {
		c.errors[i].Count++
		c.errors[i].Transient = c.errors[i].Transient && e.Transient
		return
	}
	if c.fingerprints[e.Text] == "" {
		c.fingerprints[e.Text] = oneLine(Mask(e.Text))
	}
	e.Fingerprint = c.fingerprints[e.Text]
	c.index[key] = len(c.errors)
	c.errors = append(c.errors, e)
}

// listed reports whether the `errors` of the lab or of the step cover text.
func (c *collector) listed(stepID, text string) bool {
	matches := func(p labs.Pattern) bool { return p.MatchString(text) }
	s := c.stepByID[stepID]
	return slices.ContainsFunc(c.lab.Errors, matches) || s != nil && slices.ContainsFunc(s.Errors, matches)
}

func (c *collector) addMessages(command *transcript.Command, messages []message, passed []*action, waited bool) {
	covered := make([]bool, len(messages))
	for _, a := range passed {
		named := false
		for i, m := range messages {
			if a.names(m.text) {
				covered[i], named = true, named || !m.warning
			}
		}
		// An expected failure that names no error expects whichever it gets.
		for i, m := range messages {
			covered[i] = covered[i] || !named && !m.warning && a.wantsFailure()
		}
	}
	for i, m := range messages {
		c.add(command, CapturedError{Text: m.text, Origin: m.origin, Warning: m.warning, Expected: covered[i] || waited, Transient: waited})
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
		messages = append(messages, stderrMessages(command.Stderr, command.Exit != 0, from)...)
	}
	return messages
}

func (c *collector) fromAttempt(command *transcript.Command) {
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
	if s := c.stepByID[line.Step]; s != nil {
		actions = slices.DeleteFunc(slices.Clone(s.do), func(a *action) bool { return a.Expect == nil || !c.scope.applies(a) })
	}
	fromCalls := map[string]bool{} // by line
	for _, call := range callsOf([]*transcript.Command{line}) {
		messages := stderrMessages(call.Stderr, call.Exit != 0, FromClient)
		if call.Merged {
			messages = append(messages, mergedMessages(call.Stdout)...)
		}
		if len(messages) == 0 {
			continue
		}
		met := slices.DeleteFunc(slices.Clone(actions), func(a *action) bool {
			return !a.script.names(call.signature) ||
				!slices.ContainsFunc(c.candidates(a, []typedCall{call}), func(e *evidence) bool { return c.scope.holds(a, e) })
		})
		c.addMessages(line, messages, met, false)
		for _, m := range messages {
			for text := range strings.Lines(m.text) {
				fromCalls[trimEnd(text)] = true
			}
		}
	}
	typed := line.Text[:min(len(line.Text), 4<<10)] // it is searched once for each message
	for _, m := range mergedMessages(joinLines(line.Stdout, line.Stderr)) {
		first, _, _ := strings.Cut(m.text, "\n")
		// Text that the line itself spells out was echoed, and is nobody's error.
		if first = trimEnd(first); !fromCalls[first] && !strings.Contains(typed, first) {
			meant := slices.ContainsFunc(actions, func(a *action) bool { return len(a.script.calls) == 0 && a.names(m.text) })
			c.add(line, CapturedError{Text: m.text, Origin: m.origin, Warning: m.warning, Expected: meant})
		}
	}
}

func (c *collector) fromCluster(command *transcript.Command) {
	for _, o := range observations(command) {
		if c.reported[o] || c.before[o.UID] {
			continue
		}
		c.reported[o] = true
		if command.Step == "" {
			c.before[o.UID] = o.Kind != "waiting"
			continue
		}
		trouble := o.Object + " " + o.Reason
		if IsImagePull(o.Reason + " " + o.Message) {
			trouble = o.Object + " pull"
		}
		c.meant[trouble] = c.meant[trouble] || c.listed(command.Step, o.Message) || c.listed(command.Step, o.Reason+": "+o.Message) ||
			c.listed(command.Step, o.Reason) || c.claimed(command.Step, o)
		if !c.meant[trouble] && isSystemProbe(o) {
			continue
		}
		origin := FromController
		if o.Kind == "waiting" || strings.HasPrefix(o.Source, "kubelet") {
			origin = FromKubelet
		}
		c.add(command, CapturedError{Text: o.Message, Origin: origin, Expected: c.meant[trouble], Object: o.Object, Reason: o.Reason})
	}
}

// systemPods start the names of the pods that a cluster is made of.
var systemPods = []string{"etcd-", "kube-apiserver-", "kube-controller-manager-", "kube-scheduler-", "kube-proxy-", "coredns-"}

// isSystemProbe reports whether o is a failed probe of one of the cluster's own pods.
// Those fail whenever the guest is busy or has just booted.
func isSystemProbe(o transcript.Observation) bool {
	pod, inSystem := strings.CutPrefix(o.Object, "kube-system/pod/")
	isOwn := func(start string) bool { return strings.HasPrefix(pod, start) }
	return inSystem && o.Reason == "Unhealthy" && slices.ContainsFunc(systemPods, isOwn)
}

// IsImagePull reports whether text tells of a failed pull. The kubelet reports
// one in several ways, and which of them a step sees is a matter of timing.
func IsImagePull(text string) bool {
	return containsAny(text, "ErrImagePull", "ImagePullBackOff", "Failed to pull image", "Back-off pulling image")
}

// claimed reports whether an expect of the step speaks of what the cluster reported.
func (c *collector) claimed(stepID string, o transcript.Observation) bool {
	s := c.stepByID[stepID]
	if s == nil {
		return false
	}
	passed := map[*action]bool{}
	log := c.log(stepID)
	for _, command := range slices.Concat(log.commands[transcript.Do], log.commands[transcript.Verify]) {
		passed[c.passed[command]] = true
	}
	pull := IsImagePull(o.Reason + " " + o.Message)
	for _, a := range s.actions() {
		// A person's step means what its solution expects, whichever commands they look with.
		if a.Expect == nil || !passed[a] && (!c.person || a.role != transcript.Do) {
			continue
		}
		for _, phrase := range a.phrases(a.Expect.Stdout, a.Expect.Stderr, a.Expect.Output) {
			// A single plain word, such as an object's name, is in too many messages to mean one.
			if pull && IsImagePull(phrase) || len(o.Reason) > len("BackOff") && strings.Contains(phrase, o.Reason) ||
				strings.Contains(phrase, " ") && strings.Contains(o.Message, phrase) {
				return true
			}
		}
	}
	return false
}

// phrases returns the pieces of text that the action wants to see.
func (a *action) phrases(texts ...*labs.Text) []string {
	var all []string
	for _, t := range texts {
		if t == nil {
			continue
		}
		all = append(all, t.Contains...)
		if t.Equals != nil {
			all = append(all, *t.Equals)
		}
		for _, p := range t.Matches {
			all = append(all, p.String())
		}
	}
	for _, e := range a.asserts {
		all = append(all, e.strings...)
	}
	return slices.DeleteFunc(all, func(s string) bool { return strings.TrimSpace(s) == "" })
}

// names reports whether the action's expect speaks of a message that its command printed.
func (a *action) names(text string) bool {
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
		if t.Equals != nil && strings.Contains(*t.Equals, text) ||
			slices.ContainsFunc(t.Contains, func(s string) bool { return strings.Contains(text, s) || strings.Contains(s, text) }) ||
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
