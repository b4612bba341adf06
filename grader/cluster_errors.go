package grader

import (
	"github.com/go-json-experiment/json"

	"slices"
	"strings"

	"example.com/lab/labs"

	"example.com/lab/internal/transcript"
)

// fromCluster takes the errors that the cluster itself reported, from an observe record.
func (c *collector) fromCluster(command *transcript.Command) {
	afterReboot := c.followsReboot(command)
	for line := range strings.SplitSeq(command.Stdout, "\n") {
		if c.reported[line] {
			continue
		}
		o, ok := observationOf(line)
		if !ok || c.before[o.UID] {
			continue
		}
		if len(c.reported) == maxReported {
			c.leftOut++
			continue
		}
		c.reported[line] = true
		if command.Step == "" {
			c.before[o.UID] = o.Kind != "waiting"
			continue
		}
		trouble := o.Object + " " + o.Reason
		if IsImagePull(o.Reason + " " + o.Message) {
			trouble = o.Object + " pull"
		}
		named := c.listed(o.Object)
		c.expected[trouble] = c.expected[trouble] || named || c.listed(o.Message) ||
			c.listed(o.Reason+": "+o.Message) || c.listed(o.Reason) || c.claimed(o)
		if namespaceOf(o.Object) == systemNamespace {
			// A pattern that is meant for a learner's pods may fit the cluster's own.
			named = named || c.expected[trouble] && c.current.of != nil && c.current.of.aboutSystem
			if !named {
				continue
			}
		}
		isRoutine := isRoutineAtRestore(o) || isRoutineAtDeletion(o) || afterReboot && isRoutineAtBoot(o)
		if !c.expected[trouble] && isRoutine || c.isOld(trouble, o) {
			continue
		}
		// Nobody can tell a setup's trouble from a person's, and naming it would do their diagnosis for them.
		c.staged[trouble] = c.staged[trouble] || c.isStaged(c.current.of)
		if c.staged[trouble] && c.person {
			continue
		}
		c.expected[trouble] = c.expected[trouble] || c.staged[trouble]
		origin := FromController
		if o.Kind == "waiting" || strings.HasPrefix(o.Source, "kubelet") {
			origin = FromKubelet
		}
		c.add(command, CapturedError{
			Text: o.Message, Origin: origin, Expected: c.expected[trouble], Object: o.Object, Reason: o.Reason,
			Warning: o.Kind == "event" && !IsImagePull(o.Reason+" "+o.Message),
		})
	}
}

// isOld reports whether o is the cluster's new wording of trouble from the records that are passed over.
// What a message quotes first, such as an image, tells one case of trouble from another.
func (c *collector) isOld(trouble string, o transcript.Observation) bool {
	_, rest, _ := strings.Cut(o.Message, `"`)
	quoted, _, _ := strings.Cut(rest, `"`)
	if c.passingOver {
		c.passedOver[trouble] = true
		c.passedOver[trouble+quoted] = true
	}
	return c.passedOver[trouble+quoted]
}

// IsImagePull reports whether text tells of a failed pull. The kubelet reports
// one in several ways, and which of them a step sees is a matter of timing.
func IsImagePull(text string) bool {
	return containsAny(text, "ErrImagePull", "ImagePullBackOff", "Failed to pull image", "Back-off pulling image")
}

// claimed reports whether an expect of the present step speaks of what the cluster reported.
func (c *collector) claimed(o transcript.Observation) bool {
	s := c.current.of
	if s == nil {
		return false
	}
	if _, known := c.phrases[s]; !known {
		c.phrases[s] = c.phrasesOf(s)
	}
	pull := IsImagePull(o.Reason + " " + o.Message)
	for _, phrase := range c.phrases[s] {
		if !c.scope.budget.trySpend(1 + (len(phrase)+len(o.Message))/bytesPerUnit) {
			return false
		}
		// A single plain word, such as an object's name, is in too many messages to mean one.
		if pull && IsImagePull(phrase) || len(o.Reason) > len("BackOff") && strings.Contains(phrase, o.Reason) ||
			strings.Contains(phrase, " ") && strings.Contains(o.Message, phrase) {
			return true
		}
	}
	return false
}

// phrasesOf returns the pieces of text that a step's passing actions want to see.
func (c *collector) phrasesOf(s *step) []string {
	passed := map[*action]bool{}
	log := c.log(s.ID)
	for _, command := range slices.Concat(log.commands[transcript.Do], log.commands[transcript.Verify]) {
		passed[c.passed[command]] = true
	}
	var all []string
	for _, a := range s.actions() {
		// A person's step means what its solution expects, whichever commands they look with.
		if a.Expect != nil && (passed[a] || c.person && a.role == transcript.Do) {
			all = append(all, a.phrases(a.Expect.Stdout, a.Expect.Stderr, a.Expect.Output)...)
		}
	}
	return all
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

// observationOf reads a line of an observe record, unless it is damaged.
func observationOf(line string) (transcript.Observation, bool) {
	var o transcript.Observation
	if !strings.Contains(line, "{") {
		return o, false
	}
	err := json.Unmarshal([]byte(line), &o)
	return o, err == nil && o.Message != ""
}

// isRoutineAtRestore reports whether o is what a controller says when its token has expired in a saved cluster.
// It gets a new one, and tries again.
func isRoutineAtRestore(o transcript.Observation) bool {
	return strings.HasSuffix(o.Source, "-controller") && strings.HasSuffix(o.Message, ": Unauthorized")
}

// isRoutineAtDeletion reports whether o is a kubelet's complaint about a pod that was deleted as it was starting.
func isRoutineAtDeletion(o transcript.Observation) bool {
	return o.Reason == "FailedMount" && strings.Contains(o.Message, "failed to fetch token") &&
		strings.Contains(o.Message, "bound to a pod scheduled on a different node")
}

// isRoutineAtBoot reports whether o is what a sound cluster says of itself when it has just booted.
func isRoutineAtBoot(o transcript.Observation) bool {
	// The kubelet starts pods before it has heard from the API server.
	early := o.Reason == "NodeNotReady" ||
		o.Reason == "FailedMount" && containsAny(o.Message, "cache: timed out", "not registered")
	return early || strings.HasPrefix(o.Object, "node/")
}

// followsReboot reports whether an observe record is in the step in which the cluster reported
// a reboot, or in the next one, into which a quick learner takes its effects.
func (c *collector) followsReboot(command *transcript.Command) bool {
	s := c.stepByID[command.Step]
	if s == nil {
		return false
	}
	for line := range strings.SplitSeq(command.Stdout, "\n") {
		if strings.Contains(line, `"reason":"Rebooted"`) && !c.reported[line] {
			c.rebooted = s
		}
	}
	return c.rebooted != nil && (s == c.rebooted || s.index == c.rebooted.index+1)
}
