package drift

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"example.com/lab/grader"
	"example.com/lab/internal/transcript"
)

// A view is a transcript with all that differs from run to run taken out.
type view struct {
	outcome string
	order   []slot
	last    map[slot]*attempt
	cluster []trouble
}

// A slot names an action across runs.
type slot struct {
	step string
	role transcript.Role
	text string
	nth  int // among those with the same text
}

// An attempt is an action's last, in masked lines.
type attempt struct {
	*transcript.Command
	errors []string
	lines  []string
	status []string // the status of objects printed as JSON, and the events of described ones
	moving bool     // it watched, listed events, or caught pods on their way up or down
}

// A trouble is something that the cluster reported.
type trouble struct {
	step, reason, text string
	meant              bool
}

// Two reasons stand for several of the cluster's own.
const (
	pullFailed = "ErrImagePull"
	// unanswered is a probe that met a container which was starting, ending or slow.
	unanswered = "Unanswered"
)

// sameAs allows for the kubelet's habit of wrapping one failed pull in several messages.
func (t trouble) sameAs(other trouble) bool {
	return t.text == other.text || t.reason == pullFailed && other.reason == pullFailed && strings.Contains(other.text, t.text)
}

func newView(g *grader.Grader, t *transcript.Transcript) *view {
	v := &view{outcome: "cut short", last: map[slot]*attempt{}}
	if t.End != nil {
		v.outcome = string(t.End.Outcome)
	}
	seen := map[slot]int{}
	for _, record := range t.Counted() {
		c := record.Command
		if c == nil || c.Role == transcript.Observe || c.Role == transcript.Probe || c.Role == transcript.CatchUp {
			continue
		}
		first := slot{step: c.Step, role: c.Role, text: c.Text}
		key := first
		key.nth = seen[first]
		// What a person runs again, or has checked again, takes the place of what went before.
		if previous := v.last[key]; previous != nil && t.Header.Mode == transcript.Scripted && !c.Follows(previous.Command) {
			seen[first]++
			key.nth++
		}
		if v.last[key] == nil {
			v.order = append(v.order, key)
		}
		v.last[key] = &attempt{Command: c}
	}
	for _, a := range v.last {
		a.read()
	}
	for _, e := range g.Grade(t).Errors {
		if e.Role != transcript.Observe {
			continue
		}
		found := trouble{e.Step, e.Reason, normalise(e.Text), e.Expected}
		if grader.IsImagePull(e.Reason + " " + e.Text) {
			found.reason, found.meant = pullFailed, true
		} else if noAnswer().MatchString(e.Text) {
			found.reason = unanswered
		}
		if found.text != "" && !slices.ContainsFunc(v.cluster, func(known trouble) bool { return known.text == found.text }) {
			v.cluster = append(v.cluster, found)
		}
	}
	return v
}

func (a *attempt) read() {
	errorLines := map[string]bool{}
	for _, text := range grader.ErrorStrings(a.Command) {
		a.errors = append(a.errors, normalise(text))
		for line := range strings.Lines(text) {
			errorLines[strings.TrimSpace(line)] = true
		}
	}
	a.errors = slices.Compact(a.errors)
	text := a.Stdout
	var value any
	if strings.HasPrefix(text, "{") && json.Unmarshal([]byte(text), &value) == nil {
		a.flatten("", value, false)
		text = ""
	}
	for line := range strings.Lines(a.Stderr) {
		if strings.HasPrefix(line, "No resources found") { // the rest is errors, or logging
			text += "\n" + line
		}
	}
	a.moving = a.Ended == transcript.Stopped || listsEvents().MatchString(a.Text)
	list := &a.lines
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "Events:") {
			list = &a.status
		} else if !strings.HasPrefix(line, " ") {
			list = &a.lines
		}
		// How often a waiting command reports progress is a matter of timing.
		if errorLines[strings.TrimSpace(line)] || strings.HasPrefix(line, "Waiting for ") {
			continue
		}
		if line = normalise(line); line != "" {
			*list = append(*list, line)
			a.moving = a.moving || inMotion().MatchString(line)
		}
	}
}

// flatten writes each leaf of a JSON value as "path: value", so that a line says where it is from.
func (a *attempt) flatten(path string, value any, status bool) {
	switch v := value.(type) {
	case map[string]any:
		_, object := v["metadata"]
		for _, key := range slices.Sorted(maps.Keys(v)) {
			a.flatten(path+"."+key, v[key], status || object && key == "status")
		}
	case []any:
		for _, item := range v {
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
	inMotion = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\b(?:ContainerCreating|PodInitializing|Pending|Terminating|Init:\d)`)
	})
	listsEvents = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\b(?:kubectl|k)\s(?:[^|;&\n]*\s)?(?:events?|ev)\b(?:[^-/]|$)`)
	})
	noAnswer = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`probe (?:failed|errored).*(?:dial tcp|deadline exceeded|timed out|connection reset|EOF)`)
	})
	backOff = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`Back-off pulling image \\?"[^"]*"(?:: ErrImagePull: )?|^Error: (?:ErrImagePull|ImagePullBackOff)$`)
	})
)

// normalise masks a line, evens out its spaces, and words a failed pull in one way.
func normalise(text string) string {
	if grader.IsImagePull(text) {
		text = strings.ReplaceAll(backOff().ReplaceAllString(text, ""), "ImagePullBackOff", pullFailed)
	}
	return strings.Join(strings.Fields(grader.Mask(text)), " ")
}
