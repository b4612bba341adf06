package proof

import (
	"bytes"
	"sync"

	"example.com/lab/guest-images/agent/capture"
	"example.com/lab/guest-images/agent/wire"
)

// Bash asks for bracketed paste while it reads a line, in a nested shell too, and lab's prompts start with a bracket.
const (
	lineTaken   = "\x1b[?2004l"
	promptShown = "\x1b[?2004h["
)

// maxUnread is how much of a terminal's text is kept for the keys that wait for some.
const maxUnread = 1 << 20

// A screen is what a person makes of a terminal's output. It is safe for concurrent use.
type screen struct {
	// changed holds a value if there is anything new to see.
	changed chan struct{}

	mu       sync.Mutex
	tail     []byte // the end of the raw output, in which a mark may have begun
	echoing  bool   // bash has not yet taken the line
	atPrompt bool
	closed   bool
	plain    capture.Plain
	unread   bytes.Buffer   // text since the line was taken, or since what was last read
	question *wire.Question // the `lab` command that waits for its reply
}

func newScreen() *screen {
	s := &screen{changed: make(chan struct{}, 1)}
	s.plain.W = &s.unread
	return s
}

// update makes a change, and wakes whoever waits for one.
func (s *screen) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

func (s *screen) Write(p []byte) (int, error) {
	s.update(func() { s.take(p) })
	return len(p), nil
}

func (s *screen) take(p []byte) {
	raw := append(s.tail, p...)
	s.tail = bytes.Clone(raw[max(len(raw)-len(promptShown), 0):])
	if s.echoing {
		_, after, taken := bytes.Cut(raw, []byte(lineTaken))
		if !taken {
			return
		}
		s.echoing = false
		raw, p = after, after
	}
	s.atPrompt = s.atPrompt || bytes.Contains(raw, []byte(promptShown))
	s.unread.Next(max(s.unread.Len()-maxUnread, 0))
	_, _ = s.plain.Write(p) // to memory
}

func (s *screen) setStatus(status wire.Status) { s.update(func() { s.question = status.Question }) }

func (s *screen) close() { s.update(func() { s.closed = true }) }

// beginLine is called before a line is typed.
func (s *screen) beginLine() {
	s.update(func() {
		s.echoing, s.atPrompt, s.tail = true, false, nil
		s.unread.Reset()
	})
}

// A glance is the state of a screen at one moment.
type glance struct {
	atPrompt, closed bool
	question         *wire.Question
}

func (s *screen) look() glance {
	s.mu.Lock()
	defer s.mu.Unlock()
	return glance{s.atPrompt, s.closed, s.question}
}

// readTo reports whether the running line has shown text, and if so passes over all up to its end.
func (s *screen) readTo(text string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	at := bytes.Index(s.unread.Bytes(), []byte(text))
	if s.echoing || at < 0 {
		return false
	}
	s.unread.Next(at + len(text))
	return true
}
