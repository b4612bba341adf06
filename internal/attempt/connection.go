//go:build linux

package attempt

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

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

// A connection is one unbroken stretch of a session: a restore, a reboot or a cut ends it.
type connection struct {
	*session
	terminal *shell.Terminal
	restored bool          // the guest is in an earlier state, and so is any question open in it
	wake     chan struct{} // the status has changed
	ended    chan struct{} // the user's terminal is their own again
	// responsive ends when the guest has fallen silent.
	responsive context.Context
	typed      bool // a key has been sent
	timeIsUp   bool // the end of an exam has ended it

	mu        sync.Mutex
	status    wire.Status
	hasStatus bool   // a status has come
	fresh     bool   // the shell had shown nothing before this connection
	asking    string // the question that is being answered
	gone      func() // tells its command that nobody is waiting

	// These are the result of a command that ended the connection.
	detached bool // it has detached its caller
	outcome  Outcome
	err      error
}

// resetModes undoes what a program in the guest may have left on: bracketed
// paste, application keys, mouse reports, a hidden cursor and colours.
const resetModes = "\x1b[?2004l\x1b[?1l\x1b>\x1b[?1000l\x1b[?1002l\x1b[?1006l\x1b[?25h\x1b[0m"

// run passes keys and output until the connection ends, then waits for any
// command that is being answered. It returns nil if the shell has exited.
func (c *connection) run(ctx context.Context) error {
	responsive, giveUp := context.WithCancel(ctx)
	defer giveUp()
	c.responsive = responsive
	defer context.AfterFunc(responsive, func() { c.terminal.Close() })()
	showing, endShowing := context.WithCancel(ctx)
	restoreModes := c.console.Raw()
	c.console.OnResize(showing, func() { _ = c.terminal.Resize(c.size()) }) // Show meets a broken connection too
	var helpers sync.WaitGroup
	helpers.Go(c.sendKeys)
	helpers.Go(func() { c.serve(ctx) })
	helpers.Go(func() { c.watch(showing, giveUp) })
	if c.Lab.Exam != nil {
		helpers.Go(func() { c.cutAtTheEnd(showing) })
		helpers.Go(func() { c.showClock(showing) })
	}
	err := c.terminal.Show(c.console, c.changed)
	c.terminal.Close()
	endShowing()
	restoreModes()
	close(c.ended)
	endWait := func() {}
	if responsive.Err() != nil && ctx.Err() == nil {
		endWait = c.showWait(stageSilent) // a command may be waiting for it
	}
	helpers.Wait()
	endWait()
	c.offset = c.terminal.Offset
	if c.detached {
		c.offset = -1
		c.epoch = ""
	}
	if (ctx.Err() != nil || c.outcome.Over || c.timeIsUp) && c.console.HasScreen() {
		fmt.Fprint(c.console, resetModes)
	}
	return err
}

// exitedUnused reports whether a shell that has exited did so before anyone had used it.
func (c *connection) exitedUnused() bool { return !c.typed && c.fresh }

// watch shows that the guest is silent, and calls giveUp if it stays so.
func (c *connection) watch(ctx context.Context, giveUp func()) {
	for wait.Sleep(ctx, heartbeat) == nil {
		if c.shell.Ping(ctx, heartbeat) == nil || ctx.Err() != nil || c.saving.Load() || c.guest.Busy() {
			continue
		}
		erase := func(string) {}
		cancel := showAfter(quietTime, func() {
			fmt.Fprint(c.console, "\r\n") // the line that is being typed stays
			erase = c.log.Start(stageSilent, 0)
		})
		err := c.shell.Ping(ctx, silenceLimit)
		cancel()
		erase("")
		if errors.Is(err, shell.ErrSilent) {
			giveUp()
		}
	}
}

// sendKeys passes keys to the guest until the connection ends.
func (c *connection) sendKeys() {
	keyboard := c.keys
	var err error
	for err == nil {
		select {
		case keys, more := <-keyboard:
			if !more {
				keyboard = nil
				// The first exit may end only a nested shell, or be refused for a stopped job.
				keys = []byte("\nexit\nexit\n")
			}
			c.typed = true
			err = c.terminal.Type(keys)
		case <-c.ended:
			return
		}
	}
}

// changed never waits: a command's answer comes back through the terminal.
func (c *connection) changed(status wire.Status) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.restored && status.Question != nil {
		c.asking = ""
		status.Question.Taken = true
	}
	if !c.hasStatus {
		c.hasStatus = true
		c.fresh = status.Offset == 0
	}
	c.status = status
	c.restored = false
	if c.asking != "" && (status.Question == nil || status.Question.ID != c.asking) {
		c.gone()
	}
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// serve writes each line to the transcript as it ends, and answers questions.
func (c *connection) serve(ctx context.Context) {
	var collected int64
	answered := ""
	for !c.detached {
		select {
		case <-c.wake:
		case <-c.ended:
			return
		}
		c.mu.Lock()
		status := c.status
		c.mu.Unlock()
		if q := status.Question; q != nil && q.ID != answered {
			answered = q.ID
			c.answer(ctx, *q)
		} else if status.Lines != collected {
			// If this fails the lines wait in the guest, and the next command says why.
			if err := c.record(ctx); err == nil {
				collected = status.Lines
			}
		}
	}
}

func (c *connection) record(ctx context.Context) error {
	return c.withTranscript(c.responsive, nobody, func(t *txn) error {
		if err := t.reconcile(ctx, false); err != nil {
			return err
		}
		return t.guestErr
	})
}

func (c *connection) answer(ctx context.Context, q wire.Question) {
	say := func(a wire.Answer) error {
		a.Question = q.ID
		return c.shell.Say(c.responsive, c.number, a)
	}
	// One that was taken before is the `lab next` in a checkpoint, or a killed lab's.
	// It must not be carried out again.
	err := say(wire.Answer{Done: q.Taken})
	if err != nil || q.Taken {
		return
	}
	gone := make(chan struct{})
	giveUp := sync.OnceFunc(func() { close(gone) })
	defer context.AfterFunc(c.responsive, giveUp)()
	c.mu.Lock()
	c.asking = q.ID
	c.gone = giveUp
	if now := c.status.Question; now == nil || now.ID != q.ID {
		giveUp()
	}
	c.mu.Unlock()

	out := &switchWriter{write: func(p []byte) error { return say(wire.Answer{Stdout: string(p)}) }}
	caller := Caller{Out: out, terminal: c.number, gone: gone, detach: func() {
		c.terminal.Close()
		<-c.ended
		c.detached = true
		out.to(c.console)
	}}
	if q.Columns > 0 {
		caller.Out = report.Terminal{Writer: out, Width: q.Columns}
	}
	outcome, err := c.Do(ctx, caller, q.Args)
	if c.detached {
		c.outcome = outcome
		c.err = err
		if s, err := c.readState(); err == nil {
			c.restores = s.Restores
		}
		return
	}
	last := wire.Answer{Done: true, Exit: int(outcome.Exit), Offer: outcome.Offer}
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
