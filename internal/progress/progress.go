// Package progress tells a waiting user what is happening: a live line on a
// terminal, plain lines in a log.
package progress

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"example.com/lab/internal/text"
	"example.com/lab/internal/wait"
)

const (
	// In a plain log, a stage with no estimate is named once it has taken this long.
	announceAfter = 3 * time.Second
	// A plain log is silent for briefSilence at most, or for longSilence once every
	// running stage is older than longStage.
	briefSilence = 5 * time.Second
	longSilence  = 15 * time.Second
	longStage    = time.Minute
	// slowHost turns an estimate into a time that few hosts exceed. The same work has been
	// measured at 2.5 times its estimate on two slower cores.
	slowHost = 3
)

// A Log shows stages and notes. It is safe for concurrent use.
type Log struct {
	*screen
	prefix string
}

type screen struct {
	mu       sync.Mutex
	w        io.Writer
	terminal *os.File // nil for a plain log
	running  []*stage
	stopTick context.CancelFunc // called when no stage is left
	lastLine time.Time
}

type stage struct {
	name      string
	start     time.Time
	usual     time.Duration // what it seldom exceeds, or zero
	announced bool
}

// New returns a Log that writes to w.
func New(w io.Writer) *Log {
	s := &screen{w: w}
	if f, ok := w.(*os.File); ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" {
		s.terminal = f
	}
	return &Log{screen: s}
}

// For returns a Log on the same screen whose lines start with name.
func (l *Log) For(name string) *Log { return &Log{l.screen, l.prefix + name + ": "} }

// Notef prints one line that stays.
func (l *Log) Notef(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.draw(l.prefix + fmt.Sprintf(format, args...) + "\n")
}

// Pause leaves the screen to do, such as for a prompt. Whoever uses the Log meanwhile
// waits, so do itself must not.
func (l *Log) Pause(do func() error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.terminal != nil {
		l.write(clearLine)
	}
	defer l.draw("")
	return do()
}

// Stage shows name while do runs, then how long it took. The estimate is what it takes
// on two fast and idle cores, or zero.
func (l *Log) Stage(name string, estimate time.Duration, do func() error) error {
	end := l.Start(name, estimate)
	err := do()
	if err != nil {
		end("stopped")
	} else {
		end("done")
	}
	return err
}

// Start shows name until end is called. With an empty outcome, end adds no line.
func (l *Log) Start(name string, estimate time.Duration) (end func(outcome string)) {
	st := &stage{name: l.prefix + name, start: time.Now(), usual: slowHost * estimate}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.running = append(l.running, st)
	l.refresh()
	if len(l.running) == 1 {
		ctx, stop := context.WithCancel(context.Background())
		l.stopTick = stop
		go l.tick(ctx)
	}
	return func(outcome string) { l.end(st, outcome) }
}

func (s *screen) end(st *stage, outcome string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running = slices.DeleteFunc(s.running, func(other *stage) bool { return other == st })
	if len(s.running) == 0 {
		s.stopTick()
	}
	if outcome != "" {
		outcome = fmt.Sprintf("%s: %s in %.1fs\n", st.name, outcome, time.Since(st.start).Seconds())
	}
	s.draw(outcome)
}

func (s *screen) tick(ctx context.Context) {
	for wait.Sleep(ctx, time.Second) == nil {
		s.mu.Lock()
		if len(s.running) > 0 {
			s.refresh()
		}
		s.mu.Unlock()
	}
}

// refresh shows that the running stages, of which there is at least one, go on.
func (s *screen) refresh() {
	if s.terminal != nil {
		s.draw("")
		return
	}
	for _, st := range s.running {
		if !st.announced && (st.usual > 0 || time.Since(st.start) >= announceAfter) {
			st.announced = true
			s.draw(st.name + st.outlook() + " ...\n")
		}
	}
	silence := briefSilence
	if newest := s.running[len(s.running)-1]; time.Since(newest.start) > longStage {
		silence = longSilence
	}
	if oldest := s.running[0]; oldest.announced && time.Since(s.lastLine) >= silence {
		s.draw(s.status() + " ...\n")
	}
}

const clearLine = "\r\x1b[K"

// draw prints lines that stay and, on a terminal, the live line under them.
func (s *screen) draw(lines string) {
	if s.terminal != nil {
		s.write(clearLine + lines + s.liveLine())
	} else if lines != "" {
		s.write(lines)
		s.lastLine = time.Now()
	}
}

func (s *screen) write(output string) {
	_, _ = io.WriteString(s.w, output) // progress is not worth failing for
}

func (s *screen) liveLine() string {
	width, _, err := term.GetSize(int(s.terminal.Fd()))
	if err != nil || width <= 1 {
		return s.status()
	}
	return text.Head(s.status(), width-1)
}

// status names the running stages, each with its age.
func (s *screen) status() string {
	var parts []string
	for _, st := range s.running {
		parts = append(parts, st.name+" "+text.Duration(time.Since(st.start).Truncate(time.Second))+st.outlook())
	}
	return strings.Join(parts, "; ")
}

// outlook promises nothing that has turned out to be wrong.
func (st *stage) outlook() string {
	switch {
	case st.usual == 0:
		return ""
	case time.Since(st.start) > st.usual:
		return " (longer than usual)"
	}
	return " (usually under " + text.Duration(st.usual) + ")"
}
