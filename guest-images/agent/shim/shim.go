//go:build linux

// Package shim stands in for a checked program in a person's shell. It runs the
// real one, and tells the agent its arguments, its status and both of its streams.
package shim

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"example.com/lab/guest-images/agent/capture"
	"example.com/lab/guest-images/agent/proc"
	"example.com/lab/guest-images/agent/wire"
)

// Run runs the program that argv names and returns its status.
func Run(argv []string) int {
	name := filepath.Base(argv[0])
	path := find(name)
	if path == "" {
		fmt.Fprintf(os.Stderr, "bash: %s: command not found\n", name)
		return 127
	}
	return RunPath(path, argv[1:])
}

// RunPath runs the program at path and returns its status.
func RunPath(path string, args []string) int {
	name := filepath.Base(path)
	if l, ok := launchers[name]; ok {
		return cannotRun(name, unix.Exec(path, append([]string{name}, l.divert(args)...), os.Environ()))
	}
	argv := append([]string{name}, args...)
	call := &wire.Call{Program: name, Args: args}
	if name == "k" {
		call.Program = "kubectl"
	}
	call.Merged = term.IsTerminal(1) && interactive(call.Program, call.Args)
	agent := announce(call)
	if agent == nil {
		return cannotRun(name, unix.Exec(path, argv, os.Environ()))
	}
	call.Files = namedFiles(call.Args)
	status, err := run(&exec.Cmd{Path: path, Args: argv}, call, agent)
	call.Exit = proc.Status(status)
	if err != nil {
		call.Exit = cannotRun(name, err)
	}
	_ = agent.Send(call) // the person's command has run either way
	agent.CloseAndWait()

	// Bash breaks out of a loop only if the program itself died of Ctrl-C.
	if sig := status.Signal(); sig == unix.SIGINT || sig == unix.SIGTERM || sig == unix.SIGHUP || sig == unix.SIGKILL {
		signal.Reset(sig)
		_ = unix.Kill(os.Getpid(), sig)
		time.Sleep(time.Second)
	}
	return call.Exit
}

func cannotRun(name string, err error) int {
	fmt.Fprintf(os.Stderr, "bash: %s: %v\n", name, err)
	return 126
}

// find returns the first program of that name in PATH that is not a shim.
func find(name string) string {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		path, _ := filepath.Abs(filepath.Join(dir, name))
		if info, err := os.Stat(path); err == nil && !info.IsDir() && info.Mode()&0o111 != 0 && !isSelf(path) {
			return path
		}
	}
	return ""
}

func isSelf(path string) bool {
	self, _ := os.Stat("/proc/self/exe")
	info, err := os.Stat(path)
	return err == nil && os.SameFile(info, self)
}

// announce returns the connection on which to report the call, or nil if it is
// not to be recorded: it is the Tab key's doing, or no person's at all.
func announce(call *wire.Call) *wire.Conn {
	if len(call.Args) > 0 && isCompletion(call.Args[0]) {
		return nil
	}
	agent, reply, err := wire.DialLocal(wire.Request{Op: wire.Record, Call: call})
	if err != nil {
		return nil
	}
	if reply.Ended != wire.Started {
		agent.Close()
		return nil
	}
	return agent
}

// isCompletion reports whether a sub-command is run for the Tab key.
func isCompletion(command string) bool {
	return strings.HasPrefix(command, "__complete") || command == "completion" && forPrompt()
}

// forPrompt reports whether the shell runs this for itself, rather than as a job.
func forPrompt() bool {
	session, err := unix.Getsid(0)
	return err == nil && session == unix.Getpgrp()
}

// interactive reports whether a call takes over the terminal. It then gets the
// real one, and its output is taken from there.
func interactive(program string, args []string) bool {
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	has := func(words ...string) bool {
		return slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(words, arg) })
	}
	switch program {
	case "man", "top", "ssh", "nsenter", "chroot", "unshare":
		return true
	}
	wantsTTY := has("-t", "-it", "-ti", "-itq", "-qit", "--tty", "--tty=true")
	return has("edit", "edit-last-applied") || has("exec", "run", "attach", "debug") && wantsTTY
}

// run runs cmd between this process's standard files, and fills in call's output.
func run(cmd *exec.Cmd, call *wire.Call, agent *wire.Conn) (syscall.WaitStatus, error) {
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: unix.SIGKILL}
	// With no relays, the agent has the output from the terminal.
	var relays []*relay
	printed := capture.NewOutput(keepStream, call.Merged)
	if !call.Merged {
		stdout, err := newRelay(os.Stdout, &printed.Stdout)
		if err != nil {
			return 0, err
		}
		stderr, err := newRelay(os.Stderr, &printed.Stderr)
		if err != nil {
			return 0, err
		}
		relays = []*relay{stdout, stderr}
		cmd.Stdout, cmd.Stderr = stdout.in, stderr.in
	}
	input := &capture.Ends{Keep: maxFile / 2}
	if err := watchInput(cmd, call.Args, input); err != nil {
		return 0, err
	}

	signals := make(chan os.Signal, 8)
	for _, sig := range []os.Signal{
		unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGHUP, unix.SIGUSR1, unix.SIGUSR2, unix.SIGPIPE, unix.SIGWINCH,
	} {
		if !signal.Ignored(sig) {
			signal.Notify(signals, sig)
		}
	}
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	go func() {
		for sig := range signals {
			forward(sig, cmd.Process, relays)
		}
	}()
	stopReporting := reportProgress(agent, *call, printed)
	defer stopReporting()
	err := cmd.Wait()
	if cmd.ProcessState == nil {
		return 0, err
	}
	for _, r := range relays {
		r.finish()
	}
	call.Output = printed.Snapshot()
	if content, cut := input.Bytes(); !cut && len(content) > 0 && isText(content) {
		call.Files = append(call.Files, wire.File{Path: stdinPath, Content: content})
	}
	return cmd.ProcessState.Sys().(syscall.WaitStatus), nil
}

// reportProgress tells the agent, whenever it asks, what the call has printed so far.
func reportProgress(agent *wire.Conn, call wire.Call, printed *capture.Output) (stop func()) {
	call.Running = true
	var reporter sync.WaitGroup
	reporter.Go(func() {
		for {
			if _, _, err := agent.ReadFrame(); err != nil {
				return
			}
			call.Output = printed.Snapshot()
			_ = agent.Send(call) // the next read finds any fault
		}
	})
	return func() {
		_ = agent.SetReadDeadline(time.Now()) // if it is closed, the read has failed already
		reporter.Wait()
		_ = agent.SetReadDeadline(time.Time{})
	}
}

// forward passes on a signal that the program will not have had from the terminal.
func forward(sig os.Signal, program *os.Process, relays []*relay) {
	switch sig {
	case unix.SIGPIPE:
		return
	case unix.SIGWINCH:
		for _, r := range relays {
			r.resize()
		}
	case unix.SIGINT, unix.SIGQUIT:
		if inForeground() {
			return
		}
	}
	_ = program.Signal(sig) // it may have exited
}

func inForeground() bool {
	tty, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer tty.Close()
	group, err := unix.IoctlGetInt(int(tty.Fd()), unix.TIOCGPGRP)
	return err == nil && group == unix.Getpgrp()
}
