//go:build linux

package attempt

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/term"

	"example.com/lab/guest-images/agent/wire"
	"example.com/lab/internal/exit"
	"example.com/lab/internal/report"
	"example.com/lab/internal/shell"
	"example.com/lab/internal/wait"
)

const (
	// heartbeat is how often a guest is asked whether it is still there.
	heartbeat = 2 * time.Second
	// silenceLimit is the running time after which a terminal whose guest is silent is given back to its user.
	silenceLimit = 15 * time.Second
)

// A link is one connection of a session.
type link struct {
	*session
	terminal *shell.Terminal
	restored bool          // the guest is in an earlier state, and so is any question open in it
	wake     chan struct{} // the status has changed
	ended    chan struct{} // the user's terminal is their own again
	// heard ends when the guest has fallen silent.
	heard context.Context
	typed bool // a key has been sent

	mu     sync.Mutex
	status wire.Status
	told   bool   // of any status
	fresh  bool   // the shell had shown nothing before this link
	asking string // the question that is being answered
	gone   func() // tells its command that nobody is waiting

	// These are the result of a command that ended the link.
	left    bool
	outcome Outcome
	err     error
}

// resetModes undoes what a program in the guest may have left on: bracketed
// paste, application keys, mouse reports, a hidden cursor and colours.
const resetModes = "\x1b[?2004l\x1b[?1l\x1b>\x1b[?1000l\x1b[?1002l\x1b[?1006l\x1b[?25h\x1b[0m"

// run passes keys and output until the connection ends, then waits for any
// command that is being answered. It returns nil if the shell has exited.
func (l *link) run(ctx context.Context) error {
	heard, giveUp := context.WithCancel(ctx)
	defer giveUp()
	l.heard = heard
	defer context.AfterFunc(heard, func() { l.terminal.Close() })()
	showing, shown := context.WithCancel(ctx)
	cook := func() {}
	if modes, err := term.MakeRaw(int(l.in.Fd())); err == nil {
		cook = func() { _ = term.Restore(int(l.in.Fd()), modes) } // fails only if the terminal has gone
	}
	var helpers sync.WaitGroup
	helpers.Go(l.sendKeys)
	helpers.Go(func() { l.serve(ctx) })
	helpers.Go(func() { l.watch(showing, giveUp) })
	err := l.terminal.Show(l.out, l.changed)
	l.terminal.Close()
	shown()
	cook()
	close(l.ended)
	endWait := func() {}
	if heard.Err() != nil && ctx.Err() == nil {
		endWait = l.showWait(waitForGuest) // a command may be waiting for it
	}
	helpers.Wait()
	endWait()
	l.offset = l.terminal.Offset
	if l.left {
		l.offset, l.epoch = -1, ""
	}
	if (ctx.Err() != nil || l.outcome.Over) && term.IsTerminal(int(l.out.Fd())) {
		fmt.Fprint(l.out, resetModes)
	}
	return err
}

// stillborn reports whether a shell that has exited did so before anyone had used it.
func (l *link) stillborn() bool { return !l.typed && l.fresh }

// watch shows that the guest is silent, and calls giveUp if it stays so.
func (l *link) watch(ctx context.Context, giveUp func()) {
	for wait.Sleep(ctx, heartbeat) == nil {
		if l.shell.Ping(ctx, heartbeat) == nil || ctx.Err() != nil || l.saving.Load() || l.guest.Busy() {
			continue
		}
		erase := func(string) {}
		cancel := afterQuiet(func() {
			fmt.Fprint(l.out, "\r\n") // the line that is being typed stays
			erase = l.log.Start(waitForGuest, 0)
		})
		err := l.shell.Ping(ctx, silenceLimit)
		cancel()
		erase("")
		if errors.Is(err, shell.ErrSilent) {
			giveUp()
		}
	}
}

func (l *link) sendKeys() {
	keyboard := l.keys
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	defer signal.Stop(resized)
	for err := error(nil); err == nil; {
		select {
		case keys, more := <-keyboard:
			if !more { // the first may end only a nested shell, or be refused for a stopped job
				keyboard, keys = nil, []byte("\nexit\nexit\n")
			}
			l.typed = true
			err = l.terminal.Type(keys)
		case <-resized:
			err = l.terminal.Resize(l.size())
		case <-l.ended:
			return
		}
	}
}

// changed never waits: a command's answer comes back through the terminal.
func (l *link) changed(status wire.Status) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.restored && status.Question != nil {
		l.asking, status.Question.Taken = "", true
	}
	if !l.told {
		l.told, l.fresh = true, status.Offset == 0
	}
	l.status, l.restored = status, false
	if l.asking != "" && (status.Question == nil || status.Question.ID != l.asking) {
		l.gone()
	}
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// serve writes each line to the transcript as it ends, and answers questions.
func (l *link) serve(ctx context.Context) {
	var collected int64
	answered := ""
	for !l.left {
		select {
		case <-l.wake:
		case <-l.ended:
			return
		}
		l.mu.Lock()
		status := l.status
		l.mu.Unlock()
		if q := status.Question; q != nil && q.ID != answered {
			answered = q.ID
			l.answer(ctx, *q)
		} else if status.Lines != collected {
			// If this fails the lines wait in the guest, and the next command says why.
			if l.record(ctx) == nil {
				collected = status.Lines
			}
		}
	}
}

func (l *link) record(ctx context.Context) error {
	return l.take(l.heard, Voice{Out: io.Discard}, func(t *turn) error {
		if err := t.settle(ctx, false); err != nil {
			return err
		}
		return t.trouble
	})
}

func (l *link) answer(ctx context.Context, q wire.Question) {
	say := func(a wire.Answer) error {
		a.Question = q.ID
		return l.shell.Say(l.heard, l.number, a)
	}
	// One that was taken before is the `lab next` in a checkpoint, or a killed lab's.
	// It must not be carried out again.
	if say(wire.Answer{Done: q.Taken}) != nil || q.Taken {
		return
	}
	gone := make(chan struct{})
	giveUp := sync.OnceFunc(func() { close(gone) })
	defer context.AfterFunc(l.heard, giveUp)()
	l.mu.Lock()
	l.asking, l.gone = q.ID, giveUp
	if now := l.status.Question; now == nil || now.ID != q.ID {
		giveUp()
	}
	l.mu.Unlock()

	out := &switchWriter{write: func(p []byte) error { return say(wire.Answer{Stdout: string(p)}) }}
	v := Voice{Out: out, terminal: l.number, gone: gone, leave: func() {
		l.terminal.Close()
		<-l.ended
		l.left = true
		out.to(l.out)
	}}
	if q.Columns > 0 {
		v.Out = report.Terminal{Writer: out, Width: q.Columns}
	}
	outcome, err := l.Do(ctx, v, q.Args)
	if l.left {
		l.outcome, l.err = outcome, err
		if s, err := l.readState(); err == nil {
			l.restores = s.Restores
		}
		return
	}
	last := wire.Answer{Done: true, Exit: outcome.Exit, Offer: outcome.Offer}
	if err != nil {
		var stderr strings.Builder
		last.Exit = int(exit.Report(&stderr, err))
		last.Stderr = stderr.String()
	}
	_ = say(last) // if the connection has gone, the next one ends the question
}

// A switchWriter leads to the guest until it is pointed elsewhere.
type switchWriter struct {
	mu    sync.Mutex
	write func([]byte) error
}

func (w *switchWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(p), w.write(p)
}

func (w *switchWriter) to(out io.Writer) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.write = func(p []byte) error {
		_, err := out.Write(p)
		return err
	}
}
