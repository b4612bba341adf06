//go:build linux

package main

import (
	"bytes"
	"context"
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

func openConsole(cmd *exec.Cmd) *console {
	cmd.SysProcAttr = nil // it leads a session of its own instead
	cmd.Env = append(cmd.Environ(), "TERM=xterm-256color")
	master := must(pty.StartWithSize(cmd, &pty.Winsize{Rows: 40, Cols: 200}))
	c := &console{master, cmd}
	c.press("", "zain@solo")
	return c
}

// press returns how long after the keys the terminal shows want.
func (c *console) press(keys, want string) time.Duration {
	start := time.Now()
	must(io.WriteString(c, keys))
	buf := make([]byte, 64<<10)
	kept := 0
	for {
		n, err := c.Read(buf[kept:])
		shown := buf[:kept+n]
		if bytes.Contains(shown, []byte(want)) {
			return time.Since(start)
		} else if err != nil {
			check(fmt.Errorf("%s ended before showing %q%s", c.cmd.Path, want, program.Tail(string(shown))))
		}
		kept = copy(buf, shown[max(0, len(shown)-len(want)):])
	}
}

// run returns how long a command line takes, up to the next prompt.
func (c *console) run(line string) time.Duration { return c.press(line+"\r", "\x1b[?2004h") }

func (c *console) close() {
	c.Close()
	_ = c.cmd.Wait() // it ends of the hang-up
}

func benchRecording(ctx context.Context, b *bench) {
	b.compareShells(ctx)
	must(b.time(ctx, "teardown", "--force"))
}

// compareShells sets a learner's recorded shell beside a plain SSH login to the same guest.
func (b *bench) compareShells(ctx context.Context) {
	path := b.write("recording.yaml", generatedLab(1))
	recorded := openConsole(b.command(ctx, "start", path))
	defer recorded.close()
	ssh := b.sharedSSH(ctx)
	plain := openConsole(program.Command(ctx, "ssh", append([]string{"-t", "-o", "ControlPath=none"}, ssh...)...))
	defer plain.close()
	plain.run("head -c 75000000 /dev/urandom | base64 | head -c 100000000 >/tmp/large")

	for _, m := range []struct {
		what, target string
		times        int
		measure      func(*console) time.Duration
	}{
		{"the echo of a key", "within 1.5x", 101, func(c *console) time.Duration {
			took := c.press("#", "#")
			time.Sleep(20 * time.Millisecond)
			return took
		}},
		{"`cat` of 100 MB", "within 1.5x", 1, func(c *console) time.Duration {
			return c.run("cat /tmp/large")
		}},
		{"a line that runs `true`", "", 21, func(c *console) time.Duration { return c.run("true") }},
		{"a line that runs `kubectl get nodes`", "", 11, func(c *console) time.Duration {
			return c.run("kubectl get nodes")
		}},
	} {
		var times [2][]time.Duration
		for range m.times { // in turn, so that both meet the same noise
			for i, c := range []*console{recorded, plain} {
				times[i] = append(times[i], m.measure(c))
			}
		}
		recorded.run("")
		plain.run("")
		with, without := middle(times[0]), middle(times[1])
		b.row("recorded shell, "+m.what, fmt.Sprintf("%s, %.2fx", brief(with), ratio(with, without)),
			"plain `ssh`: "+brief(without), m.target, ratio(with, without) <= 1.5)
	}
}
