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
	"example.com/lab/internal/volatile"
)

// A view is a transcript with all that differs from run to run taken out.
type view struct {
	outcome string
	order   []slot
	last    map[slot]*lastTry
	cluster []trouble
}

// A slot names an action across runs.
type slot struct {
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

// maxPulls is how many messages of failed pulls are searched for the message of another.
const maxPulls = 100

// A troubleSet is what the cluster reported in one run.
type troubleSet struct {
	texts, reasons map[string]bool
	pulls          []string
}

func newTroubleSet(troubles []trouble) troubleSet {
	set := troubleSet{texts: map[string]bool{}, reasons: map[string]bool{}}
	for _, t := range troubles {
		set.texts[t.text], set.reasons[t.reason] = true, true
		if t.reason == pullFailed && len(set.pulls) < maxPulls {
			set.pulls = append(set.pulls, t.text[:min(len(t.text), 4<<10)])
		}
	}
	return set
}

// has allows for the kubelet's habit of wrapping one failed pull in several messages.
func (s troubleSet) has(t trouble) bool {
	wraps := func(pull string) bool { return strings.Contains(pull, t.text) }
	return s.texts[t.text] || t.reason == pullFailed && slices.ContainsFunc(s.pulls, wraps)
}

func newView(g *grader.Grader, t *transcript.Transcript) *view {
	v := &view{outcome: "cut short", last: map[slot]*lastTry{}}
	if t.End != nil {
		v.outcome = string(t.End.Outcome)
	}
	seen := map[slot]int{}
	for _, tries := range grader.GroupTries(transcript.Commands(t.Counted(), transcript.GradedRoles...)) {
		c := tries.Last()
		first := slot{step: c.Step, role: c.Role, text: c.Text}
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
		found := trouble{e.Step, e.Reason, normalise(e.Text), e.Expected}
		if grader.IsImagePull(e.Reason + " " + e.Text) {
			found.reason, found.meant = pullFailed, true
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
		if line = normalise(line); line != "" {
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
	if !strings.HasPrefix(a.Stdout, "{") || len(a.Stdout) > maxJSON || json.Unmarshal([]byte(a.Stdout), &value) != nil {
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
	inMotion = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\b(?:ContainerCreating|PodInitializing|Pending|Terminating|Init:\d)`)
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
	return strings.Join(strings.Fields(volatile.Mask(text)), " ")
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
