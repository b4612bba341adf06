//go:build linux

package terminal

import (
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"example.com/lab/guest-images/agent/wire"
)

// A question is a `lab` command that waits for the host.
type question struct {
	wire.Question
	asker   *wire.Conn
	printed chan struct{}
}

// Ask holds a question for the host until the asker hangs up.
func (ts *Terminals) Ask(asker *wire.Conn, req wire.Request) error {
	t := ts.origin(peerAncestry(asker), req.Terminal)
	if t == nil || req.Question == nil || t.bash.Ended() {
		return errors.New("this is not a recorded shell: open one with `lab start` on the host")
	}
	q := &question{*req.Question, asker, make(chan struct{}, 1)}
	q.ID, q.Taken = rand.Text(), false
	if err := asker.Send(wire.Reply{}); err != nil {
		return err
	}
	var l *line
	t.do(func() {
		l = t.recorder.newest()
		l.muted = true
		t.questions = append(t.questions, q)
	})
	for {
		if _, _, err := asker.ReadFrame(); err != nil {
			break
		}
		select {
		case q.printed <- struct{}{}:
		default:
		}
	}
	close(q.printed)
	t.do(func() {
		l.muted = false
		t.questions = slices.DeleteFunc(t.questions, func(open *question) bool { return open == q })
	})
	return nil
}

// Say passes part of an answer to whoever asked, if they are still waiting. It
// waits a little for them to print it, since the host may pause the guest next.
func (ts *Terminals) Say(req wire.Request) error {
	if req.Answer == nil {
		return errors.New("no answer")
	}
	ts.mu.Lock()
	t := ts.terminals[req.Terminal]
	ts.mu.Unlock()
	if t == nil {
		return nil
	}
	var q *question
	t.mu.Lock()
	if i := slices.IndexFunc(t.questions, func(q *question) bool { return q.ID == req.Answer.Question }); i >= 0 {
		q = t.questions[i]
		q.Taken = true
	}
	t.mu.Unlock()
	if q != nil && q.asker.Send(req.Answer) == nil && req.Answer.Stdout != "" {
		select {
		case <-q.printed:
			t.do(func() {}) // sends the host what was printed
		case <-time.After(time.Second): // a pager has not asked for it yet
		}
	}
	return nil
}
