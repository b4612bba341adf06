package shell

import (
	"context"
	"fmt"
	"io"
	"iter"
	"time"

	"example.com/lab/guest-images/agent/wire"
	"example.com/lab/internal/transcript"
)

// A Terminal is one connection to a person's recorded shell, which outlives it.
type Terminal struct {
	conn *wire.Conn
	// Epoch is that of the agent whose shell it is.
	Epoch string
	// Offset is how much of the shell's output has been shown, for the next
	// Attach. It belongs to Show until that returns.
	Offset int64
}

// Attach connects to the terminal of that number, and starts its shell if there is none.
func (c *Client) Attach(ctx context.Context, number int, a wire.Attachment) (t *Terminal, err error) {
	a.Shell = string(Main)
	err = c.Within(ctx, Patience, func(ctx context.Context) error {
		conn, err := c.connect(ctx)
		if err != nil {
			return err
		}
		reply, err := conn.exchange(ctx, wire.Request{Op: wire.Attach, Terminal: number, Attachment: &a})
		if err != nil {
			conn.Close()
			return c.blame(fmt.Errorf("open a terminal in the guest: %w", err))
		}
		if err := c.refusal(reply); err != nil {
			conn.Close()
			return err
		}
		t = &Terminal{conn: conn.Conn, Epoch: conn.epoch, Offset: a.Offset}
		return nil
	})
	return t, err
}

// Show copies the terminal's output to screen, and gives each Status to changed.
// It returns nil once the shell has exited.
func (t *Terminal) Show(screen io.Writer, changed func(wire.Status)) error {
	for {
		kind, payload, err := t.conn.ReadFrame()
		if err != nil {
			return err
		}
		if kind == wire.Data {
			if _, err := screen.Write(payload); err != nil {
				return err
			}
			t.Offset += int64(len(payload))
			continue
		}
		var status wire.Status
		if err := wire.Decode(payload, &status); err != nil {
			return err
		}
		t.Offset = status.Offset
		changed(status)
		if status.Closed {
			return nil
		}
	}
}

// Type sends keys to the terminal.
func (t *Terminal) Type(keys []byte) error { return t.conn.WriteFrame(wire.Data, keys) }

// Enter pastes a command line, so that its tabs and newlines are text, and presses Enter.
func (t *Terminal) Enter(line string) error {
	return t.Type([]byte("\x1b[200~" + line + "\x1b[201~\r"))
}

// Resize sets the terminal's size.
func (t *Terminal) Resize(size wire.Size) error { return t.conn.Send(size) }

// Close detaches from the terminal, and leaves its shell running.
func (t *Terminal) Close() error { return t.conn.Close() }

// A Batch is some of the command lines that people have typed.
type Batch struct {
	Lines []transcript.Command
	// First is the cursor of the first line, and Next that of the line after the last.
	First, Next wire.Cursor
}

// maxBatches bounds one collection from a guest that never runs out of lines.
const maxBatches = 64

// Typed yields the lines from the cursor on, as Lines gives them, until it has yielded
// an error or an empty batch. It waits for each batch as long as limit.
func (c *Client) Typed(ctx context.Context, from wire.Cursor, limit time.Duration, flush bool) iter.Seq2[Batch, error] {
	return func(yield func(Batch, error) bool) {
		for i := range maxBatches {
			var b Batch
			err := c.Within(ctx, limit, func(ctx context.Context) (err error) {
				b.Lines, b.First, err = c.Lines(ctx, from, flush && i == 0)
				return err
			})
			b.Next = wire.Cursor{Epoch: b.First.Epoch, Line: b.First.Line + int64(len(b.Lines))}
			if !yield(b, err) || err != nil || len(b.Lines) == 0 {
				return
			}
			from = b.Next
		}
	}
}

// Lines returns some of the command lines that people have typed, from the
// cursor on, and the cursor of the first. The agent forgets all earlier ones.
// With flush, a line that is still running yields what it has done so far.
func (c *Client) Lines(ctx context.Context, from wire.Cursor, flush bool) ([]transcript.Command, wire.Cursor, error) {
	reply, err := c.send(ctx, wire.Request{Op: wire.Lines, Cursor: &from, Flush: flush}, Patience)
	if err != nil {
		return nil, from, err
	}
	if reply.Cursor == nil {
		return nil, from, c.blame(fmt.Errorf("%w: lines with no cursor", wire.ErrProtocol))
	}
	now := time.Now().UTC()
	commands := make([]transcript.Command, len(reply.Lines))
	for i, l := range reply.Lines {
		age := max(l.Age, 0)
		command := transcript.Command{
			Role: transcript.Do, Try: max(l.Part, 1), Text: l.Text, Dir: l.Dir, Output: output(l.Output), Exit: l.Exit,
			Ended: transcript.Exited, Start: now.Add(-age), Finish: now.Add(min(max(l.Took, 0), age) - age),
		}
		if l.Ended == wire.Running {
			command.Ended = transcript.Running
		}
		for _, call := range l.Calls {
			kept := transcript.Call{
				Program: call.Program, Args: call.Args, Output: output(call.Output), Exit: call.Exit,
			}
			kept.Running = call.Running
			for _, f := range call.Files {
				kept.Files = append(kept.Files, transcript.File{Path: f.Path, Content: text(f.Content)})
			}
			command.Calls = append(command.Calls, kept)
		}
		commands[i] = command
	}
	return commands, *reply.Cursor, nil
}

// SetPrompt changes what each terminal's next prompt starts with.
func (c *Client) SetPrompt(ctx context.Context, text string) error {
	_, err := c.send(ctx, wire.Request{Op: wire.Prompt, Text: text}, Patience)
	return err
}

// Say adds to the answer to a question that was typed at a terminal.
func (c *Client) Say(ctx context.Context, terminal int, answer wire.Answer) error {
	return c.do(ctx, wire.Request{Op: wire.Say, Terminal: terminal, Answer: &answer})
}

// CopyStateToShell gives the main shell the directory, variables and functions that a
// terminal had at its last `lab next`.
func (c *Client) CopyStateToShell(ctx context.Context, terminal int) error {
	return c.do(ctx, wire.Request{Op: wire.CopyStateToShell, Terminal: terminal, Shell: string(Main)})
}

// CopyStateToTerminal gives a terminal, at its next prompt, the state of the main shell.
func (c *Client) CopyStateToTerminal(ctx context.Context, terminal int) error {
	return c.do(ctx, wire.Request{Op: wire.CopyStateToTerminal, Terminal: terminal, Shell: string(Main)})
}
