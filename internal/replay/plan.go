//go:build linux

package replay

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/lab/internal/transcript"
)

const (
	// Records of one line agree on its start to within sameStart. The host
	// works that out from an age, so it is late by a round trip.
	sameStart = 2 * time.Second
	// overlap is how much earlier than another a line must start to have been running beside it.
	overlap = 250 * time.Millisecond
	// lookBack bounds the search for a line's earlier parts.
	lookBack = 500
)

// A line is one command line of a person, with all its records put together.
type line struct {
	transcript.Command
	// beside means that it ran in a second terminal while other lines were typed.
	beside bool
	// restored has the paths of the files that were put back for it.
	restored []string
}

// A cue is one thing to do. One of its pointers is set.
type cue struct {
	step       string
	at         time.Time
	start, end *line
	event      *transcript.Event
	catchUp    *transcript.Command // the first record of the solution that was run for them
	check      *transcript.Command // the last record of the step's verify
}

// plan puts the work that counts in the order that it was begun. The transcript
// has it in the order that it ended.
func plan(t *transcript.Transcript) []cue {
	records := t.Counted()
	caughtUp, lastCheck := map[string]*transcript.Command{}, map[string]*transcript.Command{}
	for _, r := range records {
		if c := r.Command; c != nil && c.Role == transcript.CatchUp && caughtUp[c.Step] == nil {
			caughtUp[c.Step] = c
		} else if c != nil && c.Role == transcript.Verify {
			lastCheck[c.Step] = c
		}
	}
	var cues []cue
	for _, r := range records {
		switch c := r.Command; {
		case c == nil:
			cues = append(cues, cue{step: r.Event.Step, at: r.Event.Time, event: r.Event})
		case c == caughtUp[c.Step]:
			cues = append(cues, cue{step: c.Step, at: c.Start, catchUp: c})
		case caughtUp[c.Step] != nil: // the guest went back to the start of that step
		case c == lastCheck[c.Step]:
			cues = append(cues, cue{step: c.Step, at: c.Start, check: c})
		case c.Role == transcript.Do && c.Step != "":
			cues = addLine(cues, c)
		}
	}
	return cues
}

func addLine(cues []cue, c *transcript.Command) []cue {
	floor := max(len(cues)-lookBack, 0)
	for i := len(cues) - 1; i >= floor; i-- {
		l := cues[i].end
		if l == nil || l.Text != c.Text || l.Start.Sub(c.Start).Abs() > sameStart {
			continue
		}
		switch {
		case l.Ended == transcript.Running:
			l.Calls, l.Stdout = append(l.Calls, c.Calls...), c.Stdout
			l.Ended, l.Exit, l.Finish, l.beside = c.Ended, c.Exit, c.Finish, l.beside || i < len(cues)-1
			return append(slices.Delete(cues, i, i+1), cue{step: c.Step, at: c.Finish, end: l})
		case c.Stdout == "" && len(c.Calls) > 0 && l.inBackground():
			l.Calls = append(l.Calls, c.Calls...) // a job of that line has ended
			return cues
		}
	}
	l, at, step := &line{Command: *c}, len(cues), c.Step
	l.Calls = slices.Clip(l.Calls) // later parts add to a copy
	for at > floor && cues[at-1].at.After(c.Start.Add(overlap)) && cues[at-1].at.Before(c.Finish) {
		at--
		l.beside, step = true, cues[at].step
	}
	// The call of a job that was slow to start is recorded under whichever line came next.
	if l.beside && c.Stdout == "" && len(c.Calls) == 1 && !slices.ContainsFunc(c.Calls[0].Args, func(arg string) bool { return len(arg) > 2 && strings.Contains(c.Text, arg) }) {
		return cues
	}
	return append(slices.Insert(cues, at, cue{step: step, at: c.Start, start: l}), cue{step: c.Step, at: c.Finish, end: l})
}

func pattern(source string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })
}

const commandStart = `(?:^|[;&|\n])\s*(?:sudo\s+)?`

var (
	background = pattern(`(?:^|[^&>|])&(?:[^&>]|$)`)
	editing    = pattern(commandStart + `(?:vim?|nano|editor|emacs)\b([^;&|\n]*)`)
	watching   = pattern(commandStart + `(?:watch|top)\b`)
	rebooting  = pattern(commandStart + `(?:systemctl\s+)?(?:reboot|poweroff|shutdown)(?:$|[\s;&|])`)
	changing   = pattern(`>>|\bsed\b.*\s(?:-\w*i|--in-place)|\btee\s+-a`)
	// Each of these waits for keys, which are never recorded.
	keyboard = pattern(`^\s*(?:sudo\s+(?:-[is]|su\b.*|bash|(?:vim?|nano)\b.*)|(?:exec\s+)?(?:bash|sh|python3?)|(?:cat\s*>+|tee\s)[^<|;&]*)\s*$|\b(?:exec|run|debug|attach)\b[^\n]*\s-(?:it|ti)\b.*\b(?:ba)?sh\s*$`)
	// nesting starts a shell, whose lines are recorded without the user who typed them.
	nesting = pattern(`(?:^|[;&\n])\s*(?:exec\s+)?(?:sudo\s+(?:-\S+\s+|root\s+)*)?` +
		`(?:\S*/)?(?:su|bash|sudo\s+(?:-\S+\s+|root\s+)*(?:-\w*[is]\w*|--login|--shell))` +
		`(?:\s+(?:-[-\w]*|root|zain))*\s*$`)
	leaving = pattern(`^\s*(?:exit|logout)(?:\s+\d+)?\s*$`)
	looking = pattern(`^\s*(?:k|kubectl)\s+(?:get|describe|logs|events|rollout\s+history)\s[^;&>\n]*$|^\s*curl(?:\s+(?:-[sSfLiv]+|[^-\s][^\s;&>]*))+\s*$`)
)

func (l *line) inBackground() bool { return background().MatchString(l.Text) }

func (l *line) took() time.Duration { return max(l.Finish.Sub(l.Start), 0) }

// endingKey is what the person pressed to end the line, or empty if it ended by itself.
func (l *line) endingKey() string {
	const interrupted, suspended = 128 + 2, 128 + 20
	switch {
	case l.Exit == suspended:
		return "\x1a"
	case l.Exit == interrupted || l.Ended != transcript.Exited || strings.Contains(l.Stdout, "^C") || watching().MatchString(l.Text):
		return "\x03"
	}
	return ""
}

// onlyLooks reports whether the line can be run again without changing anything.
func (l *line) onlyLooks() bool { return looking().MatchString(l.Text) && l.endingKey() == "" }

// edited returns the names of the files that the line opens in an editor, with "" for one unnamed.
func (l *line) edited() []string {
	var names []string
	for _, m := range editing().FindAllStringSubmatch(l.Text, -1) {
		words := slices.DeleteFunc(strings.Fields(m[1]), func(w string) bool { return w[0] == '-' || w[0] == '+' })
		if len(words) == 0 {
			names = append(names, "")
		}
		for _, word := range words {
			names = append(names, path.Base(strings.Trim(word, `"'`)))
		}
	}
	return names
}

// files returns what the line's calls read from disk, as each file was first seen.
func files(c *transcript.Command) []transcript.File {
	var all []transcript.File
	seen := map[string]bool{}
	for _, call := range c.Calls {
		for _, f := range call.Files {
			if path.IsAbs(f.Path) && !seen[f.Path] {
				seen[f.Path] = true
				all = append(all, f)
			}
		}
	}
	return all
}

// editsLive reports whether the line changed an object through kubectl edit.
func (l *line) editsLive() bool {
	return slices.ContainsFunc(l.Calls, func(c transcript.Call) bool {
		return slices.Contains(c.Args, "edit") && c.Exit == 0 && !strings.Contains(c.Stdout+c.Stderr, "no changes made")
	})
}
