//go:build linux

package shelltest

import (
	"io"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/lab/guest-images/agent/capture"
	"example.com/lab/guest-images/agent/proc"
)

// A Screen is a real terminal with a test in the place of the person at it.
type Screen struct {
	// Device is the terminal as a program is given it.
	Device *os.File
	// Patience is how long Await waits.
	Patience time.Duration
	// Over, if set, reports whether the program on the terminal has ended. Await then gives up soon.
	Over func() bool

	t      testing.TB
	master *os.File
	mu     sync.Mutex
	raw    strings.Builder
	text   strings.Builder
	read   int // how much of text Await has been through
}

// NewScreen opens a terminal, which is closed with the test and logged if that fails.
func NewScreen(t testing.TB) *Screen {
	t.Helper()
	master, device, err := proc.Terminal(40, 110)
	if err != nil {
		t.Fatal(err)
	}
	s := &Screen{Device: device, Patience: 30 * time.Second, t: t, master: master}
	capture.Copy(lockedWriter{&s.mu, io.MultiWriter(&s.raw, &capture.Plain{W: &s.text})}, master)
	t.Cleanup(func() {
		s.Close()
		if t.Failed() {
			text := s.Text()
			t.Logf("the screen:\n%s", text[max(0, len(text)-12000):])
		}
	})
	return s
}

type lockedWriter struct {
	mu *sync.Mutex
	w  io.Writer
}

func (l lockedWriter) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.w.Write(p)
}

// Close is the closing of the terminal's window.
func (s *Screen) Close() {
	s.master.Close()
	s.Device.Close()
}

// Resize is the resizing of the terminal's window.
func (s *Screen) Resize(rows, columns uint16) { proc.Resize(s.master, rows, columns) }

// Text returns all that has been shown, without escape sequences.
func (s *Screen) Text() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

// Raw returns every byte that has been shown.
func (s *Screen) Raw() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.raw.String()
}

// Type presses keys.
func (s *Screen) Type(keys string) {
	s.t.Helper()
	if _, err := io.WriteString(s.master, keys); err != nil {
		s.t.Fatal(err)
	}
}

// lastOutput is how long what a program wrote may take to be read, after it has ended.
const lastOutput = 20 * time.Second

// Await waits for a regular expression to match what has been shown since the
// last match, and returns that text up to the end of the match.
func (s *Screen) Await(pattern string) string {
	s.t.Helper()
	re := regexp.MustCompile(pattern)
	began := time.Now()
	alive := began
	for ; time.Since(began) < s.Patience && time.Since(alive) < lastOutput; time.Sleep(5 * time.Millisecond) {
		if s.Over == nil || !s.Over() {
			alive = time.Now()
		}
		text := s.Text()[s.read:]
		if at := re.FindStringIndex(text); at != nil {
			s.read += at[1]
			return text[:at[1]]
		}
	}
	s.t.Fatalf("gave up waiting for /%s/", pattern)
	return ""
}

// Prompt matches the recorded shell's prompt.
const Prompt = `\[(\d+/\d+ [\w.-]+|done)\] \S+@\S+:[^\n]*?[$#] `

// Run types a line at the recorded shell, and returns what is shown up to the next prompt.
func (s *Screen) Run(line string) string {
	s.t.Helper()
	s.Type(line + "\r")
	return s.Await(`\n`) + s.Await(Prompt)
}

// Paste is Run for text that is pasted whole, as a terminal brackets it.
func (s *Screen) Paste(text string) string {
	s.t.Helper()
	return s.Run("\x1b[200~" + text + "\x1b[201~")
}

// Says types a line, whose output must hold each of the texts, however it is spaced.
func (s *Screen) Says(line string, texts ...string) {
	s.t.Helper()
	_, shown, _ := strings.Cut(s.Run(line), "\n")
	for _, text := range texts {
		if !strings.Contains(strings.Join(strings.Fields(shown), " "), text) {
			s.t.Errorf("%s showed no %q:\n%s", line, text, shown)
		}
	}
}
