package shell

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"example.com/lab/guest-images/agent/wire"
	"example.com/lab/internal/transcript"
	"example.com/lab/internal/wait"
)

// A Name picks one of the guest's long-lived shells.
type Name string

// The shells of a lab.
const (
	Main   Name = "main"   // setup, the solution and teardown
	Verify Name = "verify" // lab's own probes; each starts in the home directory
	Setup  Name = "setup"  // the steps' setups, each action of which does so too
)

// maxText bounds a command or a file, so that it fits a frame however it is escaped.
const maxText = wire.MaxFrame / 8

// agentTimeout is when the agent itself ends a command, as it must if the host has gone.
const agentTimeout = 24 * time.Hour

// Keys are typed at a terminal once Wait has appeared on it.
type Keys = wire.Keys

// A Command is bash text and how to run it.
type Command struct {
	Shell   Name
	Text    string
	Timeout time.Duration // not used for a job
	TTY     bool
	Send    []Keys
}

// A Result is how a command went. A command that fails is not an error.
type Result struct {
	transcript.Output
	Exit  int
	Ended transcript.Ending
}

func (cmd Command) request(op wire.Op) wire.Request {
	return wire.Request{
		Op: op, Shell: string(cmd.Shell), Home: cmd.Shell == Verify || cmd.Shell == Setup,
		Text: cmd.Text, TTY: cmd.TTY, Send: cmd.Send,
	}
}

// Run runs cmd and waits for it. If ctx ends first, the command runs on until the shell's next use.
func (c *Client) Run(ctx context.Context, cmd Command) (Result, error) {
	// The time that a connection takes is not the command's.
	if err := c.Within(ctx, Patience, c.preconnect); err != nil {
		return Result{Ended: transcript.Lost}, err
	}
	// The agent's clock runs on while the host starves the guest, so the time is kept here.
	req := cmd.request(wire.Run)
	req.Timeout = max(cmd.Timeout, agentTimeout)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	running, ended := context.WithCancel(ctx)
	var timer sync.WaitGroup
	timer.Go(func() { c.timeOut(ctx, running, cmd) })
	result, err := c.result(ctx, req, cmd.Timeout, wire.Exited, wire.TimedOut)
	ended()
	if err != nil {
		cancel()
	}
	timer.Wait() // or a request of its own could end the shell's next command
	return result, err
}

// preconnect has a connection ready for the next request.
func (c *Client) preconnect(ctx context.Context) error {
	conn, err := c.idleOrNew(ctx)
	if err == nil {
		c.putIdle(conn)
	}
	return err
}

// timeOut ends cmd if it is still running when its time is up. The agent ends a
// shell's command when it is given another, and this one changes nothing, not even $?.
func (c *Client) timeOut(ctx, running context.Context, cmd Command) {
	limit, cancel := c.withTimeout(running, cmd.Timeout)
	defer cancel()
	<-limit.Done()
	nothing := wire.Request{Op: wire.Run, Shell: string(cmd.Shell), Text: `__lab_return "$?"`, Timeout: agentTimeout}
	// More than once only if this overtakes cmd on the way.
	for running.Err() == nil && c.do(ctx, nothing) == nil {
		_ = wait.Sleep(running, 100*time.Millisecond) // the loop's condition sees why it ended
	}
}

// WriteFile returns the bash text that saves a file, with any folders that it
// needs, relative to the shell's directory. It has no character that a terminal would act on.
func WriteFile(path, content string) string {
	escapes := []string{`\`, `\\`}
	for c := range rune(128) {
		if unicode.IsControl(c) && c != '\n' && c != '\t' {
			escapes = append(escapes, string(c), fmt.Sprintf(`\0%03o`, c))
		}
	}
	escaped := strings.NewReplacer(escapes...).Replace(content)
	return "__lab_write " + wire.Quote(path) + " " + wire.Quote(escaped)
}

// Start runs cmd as a named job with a copy of its shell's state, and returns at once.
func (c *Client) Start(ctx context.Context, job string, cmd Command) (Result, error) {
	req := cmd.request(wire.Start)
	req.Job = job
	return c.result(ctx, req, 0, wire.Started)
}

// Look returns all that a job has printed so far.
func (c *Client) Look(ctx context.Context, job string) (Result, error) {
	return c.result(ctx, wire.Request{Op: wire.Look, Job: job}, 0, wire.Running, wire.Exited)
}

// Stop ends a job and what it started, and returns all that it printed.
func (c *Client) Stop(ctx context.Context, job string) (Result, error) {
	return c.result(ctx, wire.Request{Op: wire.Stop, Job: job}, 0, wire.Stopped, wire.Exited)
}

// ObserveText is the command in the guest that prints what Observe returns.
const ObserveText = "lab cluster-errors"

// Observe returns the cluster's errors, one transcript.Observation a line.
func (c *Client) Observe(ctx context.Context) (Result, error) {
	return c.result(ctx, wire.Request{Op: wire.Observe}, 0, wire.Exited)
}

// ObserveActivity is Observe with a transcript.Activity as the last line, if the guest's agent can give one.
func (c *Client) ObserveActivity(ctx context.Context) (Result, error) {
	return c.result(ctx, wire.Request{Op: wire.Observe, Activity: true}, 0, wire.Exited)
}

// Reset ends every shell and job in the guest, and all that they started.
func (c *Client) Reset(ctx context.Context) error {
	return c.do(ctx, wire.Request{Op: wire.Reset})
}

// result carries out req, whose reply must have one of the given endings. With
// an error, the result's ending is Lost.
func (c *Client) result(
	ctx context.Context, req wire.Request, lasts time.Duration, endings ...wire.Ending,
) (Result, error) {
	lost := Result{Ended: transcript.Lost}
	if len(req.Text) > maxText {
		return lost, fmt.Errorf("a command or file of %d bytes is over the limit of %d", len(req.Text), maxText)
	}
	reply, err := c.call(ctx, req, lasts)
	if err != nil {
		return lost, err
	}
	if !slices.Contains(endings, reply.Ended) {
		return lost, c.blame(fmt.Errorf("%w: %s ended as %.40q", wire.ErrProtocol, req.Op, reply.Ended))
	}
	return Result{output(reply.Output), reply.Exit, transcript.Ending(reply.Ended)}, nil
}

func output(o wire.Output) transcript.Output {
	return transcript.Output{Stdout: text(o.Stdout), Stderr: text(o.Stderr), Merged: o.Merged, Truncated: o.Truncated}
}

// text is what b will read as once it has been through a transcript.
func text(b []byte) string { return strings.ToValidUTF8(string(b), "\uFFFD") }
