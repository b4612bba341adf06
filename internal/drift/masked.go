package drift

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/lab/grader"
	"example.com/lab/internal/lazyregexp"
	"example.com/lab/internal/text"
	"example.com/lab/internal/transcript"
	"example.com/lab/internal/volatile"
)

// A maskedRun is a transcript with all that differs from run to run taken out.
type maskedRun struct {
	outcome string
	order   []actionKey
	last    map[actionKey]*lastTry
	cluster []clusterError
}

// An actionKey names an action across runs.
type actionKey struct {
	step string
	role transcript.Role
	text string
	nth  int // among those with the same text
}

// A lastTry is an action's last try, in masked lines.
type lastTry struct {
	*transcript.Command
	errors []string
	lines  []string
	status []string // the status of objects printed as JSON, and the events of described ones
	moving bool     // it watched, listed events, or caught pods on their way up or down
	room   int      // the bytes of paths that flatten may still write
}

func maskRun(g *grader.Grader, t *transcript.Transcript) *maskedRun {
	v := &maskedRun{outcome: "cut short", last: map[actionKey]*lastTry{}}
	if t.End != nil {
		v.outcome = string(t.End.Outcome)
	}
	seen := map[actionKey]int{}
	for _, tries := range grader.GroupTries(transcript.Commands(t.Counted(), transcript.GradedRoles...)) {
		c := tries.Last()
		first := actionKey{step: c.Step, role: c.Role, text: c.Text}
		key := first
		// What a person runs again, or has checked again, takes the place of what went before.
		if t.Header.Mode == transcript.Scripted {
			key.nth = seen[first]
			seen[first]++
		}
		if v.last[key] == nil {
			v.order = append(v.order, key)
		}
		v.last[key] = &lastTry{Command: c}
	}
	for _, a := range v.last {
		a.read()
	}
	known := map[string]bool{"": true}
	for _, e := range g.Grade(t).Errors {
		if e.Role != transcript.Observe {
			continue
		}
		found := clusterError{e.Step, e.Reason, normalise(e.Text), e.Expected}
		if grader.IsImagePull(e.Reason + " " + e.Text) {
			found.reason, found.expected = pullFailed, true
		} else if noAnswer().MatchString(e.Text) {
			found.reason = unanswered
		}
		if !known[found.text] {
			known[found.text] = true
			v.cluster = append(v.cluster, found)
		}
	}
	return v
}

func (a *lastTry) read() {
	errorLines := map[string]bool{}
	for _, text := range grader.ErrorStrings(a.Command) {
		a.errors = append(a.errors, normalise(text))
		for line := range strings.Lines(text) {
			errorLines[strings.TrimSpace(line)] = true
		}
	}
	a.errors = slices.Compact(a.errors)
	text := a.Stdout
	if a.readJSON() {
		text = ""
	}
	var empties strings.Builder
	for line := range strings.Lines(a.Stderr) {
		if strings.HasPrefix(line, "No resources found") { // the rest is errors, or logging
			empties.WriteString("\n" + line)
		}
	}
	a.moving = a.Ended == transcript.Stopped || listsEvents(a.Text)
	list := &a.lines
	for line := range strings.Lines(text + empties.String()) {
		if strings.HasPrefix(line, "Events:") {
			list = &a.status
		} else if !strings.HasPrefix(line, " ") {
			list = &a.lines
		}
		// How often a waiting command reports progress is a matter of timing.
		if errorLines[strings.TrimSpace(line)] || strings.HasPrefix(line, "Waiting for ") {
			continue
		}
		line = normalise(line)
		if line != "" {
			*list = append(*list, line)
			a.moving = a.moving || inMotion().MatchString(line)
		}
	}
}

// Limits on output that is compared field by field. Past them it is compared line by line.
const (
	maxJSON   = 2 << 20 // bytes
	maxGrowth = 16      // how many times longer than the output its fields' paths may be
)

// readJSON takes the lines from stdout's fields, and reports whether it could.
func (a *lastTry) readJSON() bool {
	var value any
	if !strings.HasPrefix(a.Stdout, "{") || len(a.Stdout) > maxJSON {
		return false
	}
	if err := json.Unmarshal([]byte(a.Stdout), &value); err != nil {
		return false
	}
	a.room = maxGrowth * len(a.Stdout)
	a.flatten("", value, false)
	if a.room < 0 {
		a.lines, a.status = nil, nil
	}
	return a.room >= 0
}

// flatten writes each leaf of a JSON value as "path: value", so that a line says where it is from.
func (a *lastTry) flatten(path string, value any, status bool) {
	a.room -= len(path)
	switch v := value.(type) {
	case map[string]any:
		_, object := v["metadata"]
		for _, key := range slices.Sorted(maps.Keys(v)) {
			if a.room < 0 {
				return
			}
			a.flatten(path+"."+key, v[key], status || object && key == "status")
		}
	case []any:
		for _, item := range v {
			if a.room < 0 {
				return
			}
			a.flatten(path+"["+nameOf(item)+"]", item, status)
		}
	default:
		list := &a.lines
		if status {
			list = &a.status
		}
		*list = append(*list, normalise(fmt.Sprintf("%s: %v", path, v)))
	}
}

// nameOf tells an item of a list from the others without its place, which may vary.
func nameOf(item any) string {
	fields, _ := item.(map[string]any)
	if metadata, ok := fields["metadata"].(map[string]any); ok {
		fields = metadata
	}
	for _, key := range []string{"name", "type"} {
		if name, ok := fields[key].(string); ok {
			return name
		}
	}
	return ""
}

var (
	inMotion = lazyregexp.New(`\b(?:ContainerCreating|PodInitializing|Pending|Terminating|Init:\d)`)
	noAnswer = lazyregexp.New(`probe (?:failed|errored).*(?:dial tcp|deadline exceeded|timed out|connection reset|EOF)`)
	backOff  = lazyregexp.New(
		`Back-off pulling image \\?"[^"]*"(?:: ErrImagePull: )?|^Error: (?:ErrImagePull|ImagePullBackOff)$`)
)

// normalise masks a line, evens out its spaces, and words a failed pull in one way.
func normalise(line string) string {
	if grader.IsImagePull(line) {
		line = strings.ReplaceAll(backOff().ReplaceAllString(line, ""), "ImagePullBackOff", pullFailed)
	}
	return text.OneLine(volatile.Mask(line))
}

// listsEvents reports whether a command line asks kubectl for events.
func listsEvents(line string) bool {
	commands, _ := grader.CommandsOf(line) // a line that does not parse ran nothing
	return slices.ContainsFunc(commands, func(c grader.LineCommand) bool {
		words := strings.Split(strings.Join(c.Args, ","), ",")
		return c.Program == "kubectl" && slices.ContainsFunc(words, func(word string) bool {
			kind, _, _ := strings.Cut(word, ".")
			return kind == "events" || kind == "event" || kind == "ev"
		})
	})
}
