//go:build linux

package replay

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"example.com/lab/guest-images/agent/wire"
	"example.com/lab/internal/shell"
	"example.com/lab/internal/transcript"
)

//go:embed prelude.bash
var prelude string

const (
	maxTerminals = 16
	maxShown     = 256 << 20 // bytes that all terminals print
	maxRecorded  = 64 << 20  // bytes of output and files in the replay's transcript
	// ownLimit is for the replay's own short commands.
	ownLimit = time.Minute
	// ownSuffix ends such commands, whose records are dropped.
	ownSuffix = " # lab replay"
)

// A limitError means that the learner's commands went past a bound.
type limitError string

func (e limitError) Error() string { return string(e) }

// A terminal is one recorded shell in the guest.
type terminal struct {
	*shell.Terminal
	number int
	dir    string // where the last line was typed, if that is still its directory
	closed atomic.Bool

	typed string              // the line that is running, or empty at a prompt
	last  *transcript.Command // the record of the last line that ended
}

// A typist types at recorded shells, and writes what they record to a transcript.
type typist struct {
	shell    *shell.Client
	writer   *transcript.Writer
	programs []string
	fail     context.CancelCauseFunc

	step      string // under which lines are recorded
	terminals []*terminal
	cursor    wire.Cursor
	recorded  int
	shown     atomic.Int64
	wake      chan struct{}
}

// Write is the screen of every terminal.
func (ty *typist) Write(p []byte) (int, error) {
	if ty.shown.Add(int64(len(p))) > maxShown {
		ty.fail(limitError(fmt.Sprintf("its commands printed more than %d MiB", maxShown>>20)))
	}
	return len(p), nil
}

func (ty *typist) close() {
	for _, t := range ty.terminals {
		t.Close()
	}
}

// idle returns a terminal that is at a prompt, after skipping some that are, or else opens one.
func (ty *typist) idle(ctx context.Context, skip int) (*terminal, error) {
	for _, t := range ty.terminals {
		if t.typed != "" || t.closed.Load() {
			continue
		}
		if skip == 0 {
			return t, nil
		}
		skip--
	}
	if len(ty.terminals) == maxTerminals {
		return nil, limitError(fmt.Sprintf("its commands held or closed more than %d terminals", maxTerminals))
	}
	t := &terminal{number: len(ty.terminals) + 1}
	var err error
	t.Terminal, err = ty.shell.Attach(ctx, t.number, wire.Attachment{
		Size: wire.Size{Rows: 50, Columns: 200}, Type: "xterm-256color", Programs: ty.programs, Offset: -1,
	})
	if err != nil {
		return nil, err
	}
	ty.terminals = append(ty.terminals, t)
	go ty.follow(ctx, t)
	// Until bash has its first prompt, the terminal takes only short lines.
	if err := ty.runOwn(ctx, t, ":"); err != nil {
		return nil, err
	}
	return t, ty.runOwn(ctx, t, "eval "+wire.Quote(prelude))
}

// follow answers each `lab` command with silence, and says when there may be new lines.
func (ty *typist) follow(ctx context.Context, t *terminal) {
	nudge := func() {
		select {
		case ty.wake <- struct{}{}:
		default:
		}
	}
	var answering atomic.Bool
	answered := ""
	err := t.Show(ty, func(status wire.Status) {
		if q := status.Question; q != nil && q.ID != answered && !answering.Load() {
			answering.Store(true)
			answered = q.ID
			go func() {
				defer answering.Store(false)
				_ = ty.shell.Say(ctx, t.number, wire.Answer{Question: q.ID, Done: true}) // or else the line times out
			}()
		}
		nudge()
	})
	if err != nil {
		ty.fail(fmt.Errorf("the guest's terminal: %w", err))
	}
	t.closed.Store(true)
	nudge()
}

func (ty *typist) enter(t *terminal, text string) error {
	t.typed, t.last = strings.TrimSpace(text), nil
	return t.Enter(text)
}

// await reports whether the terminal's line ended within limit.
func (ty *typist) await(ctx context.Context, t *terminal, limit time.Duration) (bool, error) {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	for {
		closed := t.closed.Load()
		if err := ty.collect(ctx, t, false); err != nil || t.typed == "" || closed {
			return t.typed == "", err
		}
		select {
		case <-ty.wake:
		case <-timer.C:
			return false, nil
		case <-ctx.Done():
			return false, ctx.Err()
		}
	}
}

var errStuck = limitError("its commands left the shell unusable")

// runOwn runs a command that is the replay's and not the person's.
func (ty *typist) runOwn(ctx context.Context, t *terminal, text string) error {
	if err := ty.enter(t, text+ownSuffix); err != nil {
		return err
	}
	if ended, err := ty.await(ctx, t, ownLimit); err != nil || ended {
		return err
	}
	if len(ty.terminals) == 1 && ty.recorded == 0 {
		return errors.New("the guest's shell does not answer")
	}
	return errStuck
}

// collect records the lines that the guest has. One that matches none that was
// typed, as bash may reword its history, is taken for that of awaited, which may be nil.
func (ty *typist) collect(ctx context.Context, awaited *terminal, flush bool) error {
	for batch, err := range ty.shell.Typed(ctx, ty.cursor, shell.Patience, flush) {
		if err != nil {
			return err
		}
		ty.cursor = batch.Next
		for i := range batch.Lines {
			if err := ty.record(&batch.Lines[i], awaited); err != nil {
				return err
			}
		}
	}
	return nil
}

func (ty *typist) record(c *transcript.Command, awaited *terminal) error {
	from := awaited
	if c.Stdout == "" && parse(c.Text).startsJob() {
		from = nil // the job of an earlier line
	}
	for _, t := range ty.terminals {
		if t.typed == strings.TrimSpace(c.Text) && (from == nil || from.typed != t.typed) {
			from = t
		}
	}
	if from != nil && from.typed != "" && c.Ended != transcript.Running {
		from.typed, from.last = "", c
	}
	if strings.HasSuffix(c.Text, ownSuffix) && len(c.Calls) == 0 {
		return nil
	}
	ty.recorded += 200 + len(c.Text) + len(c.Stdout)
	for _, call := range c.Calls {
		ty.recorded += 200 + len(call.Stdout) + len(call.Stderr) + len(strings.Join(call.Args, " "))
		for _, f := range call.Files {
			ty.recorded += len(f.Content)
		}
	}
	if ty.recorded > maxRecorded {
		return limitError(fmt.Sprintf("its commands recorded more than %d MiB", maxRecorded>>20))
	}
	c.Step = ty.step
	return ty.writer.Command(c)
}
