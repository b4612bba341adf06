// Package capture turns what a program prints into bounded, readable text.
package capture

import (
	"fmt"
	"slices"
	"sync"
	"unicode/utf8"

	"example.com/lab/guest-images/agent/wire"
)

// Ends keeps the first and last Keep bytes written to it, in flat memory. It can be read while it is written.
type Ends struct {
	Keep int

	mu         sync.Mutex
	head, tail []byte
	next       int // the oldest byte of tail, once that is full
	total      int64
}

// Write never fails.
func (e *Ends) Write(p []byte) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	size := len(p)
	e.total += int64(size)
	n := min(e.Keep-len(e.head), len(p))
	e.head, p = append(e.head, p[:n]...), p[n:]
	n = min(e.Keep-len(e.tail), len(p))
	e.tail, p = append(e.tail, p[:n]...), p[n:]
	for len(p) > 0 {
		n = copy(e.tail[e.next:], p)
		e.next, p = (e.next+n)%e.Keep, p[n:]
	}
	return size, nil
}

// Bytes returns a copy of what was kept, with a line in place of what was cut.
func (e *Ends) Bytes() (text []byte, cut bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	head := e.head
	tail := slices.Concat(e.tail[e.next:], e.tail[:e.next])
	if e.total == int64(len(head)+len(tail)) {
		return slices.Concat(head, tail), false
	}
	// A character that straddles the cut goes with it.
	for i := len(head) - 1; i >= 0 && i > len(head)-utf8.UTFMax; i-- {
		if utf8.RuneStart(head[i]) && !utf8.FullRune(head[i:]) {
			head = head[:i]
			break
		}
	}
	for i := 1; i < utf8.UTFMax && len(tail) > 0 && !utf8.RuneStart(tail[0]); i++ {
		tail = tail[1:]
	}
	text = fmt.Appendf(append(text, head...), "\n[lab: %d bytes cut]\n", e.total-int64(len(head)+len(tail)))
	return append(text, tail...), true
}

// An Output keeps the ends of a command's two streams.
type Output struct {
	Stdout, Stderr Ends
	merged         bool // both go to Stdout, as on a terminal
}

// NewOutput keeps that many bytes from each end of each stream.
func NewOutput(keep int, merged bool) *Output {
	return &Output{Ends{Keep: keep}, Ends{Keep: keep}, merged}
}

// Snapshot returns what has been printed so far.
func (o *Output) Snapshot() wire.Output {
	stdout, cutOut := o.Stdout.Bytes()
	stderr, cutErr := o.Stderr.Bytes()
	return wire.Output{Stdout: stdout, Stderr: stderr, Merged: o.merged, Truncated: cutOut || cutErr}
}
