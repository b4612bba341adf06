//go:build linux

package attempt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/term"

	"example.com/lab/guest-images/agent/wire"
	"example.com/lab/internal/shell"
)

// A session is one `lab start`: the user's terminal, joined to a recorded
// shell for as long as either lasts, over as many connections as that takes.
type session struct {
	*Attempt
	in, out *os.File
	number  int
	keys    chan []byte
	offset  int64 // of the shell's output shown so far; negative for a fresh start
	// restores is the attempt's count when this session last knew the guest's state.
	restores int
	attached bool // at least once
}

// Shell gives the user's terminal to a recorded shell until that exits or the
// attempt is stopped or finished. It returns the status for lab to exit with.
func (a *Attempt) Shell(ctx context.Context, in, out *os.File) (int, error) {
	// A key and its echo pass through several goroutines, sooner if no other thread must wake.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	s := &session{Attempt: a, in: in, out: out, keys: make(chan []byte), offset: -1}
	// The first terminal that no live session has, so that a killed one's shell is taken up again.
	for taken := false; !taken; {
		s.number++
		slot := flock.New(a.path(fmt.Sprint("terminal", s.number)))
		defer slot.Close()
		var err error
		if taken, err = slot.TryLock(); err != nil {
			return 0, err
		}
	}
	go s.readKeys(ctx, term.IsTerminal(int(in.Fd())))
	for {
		l, err := s.attach(ctx)
		switch {
		case errors.Is(err, ErrNone) && s.attached:
			fmt.Fprintln(out, "\nThe attempt has been ended from elsewhere.")
			return 0, nil
		case errors.Is(err, errStopped):
			fmt.Fprintln(out, "\nThe attempt has been stopped. `lab start` goes on with it.")
			return 0, nil
		case err != nil:
			return 0, err
		}
		err = l.run(ctx)
		switch {
		case l.outcome.Over:
			return l.outcome.Exit, l.err
		case l.err != nil && ctx.Err() == nil:
			fmt.Fprint(out, complaint(l.err))
		case err == nil || ctx.Err() != nil:
			return 0, s.depart(ctx)
		case errors.Is(err, wire.ErrProtocol):
			return 0, err
		}
		if err := shell.Sleep(ctx, 100*time.Millisecond); err != nil {
			return 0, err
		}
	}
}

// depart collects the last lines. Any that it misses wait in the guest.
func (s *session) depart(ctx context.Context) error {
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	_ = s.take(last, s.voice(), func(t *turn) error { return t.collect(last, true) })
	fmt.Fprintln(s.out, "The attempt is still open: `lab start` goes on with it, `lab stop` saves it, and `lab finish` ends it.")
	return ctx.Err()
}

// readKeys ends the shell when input that is not a terminal runs out.
func (s *session) readKeys(ctx context.Context, terminal bool) {
	for more := true; more; {
		keys := make([]byte, 4096)
		n, err := s.in.Read(keys)
		if keys = keys[:n]; err != nil {
			if more, keys = false, []byte("\nexit\nexit\n"); terminal || !errors.Is(err, io.EOF) {
				return
			}
		}
		select {
		case s.keys <- keys:
		case <-ctx.Done():
			return
		}
	}
}

func (s *session) size() wire.Size {
	columns, rows, _ := term.GetSize(int(s.out.Fd()))
	return wire.Size{Rows: uint16(cmp.Or(max(rows, 0), 24)), Columns: uint16(cmp.Or(max(columns, 0), 80))}
}

func (s *session) voice() Voice { return Voice{Out: s.out} }

// attach takes the lock, and so waits for any command that has the guest down.
func (s *session) attach(ctx context.Context) (*link, error) {
	l := &link{session: s, wake: make(chan struct{}, 1), ended: make(chan struct{})}
	s.shell.Close() // its connections will have gone the same way as the last terminal's
	err := s.take(ctx, s.voice(), func(t *turn) (err error) {
		if err := t.settle(ctx, false); err != nil {
			return err
		}
		if !s.attached {
			t.showWelcome()
		} else if t.state.Restores != s.restores {
			t.sayf("\nThe guest has been taken back to an earlier state from elsewhere.")
			t.showCurrent()
			s.offset = -1
		}
		l.restored, s.restores = s.attached && s.offset < 0, t.state.Restores
		if err := t.setPrompt(ctx); err != nil {
			return err
		}
		l.terminal, err = s.shell.Attach(ctx, s.number, wire.Attachment{
			Size: s.size(), Type: os.Getenv("TERM"), Programs: s.grader.Programs(), Offset: s.offset,
		})
		return err
	})
	s.attached = s.attached || err == nil
	return l, err
}
