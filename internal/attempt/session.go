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
	"example.com/lab/internal/exit"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/shell"
	"example.com/lab/internal/wait"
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
	epoch    string // of the agent that had the shell last; empty if no shell is expected to be there
	attached bool   // at least once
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
		l, err := s.connect(ctx)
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
			exit.Report(out, l.err)
		case ctx.Err() != nil:
			return 0, s.depart(ctx)
		case errors.Is(err, wire.ErrProtocol):
			return 0, err
		case err == nil && !s.lostShell(ctx):
			if l.stillborn() {
				return 0, fault.WithHint(errors.New("the shell ended as soon as it started"),
					"if a start-up file such as ~/.bashrc ends it, `lab rewind` takes the guest back to the start of the step")
			}
			return 0, s.depart(ctx)
		}
		if err := wait.Sleep(ctx, 100*time.Millisecond); err != nil {
			return 0, err
		}
	}
}

// lostShell reports whether a shell that has ended went down with the guest or its agent,
// and was not left by its user. It waits for the end of a reboot.
func (s *session) lostShell(ctx context.Context) bool {
	shuttingDown := false
	end := s.showWait(waitForGuest)
	err := s.shell.Within(ctx, 2*briefWait, func(ctx context.Context) (err error) {
		shuttingDown, err = s.shell.ShuttingDown(ctx)
		return err
	})
	end()
	if !shuttingDown {
		return errors.Is(err, shell.ErrSilent) || s.shell.Epoch() != s.epoch
	}
	s.voice().say("The guest is going down, and will start again. Your shell comes back when it has.")
	defer s.showWait("Wait for the guest to reboot")()
	s.collectLast(ctx)
	_ = s.shell.AwaitRestart(ctx, s.epoch) // if it has not restarted, attaching says why
	return true
}

// collectLast collects the lines of a shell that has ended. Any that it misses wait in the guest.
func (s *session) collectLast(ctx context.Context) {
	ctx, cancel := s.shell.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	_ = s.take(ctx, Voice{Out: io.Discard}, func(t *turn) error { return t.collect(ctx, briefWait, true) })
}

func (s *session) depart(ctx context.Context) error {
	s.collectLast(context.WithoutCancel(ctx))
	fmt.Fprintln(s.out,
		"The attempt is still open: `lab start` goes on with it, `lab stop` saves it, and `lab finish` ends it.")
	return ctx.Err()
}

// readKeys closes s.keys when input that is not a terminal runs out.
func (s *session) readKeys(ctx context.Context, terminal bool) {
	for {
		keys := make([]byte, 4096)
		n, err := s.in.Read(keys)
		if errors.Is(err, io.EOF) && !terminal {
			close(s.keys)
		}
		if err != nil {
			return
		}
		select {
		case s.keys <- keys[:n]:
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

// connect attaches to the shell. It waits for a silent guest without the lock, so that
// another terminal can rewind that.
func (s *session) connect(ctx context.Context) (*link, error) {
	const hint = "`lab rewind` takes it back to the start of the step"
	l, err := s.attach(ctx, briefWait)
	if errors.Is(err, shell.ErrSilent) {
		s.voice().say("The guest does not answer. Your shell comes back when it does. " +
			"If something that you did has broken it, press Ctrl-C, and then " + hint + ".")
		end := s.showWait(waitForGuest)
		err = s.shell.Ping(ctx, shell.Patience)
		end()
		if !errors.Is(err, shell.ErrBroken) { // attaching says best what else is the matter
			l, err = s.attach(ctx, checkWait)
		}
	}
	if errors.Is(err, shell.ErrBroken) {
		err = fault.WithHint(err, hint)
	}
	return l, err
}

// attach takes the lock, and so waits for any command that has the guest down.
// It gives the guest as long as limit for each request.
func (s *session) attach(ctx context.Context, limit time.Duration) (*link, error) {
	l := &link{session: s, wake: make(chan struct{}, 1), ended: make(chan struct{})}
	s.shell.Close() // its connections will have gone the same way as the last terminal's
	err := s.take(ctx, s.voice(), func(t *turn) error {
		if err := t.settle(ctx, false); err != nil {
			return err
		}
		if t.trouble != nil && limit > briefWait {
			t.trouble = nil
			if err := t.collect(ctx, limit, false); err != nil {
				return err
			}
		}
		restored := s.attached && t.state.Restores != s.restores
		if restored {
			s.offset = -1
		}
		end := s.showWait(waitForGuest)
		t.ask(ctx, limit, t.setPrompt)
		t.ask(ctx, limit, func(ctx context.Context) (err error) {
			l.terminal, err = s.shell.Attach(ctx, s.number, wire.Attachment{
				Size: s.size(), Type: os.Getenv("TERM"), Programs: s.grader.Programs(), Offset: s.offset,
			})
			return err
		})
		end()
		if t.trouble != nil {
			return t.trouble
		}
		switch {
		case !s.attached:
			t.showWelcome()
		case restored:
			t.sayf("\nThe guest has been taken back to an earlier state from elsewhere.")
			t.showCurrent()
		case s.epoch != "" && s.epoch != l.terminal.Epoch:
			t.sayf("\nThe guest has restarted, and this is a new shell: files are there, " +
				"but shell variables and background jobs are not.")
		}
		l.restored = s.attached && s.offset < 0
		s.restores, s.epoch, s.attached = t.state.Restores, l.terminal.Epoch, true
		return nil
	})
	return l, err
}
