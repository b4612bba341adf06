//go:build linux

package terminal

import (
	"sync"
	"time"

	"example.com/lab/guest-images/agent/wire"
)

const (
	// maxSpool bounds the output that waits for a host. Past it, lines are kept
	// without their output.
	maxSpool = 64 << 20
	// maxBatch is how much is sent at once, apart from a first line that is larger.
	maxBatch = 2 << 20
)

// A spool numbers the lines of all terminals, and holds each until the host has
// asked for a later one.
type spool struct {
	epoch string

	mu    sync.Mutex
	first int64 // the number of lines[0]
	lines []spooled
	size  int
}

type spooled struct {
	wire.Line
	began time.Time
	size  int
}

func size(l *wire.Line) int {
	n := 100 + len(l.Text) + len(l.Dir) + len(l.Stdout)
	for i := range l.Calls {
		n += l.Calls[i].Size()
	}
	return n
}

func (s *spool) add(l wire.Line, began time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.size > maxSpool {
		l.Output, l.Calls = wire.Output{Merged: true, Truncated: true}, nil
	}
	l.Took = time.Since(began)
	s.lines = append(s.lines, spooled{l, began, size(&l)})
	s.size += size(&l)
}

func (s *spool) count() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.first + int64(len(s.lines))
}

// from forgets the lines before the cursor and returns some of those after it.
// A cursor from another agent is before them all.
func (s *spool) from(cursor wire.Cursor) wire.Reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	for cursor.Epoch == s.epoch && s.first < cursor.Line && len(s.lines) > 0 {
		s.size -= s.lines[0].size
		s.lines[0] = spooled{}
		s.first, s.lines = s.first+1, s.lines[1:]
	}
	reply := wire.Reply{Cursor: &wire.Cursor{Epoch: s.epoch, Line: s.first}}
	total := 0
	for _, l := range s.lines {
		total += l.size
		if total > maxBatch && len(reply.Lines) > 0 {
			break
		}
		l.Age = time.Since(l.began)
		reply.Lines = append(reply.Lines, l.Line)
	}
	return reply
}
