//go:build linux

package attempt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/gofrs/flock"

	"example.com/lab/guest-images/agent/wire"
	"example.com/lab/internal/exit"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/report"
	"example.com/lab/internal/shell"
	"example.com/lab/internal/wait"
)

// A session is one `lab start`: a console, joined to a recorded
// shell for as long as either lasts, over as many connections as that takes.
type session struct {
	*Attempt
	console Console
	number  int // of its terminal in the guest
	keys    chan []byte
	offset  int64 // of the shell's output shown so far; negative for a fresh start
	// restores is the attempt's count when this session last knew the guest's state.
	restores int
	epoch    string // of the agent that had the shell last; empty if no shell is expected to be there
	attached bool   // at least once
}

// A Console is where a learner types and reads: a terminal of the host, or one in a browser.
type Console interface {
	// Read returns io.EOF only for scripted input that has run out. The shell is then told to exit.
	io.ReadWriter
	// HasScreen reports whether what is written is shown on a terminal.
	HasScreen() bool
	// Type is the terminal's, for $TERM.
	Type() string
	// Size is in characters, or zero if it is not known.
	Size() (columns, rows int)
	// OnResize calls resized after each change of the size, until ctx ends.
	OnResize(ctx context.Context, resized func())
	// Raw leaves echoing and line editing to the guest, until restore is called.
	Raw() (restore func())
}

// Shell gives a console to a recorded shell until that exits or the attempt
// is stopped or finished. It returns the status for lab to exit with.
func (a *Attempt) Shell(ctx context.Context, console Console) (exit.Status, error) {
	number, release, err := a.lockTerminal()
	if err != nil {
		return 0, err
	}
	defer release()
	s := &session{Attempt: a, console: console, number: number, keys: make(chan []byte), offset: -1}
	go s.readKeys(ctx)
	for {
		conn, err := s.connect(ctx)
		finished, isFinished := errors.AsType[finishedError](err)
		switch {
		case isFinished:
			return finished.outcome.Exit, nil
		case errors.Is(err, ErrNone) && s.attached:
			fmt.Fprintln(console, lineEndedElsewhere)
			return 0, nil
		case errors.Is(err, errStopped):
			fmt.Fprintln(console, lineStoppedElsewhere)
			return 0, nil
		case err != nil:
			return 0, err
		}
		err = conn.run(ctx)
		switch {
		case conn.outcome.Over:
			return conn.outcome.Exit, conn.err
		case conn.err != nil && ctx.Err() == nil:
			_ = exit.Report(console, conn.err)
		case ctx.Err() != nil:
			return 0, s.leaveOpen(ctx)
		case errors.Is(err, wire.ErrProtocol):
			return 0, err
		case err == nil && !s.lostShell(ctx):
			if conn.exitedUnused() {
				return 0, fault.WithHint(errors.New("the shell ended as soon as it started"),
					"if a start-up file such as ~/.bashrc ends it, "+
						"`lab rewind` takes the guest back to the start of the step")
			}
			return 0, s.leaveOpen(ctx)
		}
		if err := wait.Sleep(ctx, 100*time.Millisecond); err != nil {
			return 0, err
		}
	}
}

// lockTerminal takes the first terminal that no live session has, so that a killed one's shell is taken up again.
func (a *Attempt) lockTerminal() (number int, release func(), err error) {
	for number := 1; ; number++ {
		lock := flock.New(a.path(fmt.Sprint("terminal", number)))
		locked, err := lock.TryLock()
		if locked || err != nil {
			return number, func() { lock.Close() }, err
		}
	}
}

// lostShell reports whether a shell that has ended went down with the guest or its agent,
// and was not left by its user. It waits for the end of a reboot.
func (s *session) lostShell(ctx context.Context) bool {
	shuttingDown := false
	end := s.showWait(stageSilent)
	err := s.shell.Within(ctx, 2*briefWait, func(ctx context.Context) (err error) {
		shuttingDown, err = s.shell.ShuttingDown(ctx)
		return err
	})
	end()
	if !shuttingDown {
		return errors.Is(err, shell.ErrSilent) || s.shell.Epoch() != s.epoch
	}
	s.caller().say(sayGoingDown)
	defer s.showWait(stageReboot)()
	s.collectLast(ctx)
	_ = s.shell.AwaitRestart(ctx, s.epoch) // if it has not restarted, attaching says why
	return true
}

// collectLast collects the lines of a shell that has ended. Any that it misses wait in the guest.
func (s *session) collectLast(ctx context.Context) {
	ctx, cancel := s.shell.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	_ = s.withTranscript(ctx, nobody, func(t *txn) error { return t.collect(ctx, briefWait, true) })
}

// leaveOpen ends the session, and leaves the attempt open.
func (s *session) leaveOpen(ctx context.Context) error {
	s.collectLast(context.WithoutCancel(ctx))
	fmt.Fprintln(s.console, lineStillOpen)
	return ctx.Err()
}

// readKeys closes s.keys when scripted input runs out.
func (s *session) readKeys(ctx context.Context) {
	for {
		keys := make([]byte, 4096)
		n, err := s.console.Read(keys)
		if errors.Is(err, io.EOF) {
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
	columns, rows := s.console.Size()
	return wire.Size{Rows: uint16(cmp.Or(rows, 24)), Columns: uint16(cmp.Or(columns, 80))}
}

// caller is the person at the console, whose screen gets colour and text wrapped to its width.
func (s *session) caller() Caller {
	if !s.console.HasScreen() {
		return Caller{Out: s.console}
	}
	columns, _ := s.console.Size()
	return Caller{Out: report.Terminal{Writer: s.console, Width: columns, NoColour: s.console.Type() == "dumb"}}
}

// connect attaches to the shell. It waits for a silent guest without the lock, so that
// another terminal can rewind that.
func (s *session) connect(ctx context.Context) (*connection, error) {
	conn, err := s.attach(ctx, briefWait)
	if errors.Is(err, shell.ErrSilent) {
		s.caller().say(saySilent)
		end := s.showWait(stageSilent)
		err = s.shell.Ping(ctx, shell.Patience)
		end()
		if !errors.Is(err, shell.ErrBroken) { // attaching says best what else is the matter
			conn, err = s.attach(ctx, checkWait)
		}
	}
	if errors.Is(err, shell.ErrBroken) {
		err = fault.WithHint(err, hintRewind)
	}
	return conn, err
}

// attach takes the lock, and so waits for any command that has the guest down.
// It gives the guest as long as limit for each request.
func (s *session) attach(ctx context.Context, limit time.Duration) (*connection, error) {
	conn := &connection{session: s, wake: make(chan struct{}, 1), ended: make(chan struct{})}
	s.shell.Close() // its connections will have gone the same way as the last terminal's
	err := s.withTranscript(ctx, s.caller(), func(t *txn) error {
		if err := t.reconcile(ctx, false); err != nil {
			return err
		}
		if t.state.examIsOver() {
			outcome, err := t.endExam(ctx, nil)
			return cmp.Or[error](err, finishedError{outcome})
		}
		if t.guestErr != nil && limit > briefWait {
			t.guestErr = nil
			if err := t.collect(ctx, limit, false); err != nil {
				return err
			}
		}
		restored := s.attached && t.state.Restores != s.restores
		if restored {
			s.offset = -1
		}
		end := s.showWait(stageSilent)
		t.tryGuest(ctx, limit, t.setPrompt)
		t.tryGuest(ctx, limit, func(ctx context.Context) (err error) {
			conn.terminal, err = s.shell.Attach(ctx, s.number, wire.Attachment{
				Size: s.size(), Type: s.console.Type(), Programs: s.grader.Programs(), Offset: s.offset,
			})
			return err
		})
		end()
		if t.guestErr != nil {
			return t.guestErr
		}
		switch {
		case !s.attached:
			t.caller.showWelcome(t.currentView())
		case restored:
			t.sayf(sayRestoredElsewhere)
			t.caller.showTask(t.currentView())
		case s.epoch != "" && s.epoch != conn.terminal.Epoch:
			t.sayf(sayRestarted)
		}
		conn.restored = s.attached && s.offset < 0
		s.restores = t.state.Restores
		s.epoch = conn.terminal.Epoch
		s.attached = true
		return nil
	})
	return conn, err
}
