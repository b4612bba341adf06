package htmlreport

import (
	"bytes"
	"compress/flate"
	"fmt"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/lab/grader"
	"example.com/lab/internal/text"
	"example.com/lab/internal/transcript"
)

// What the page keeps of one learner's commands. The transcript has the rest.
const (
	maxText     = 4 << 10   // of one command, output or file
	maxWork     = 512 << 10 // of output and files in all
	maxCommands = 2000
)

type command struct {
	Step    string `json:"step"`
	Text    string `json:"text"`
	Output  string `json:"output,omitempty"`
	Exit    int    `json:"exit,omitzero"`
	Undone  bool   `json:"undone,omitzero"`  // by a rewind
	CatchUp bool   `json:"catchUp,omitzero"` // the solution, run for them
	Files   []file `json:"files,omitempty"`
}

type file struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

// Work keeps a transcript's commands and output for the page, packed. It is a class.Grading's Work.
func Work(t *transcript.Transcript) []byte {
	counts := map[*transcript.Command]bool{}
	for _, r := range t.Counted() {
		counts[r.Command] = true
	}
	commands := []command{}
	room := maxWork
	fit := func(s string) string {
		s = cutMiddle(s, min(maxText, max(room, 0)))
		room -= len(s)
		return s
	}
	for _, c := range shownCommands(t) {
		if len(commands) == maxCommands {
			const more = "# the transcript has more commands than this page shows"
			commands = append(commands, command{Step: c.Step, Text: more})
			break
		}
		kept := command{
			Step: c.Step, Text: cutMiddle(c.Text, maxText), Output: fit(c.Stdout + c.Stderr),
			Exit: c.Exit, Undone: !counts[c], CatchUp: c.Role == transcript.CatchUp,
		}
		for _, call := range c.Calls {
			for _, f := range call.Files {
				if room > 0 && !strings.Contains(c.Text, strings.TrimSpace(f.Content)) {
					kept.Files = append(kept.Files, file{fit(f.Path), fit(f.Content)})
				}
			}
		}
		commands = append(commands, kept)
	}
	return pack(commands)
}

// shownCommands returns each part of a person's command lines, and the last try of each of the solution's actions.
func shownCommands(t *transcript.Transcript) []*transcript.Command {
	var shown []*transcript.Command
	for _, tries := range grader.GroupTries(transcript.Commands(t.Records, transcript.Do, transcript.CatchUp)) {
		if t.Header.Mode == transcript.Person && tries.Last().Role == transcript.Do {
			shown = append(shown, tries...)
		} else {
			shown = append(shown, tries.Last())
		}
	}
	return shown
}

// cutMiddle makes s safe to show, and leaves out the middle of what is longer than limit.
func cutMiddle(s string, limit int) string {
	if over := len(s) - limit; over > 100 {
		s = fmt.Sprintf("%s\n[… %d bytes left out of this page …]\n%s", s[:limit/2], over, s[len(s)-limit/2:])
	}
	return strings.TrimRight(text.Safe(s), "\n")
}

var packers = sync.Pool{New: func() any {
	w, _ := flate.NewWriter(nil, flate.BestSpeed) // the level is valid
	return w
}}

// pack returns value as deflated JSON, which the page unpacks only when it is looked at.
func pack(value any) []byte {
	var packed bytes.Buffer
	w := packers.Get().(*flate.Writer)
	defer packers.Put(w)
	w.Reset(&packed)
	_ = json.MarshalWrite(w, value, jsontext.AllowInvalidUTF8(true)) // plain structs, into memory
	w.Close()
	return bytes.Clone(packed.Bytes())
}
