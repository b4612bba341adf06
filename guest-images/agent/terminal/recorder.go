//go:build linux

package terminal

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/lab/guest-images/agent/capture"
	"example.com/lab/guest-images/agent/wire"
)

const (
	keepLine = 64 << 10  // from each end of a line's output
	keepIdle = 1 << 10   // from each end of what is shown between lines
	maxText  = 256 << 10 // of a line's text
	// maxCalls is how many bytes of calls a line gathers before it is recorded
	// as far as it has gone. One under `watch` need never end.
	maxCalls = 1 << 20
	// keepLines is how many lines are remembered as the possible starters of a job.
	keepLines = 100
	// unknownText stands for a line that read-only settings kept out of the history.
	unknownText = "# [lab: bash kept no text for this line]"
)

// A transcriber keeps the text that a terminal shows.
type transcriber struct {
	capture.Plain
	*capture.Output
}

func newTranscriber(keep int) *transcriber {
	kept := capture.NewOutput(keep, true)
	return &transcriber{capture.Plain{W: &kept.Stdout, SkipFullScreen: true}, kept}
}

// take returns the text so far, and starts again.
func (t *transcriber) take() wire.Output {
	output := t.Snapshot()
	t.Stdout = capture.Ends{Keep: t.Stdout.Keep}
	return output
}

// A line is a command line that is running, or whose jobs still are.
type line struct {
	text, dir string
	began     time.Time
	pid       int // of the process that marked its beginning, and so lower than any of its own
	shell     int // the process that read it
	screen    *transcriber
	calls     []wire.Call
	size      int  // of calls
	muted     bool // `lab` is printing, and its reports quote errors
	parts     int  // how many have been recorded
	pasted    bool // it is all the rest of a paste, and so lasts until the next prompt
	endOwed   bool // it was recorded as running, other than by a `lab` command of its own
}

// A recorder turns one terminal's text, marks and calls into lines. What is
// echoed at a prompt is dropped.
type recorder struct {
	files  string // where hooks.bash leaves its notes
	record func(l wire.Line, began time.Time)

	open    *line   // nil at a prompt
	lines   []*line // the newest last, whether or not it is open
	entry   string
	started bool // the first prompt has been shown
	idle    *transcriber
	calls   []*openCall
	paste   paste
}

func newRecorder(files string, record func(wire.Line, time.Time)) *recorder {
	return &recorder{files: files, record: record, lines: []*line{{}}, idle: newTranscriber(keepIdle)}
}

func (r *recorder) text(p []byte) {
	for _, c := range r.calls {
		if c.tap != nil {
			_, _ = c.tap.Write(p) // memory
		}
	}
	switch {
	case r.open == nil:
		_, _ = r.idle.Write(p)
	case !r.open.muted:
		_, _ = r.open.screen.Write(p)
	}
}

// mark takes "begin" or "end", the last status, and the name of a note. Lines
// that are pasted together have no prompt between them, and so no "end".
func (r *recorder) mark(body string) {
	fields := strings.Split(body, ";")
	if len(fields) != 3 {
		return
	}
	status, _ := strconv.Atoi(fields[1])
	entry, next := r.readNote(fields[2])
	idle := r.idle.take().Stdout
	r.idle = newTranscriber(keepIdle)
	isNew := entry != "" && entry != r.entry
	switch {
	case fields[0] == "begin":
		r.begin(next, isNew, status)
	case r.open != nil:
		r.close(status)
	case r.started && isNew:
		r.refused(next, idle, status)
	}
	r.entry, r.started = entry, true
}

// begin opens a line, after ending any other with status. Unless the line is new
// in the history, its text is that of an earlier one.
func (r *recorder) begin(l *line, isNew bool, status int) {
	switch {
	case r.open != nil && r.open.pasted:
		return
	case isNew:
		r.paste.begun(l.text)
	case r.open == nil:
		l.text = unknownText
	default:
		l.text, l.pasted = r.paste.rest(), true
		if l.text == "" {
			return // more of the open line, as an alias of several lines gives
		}
	}
	r.close(status)
	r.open = l
	r.lines = append(r.lines[max(0, len(r.lines)-keepLines):], l)
}

// readNote returns the newest history entry, with its number, and as a line.
func (r *recorder) readNote(name string) (string, *line) {
	path := filepath.Join(r.files, filepath.Base(name))
	var note []byte
	if f, err := os.Open(path); err == nil {
		note, _ = io.ReadAll(io.LimitReader(f, maxText))
		f.Close()
		_ = os.Remove(path) // the folder goes with the agent in any case
	}
	dir, entry, _ := strings.Cut(string(note), "\x00")
	// After the number come a space, or a star if the entry was edited, and a space.
	text := strings.TrimLeft(strings.TrimLeft(entry, " "), "0123456789")
	text = strings.TrimRight(text[min(2, len(text)):], "\n")
	l := &line{text: text, dir: dir, began: time.Now(), screen: newTranscriber(keepLine)}
	_, _ = fmt.Sscanf(name, "%d.%d.", &l.pid, &l.shell) // without them it is no job's starter
	return entry, l
}

// refused records a line that bash did not run, with its complaint: it marks no
// beginning for one with a syntax error.
func (r *recorder) refused(l *line, idle []byte, status int) {
	var complaint []byte
	for text := range bytes.Lines(idle) {
		if bytes.HasPrefix(bytes.TrimPrefix(text, []byte("-")), []byte("bash: ")) {
			complaint = append(complaint, text...)
		}
	}
	if len(complaint) > 0 && l.text != "" {
		r.tell(l, wire.Output{Stdout: complaint, Merged: true}, status, wire.Exited)
	}
}

// close records the open line, unless there is nothing to tell: lab's own
// commands are in the transcript as what they did.
func (r *recorder) close(status int) {
	l := r.open
	if l == nil {
		return
	}
	r.open = nil
	output := l.screen.take()
	printed := len(bytes.Trim(output.Stdout, "^C\n")) > 0
	if len(l.calls) > 0 || printed || !l.isLabCommand() && l.parts == 0 || l.endOwed {
		r.tell(l, output, status, wire.Exited)
	}
}

// isLabCommand reports whether the line is one `lab` command.
func (l *line) isLabCommand() bool {
	return strings.HasPrefix(strings.TrimSpace(l.text)+" ", "lab ") && !strings.ContainsAny(l.text, ";&\n")
}

// flush records each line and call that is still running, if there is news of it.
func (r *recorder) flush() {
	for _, c := range r.calls {
		if c.tap != nil {
			c.sofar.Output = c.tap.Snapshot()
		}
		if reflect.DeepEqual(c.sofar, c.told) {
			continue
		}
		c.told = c.sofar
		c.line.calls = append(c.line.calls, c.sofar)
		if c.line != r.open {
			r.tell(c.line, wire.Output{Merged: true}, 0, wire.Running)
		}
	}
	l := r.open
	if l == nil {
		return
	}
	// A line that waits for `lab` is about to end by itself.
	leftRunning := !l.muted && !l.isLabCommand()
	if len(l.calls) > 0 || leftRunning && (l.parts == 0 || len(l.screen.Snapshot().Stdout) > 0) {
		l.endOwed = leftRunning
		r.tell(l, l.screen.take(), 0, wire.Running)
	}
}

func (r *recorder) newest() *line { return r.lines[len(r.lines)-1] }

// starter returns the line that started a process, which comes first in ancestry.
// One in the background may not get as far as its call until the next line has begun.
func (r *recorder) starter(ancestry []int) *line {
	for i := 1; i < len(ancestry); i++ {
		job, parent := ancestry[i-1], ancestry[i]
		for _, l := range slices.Backward(r.lines) {
			if l.shell == parent && l.pid < job {
				return l
			}
		}
	}
	// It has lost its ancestors, but processes are numbered in order.
	for _, l := range slices.Backward(r.lines) {
		if len(ancestry) > 0 && 0 < l.pid && l.pid < ancestry[0] {
			return l
		}
	}
	return r.newest()
}

// ended adds a finished call to the line that started it.
func (r *recorder) ended(c *openCall, call wire.Call) {
	r.calls = slices.DeleteFunc(r.calls, func(open *openCall) bool { return open == c })
	if c.tap != nil {
		call.Output = c.tap.take()
	}
	l := c.line
	if n := len(l.calls); n > 0 && reflect.DeepEqual(l.calls[n-1], call) {
		return
	}
	l.calls = append(l.calls, call)
	l.size += call.Size()
	switch {
	case l != r.open:
		r.tell(l, wire.Output{Merged: true}, call.Exit, wire.Exited)
	case l.size > maxCalls:
		r.tell(l, l.screen.take(), 0, wire.Running)
	}
}

func (r *recorder) tell(l *line, output wire.Output, exit int, ended wire.Ending) {
	l.parts++
	r.record(wire.Line{
		Text: l.text, Dir: l.dir, Part: l.parts, Output: output, Exit: exit, Ended: ended, Calls: l.calls,
	}, l.began)
	l.calls, l.size = nil, 0
}
