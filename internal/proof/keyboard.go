package proof

import (
	"context"
	"errors"
	"strings"
	"time"

	"example.com/lab/guest-images/agent/wire"
	"example.com/lab/internal/shell"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

const (
	// terminalNumber is free in a guest that has only run a solution.
	terminalNumber = 1
	ctrlC          = "\x03"
	// interruptLimit is how long a command has to end after Ctrl-C.
	interruptLimit = 20 * time.Second
	// settings make a terminal take a `run` as a scripted shell does.
	settings = "set +H; export PAGER=cat SYSTEMD_PAGER=cat"
)

var errStuck = errors.New("it does not end, even after Ctrl-C")

// A keyboard types at a recorded shell, and writes what that records to a transcript.
type keyboard struct {
	shell    *shell.Client
	writer   *transcript.Writer
	programs []string
	step     string

	terminal *shell.Terminal // nil until the first line
	screen   *screen
	cursor   wire.Cursor
	replied  string   // the id of the last `lab` command
	answered []string // the questions that `lab answer` has named
}

// open starts a shell, unless there is one.
func (k *keyboard) open(ctx context.Context) error {
	if k.terminal != nil && !k.screen.look().closed {
		return nil
	}
	k.close()
	terminal, err := k.shell.Attach(ctx, terminalNumber, wire.Attachment{
		Size: wire.Size{Rows: 50, Columns: 200}, Type: "xterm-256color", Programs: k.programs, Offset: -1,
	})
	if err != nil {
		return err
	}
	screen := newScreen()
	k.terminal, k.screen = terminal, screen
	go func() {
		_ = terminal.Show(screen, screen.setStatus) // the next request finds out if the guest has gone
		screen.close()
	}()
	// The first prompt may have been shown already, so this waits for the one after a short line.
	_, err = k.enter(ctx, settings, nil, shell.Patience)
	if errors.Is(err, errStuck) {
		return errors.New("the guest's shell shows no prompt")
	}
	return err
}

func (k *keyboard) close() {
	if k.terminal != nil {
		k.terminal.Close()
	}
}

// run types text and then each of keys, and returns what was recorded as one line. After limit it presses Ctrl-C.
func (k *keyboard) run(
	ctx context.Context, text string, keys []labs.Keys, limit time.Duration,
) (*transcript.Command, error) {
	if err := k.open(ctx); err != nil {
		return nil, err
	}
	return k.enter(ctx, text, keys, limit)
}

func (k *keyboard) enter(
	ctx context.Context, text string, keys []labs.Keys, limit time.Duration,
) (*transcript.Command, error) {
	k.screen.beginLine()
	if err := k.terminal.Enter(strings.TrimRight(text, "\n")); err != nil {
		return nil, err
	}
	ended, err := k.await(ctx, keys, limit)
	if err != nil {
		return nil, err
	}
	line := &transcript.Command{Text: text, Ended: transcript.Exited, Output: transcript.Output{Merged: true}}
	if !ended {
		line.Ended = transcript.TimedOut
		if err := k.interrupt(ctx); err != nil {
			return nil, err
		}
	}
	parts, err := k.collect(ctx, false)
	for _, part := range parts {
		line.Stdout += part.Stdout
		line.Calls = append(line.Calls, part.Calls...)
		line.Exit = part.Exit
	}
	return line, err
}

func (k *keyboard) interrupt(ctx context.Context) error {
	if err := k.terminal.Type([]byte(ctrlC)); err != nil {
		return err
	}
	ended, err := k.await(ctx, nil, interruptLimit)
	if err == nil && !ended {
		return errStuck
	}
	return err
}

// await reports whether the line ends within limit. Meanwhile it types the keys, and replies to `lab` commands.
func (k *keyboard) await(ctx context.Context, keys []labs.Keys, limit time.Duration) (ended bool, err error) {
	limited, cancel := k.shell.WithTimeout(ctx, limit)
	defer cancel()
	for {
		seen := k.screen.look()
		switch {
		case seen.atPrompt || seen.closed:
			return true, nil
		case seen.question != nil && seen.question.ID != k.replied:
			err = k.reply(ctx, seen.question)
		case len(keys) > 0 && k.screen.readTo(keys[0].Wait):
			err = k.terminal.Type([]byte(keys[0].Type))
			keys = keys[1:]
		default:
			select {
			case <-k.screen.changed:
			case <-limited.Done():
				return false, context.Cause(ctx)
			}
		}
		if err != nil {
			return false, err
		}
	}
}

// reply records a `lab answer`. The other `lab` commands do nothing here.
func (k *keyboard) reply(ctx context.Context, q *wire.Question) error {
	k.replied = q.ID
	if len(q.Args) >= 2 && q.Args[0] == "answer" {
		id, text := q.Args[1], strings.Join(q.Args[2:], " ")
		k.answered = append(k.answered, id)
		answer := transcript.Event{Kind: transcript.Answer, Step: k.step, Question: id, Text: text}
		if err := k.writer.Event(answer); err != nil {
			return err
		}
	}
	return k.shell.Say(ctx, terminalNumber, wire.Answer{Question: q.ID, Done: true})
}

// collect records the guest's new lines, and returns them. With flush, so are those that are still running.
func (k *keyboard) collect(ctx context.Context, flush bool) ([]transcript.Command, error) {
	var lines []transcript.Command
	for batch, err := range k.shell.Typed(ctx, k.cursor, shell.Patience, flush) {
		if err != nil {
			return nil, err
		}
		k.cursor = batch.Next
		for _, line := range batch.Lines {
			line.Step = k.step
			if err := k.writer.Command(&line); err != nil {
				return nil, err
			}
			lines = append(lines, line)
		}
	}
	return lines, nil
}
