//go:build linux

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/creack/pty"

	"example.com/lab/internal/program"
)

// A console is a shell in the guest, reached through a real terminal.
type console struct {
	*os.File
	cmd *exec.Cmd
}

func openConsole(cmd *exec.Cmd) (*console, error) {
	cmd.SysProcAttr = nil // it leads a session of its own instead
	cmd.Env = append(cmd.Environ(), "TERM=xterm-256color")
	master, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 40, Cols: 200})
	if err != nil {
		return nil, err
	}
	c := &console{master, cmd}
	_, err = c.press("", "zain@solo")
	return c, err
}

// press returns how long after the keys the terminal shows want.
func (c *console) press(keys, want string) (time.Duration, error) {
	start := time.Now()
	if _, err := io.WriteString(c, keys); err != nil {
		return 0, err
	}
	buf := make([]byte, 64<<10)
	kept := 0
	for {
		n, err := c.Read(buf[kept:])
		shown := buf[:kept+n]
		if bytes.Contains(shown, []byte(want)) {
			return time.Since(start), nil
		} else if err != nil {
			return 0, fmt.Errorf("%s ended before showing %q%s", c.cmd.Path, want, program.Tail(string(shown)))
		}
		kept = copy(buf, shown[max(0, len(shown)-len(want)):])
	}
}

// run returns how long a command line takes, up to the next prompt.
func (c *console) run(line string) (time.Duration, error) { return c.press(line+"\r", "\x1b[?2004h") }

func (c *console) close() {
	c.Close()
	_ = c.cmd.Wait() // it ends of the hang-up
}

// benchRecording sets a learner's recorded shell beside a plain SSH login to the same guest.
func benchRecording(ctx context.Context, b *bench) (err error) {
	path, err := b.write("recording.yaml", generatedLab(1))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, program.Run(b.command(ctx, "teardown", "--force"))) }()
	recorded, err := openConsole(b.command(ctx, "start", path))
	if err != nil {
		return err
	}
	defer recorded.close()
	ssh, err := b.sharedSSH(ctx)
	if err != nil {
		return err
	}
	plain, err := openConsole(program.Command(ctx, "ssh", append([]string{"-t", "-o", "ControlPath=none"}, ssh...)...))
	if err != nil {
		return err
	}
	defer plain.close()
	if _, err := plain.run("head -c 75000000 /dev/urandom | base64 | head -c 100000000 >/tmp/large"); err != nil {
		return err
	}

	for _, m := range []struct {
		what, target string
		times        int
		measure      func(*console) (time.Duration, error)
	}{
		{"the echo of a key", "within 1.5x", 101, func(c *console) (time.Duration, error) {
			took, err := c.press("#", "#")
			time.Sleep(20 * time.Millisecond)
			return took, err
		}},
		{"`cat` of 100 MB", "within 1.5x", 1, func(c *console) (time.Duration, error) {
			return c.run("cat /tmp/large")
		}},
		{"a line that runs `true`", "", 21, func(c *console) (time.Duration, error) { return c.run("true") }},
		{"a line that runs `kubectl get nodes`", "", 11, func(c *console) (time.Duration, error) {
			return c.run("kubectl get nodes")
		}},
	} {
		var times [2][]time.Duration
		for range m.times { // in turn, so that both meet the same noise
			for i, c := range []*console{recorded, plain} {
				took, err := m.measure(c)
				if err != nil {
					return err
				}
				times[i] = append(times[i], took)
			}
		}
		for _, c := range []*console{recorded, plain} {
			if _, err := c.run(""); err != nil {
				return err
			}
		}
		with, without := middle(times[0]), middle(times[1])
		b.row("recorded shell, "+m.what, fmt.Sprintf("%s, %.2fx", brief(with), ratio(with, without)),
			"plain `ssh`: "+brief(without), m.target, ratio(with, without) <= 1.5)
	}
	return nil
}
