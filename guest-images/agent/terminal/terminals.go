//go:build linux

// Package terminal runs a person's shells and records each command line.
//
// A shell marks on its own terminal where a line begins and ends. Shims report
// each call of a checked program, and `lab` puts its questions to the host, over
// the agent's socket. Keystrokes go from the host to the terminal and nowhere else.
package terminal

import (
	"bytes"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"example.com/lab/guest-images/agent/proc"
	"example.com/lab/guest-images/agent/script"
	"example.com/lab/guest-images/agent/shim"
	"example.com/lab/guest-images/agent/wire"
)

var (
	//go:embed rc.bash
	rcScript []byte
	//go:embed hooks.bash
	hooksScript []byte
	//go:embed nested.bash
	nestedScript []byte
	//go:embed profile.sh
	profileScript []byte
)

// systemShims comes first in sudo's PATH, and is not in a scripted shell's.
const systemShims = "/usr/local/sbin"

// Terminals is all of the recorded terminals. It is safe for concurrent use.
type Terminals struct {
	reaper *proc.Reaper
	shells *script.Shells
	dir    string
	system bool
	spool  spool

	mu        sync.Mutex
	terminals map[int]*terminal
}

// New returns Terminals that keep their files in dir. With system set, the
// machine is the agent's own, and shims go where sudo and login shells find them.
func New(reaper *proc.Reaper, shells *script.Shells, dir, epoch string, system bool) *Terminals {
	return &Terminals{
		reaper: reaper, shells: shells, dir: dir, system: system,
		spool: spool{epoch: epoch}, terminals: map[int]*terminal{},
	}
}

func (ts *Terminals) all() []*terminal {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	return slices.Collect(maps.Values(ts.terminals))
}

func (ts *Terminals) files(number int) string {
	return filepath.Join(ts.dir, "terminal"+strconv.Itoa(number))
}

// Attach serves req's terminal to a host, first starting it if need be.
func (ts *Terminals) Attach(host *wire.Conn, req wire.Request) error {
	if req.Attachment == nil {
		return errors.New("no attachment")
	}
	ts.mu.Lock()
	t := ts.terminals[req.Terminal]
	var err error
	if t == nil || t.bash.Ended() {
		t, err = ts.start(req.Terminal, *req.Attachment)
		if err == nil {
			ts.terminals[req.Terminal] = t
			req.Attachment.Offset = 0
		}
	}
	ts.mu.Unlock()
	if err != nil {
		return err
	}
	if host.Send(wire.Reply{}) == nil {
		t.attach(host, *req.Attachment)
	}
	return nil
}

func (ts *Terminals) start(number int, a wire.Attachment) (*terminal, error) {
	shims, err := ts.installShims(a.Programs)
	if err != nil {
		return nil, err
	}
	t := &terminal{number: number, files: ts.files(number), spool: &ts.spool}
	t.recorder = newRecorder(t.files, ts.spool.add)
	// Random, so that showing a file or a nested shell cannot forge a mark.
	t.splitter = splitter{prefix: []byte("\x1b]7717;" + rand.Text()[:8] + ";"), text: t.show, mark: t.recorder.mark}

	for name, value := range map[string]string{
		"driver": ts.shells.Driver(), "files": t.files, "mark": string(t.splitter.prefix),
		"agent": strconv.Itoa(os.Getpid()), "prompt": ts.promptFile(), "shims": shims,
	} {
		t.hooks = fmt.Appendf(t.hooks, "__lab_%s=%s\n", name, wire.Quote(value))
	}
	t.hooks = append(t.hooks, hooksScript...)
	rcFile := filepath.Join(t.files, "rc")
	if err := ts.CopyStateToTerminal(number, a.Shell); err != nil {
		return nil, err
	}
	if err := ts.reaper.WriteFile(rcFile, slices.Concat(rcScript, t.hooks)); err != nil {
		return nil, err
	}
	master, slave, err := ts.reaper.Terminal(a.Rows, a.Columns)
	if err != nil {
		return nil, err
	}
	defer slave.Close()
	t.master = master
	// The last keeps nested.bash from taking this shell for a nested one.
	env := proc.With(ts.reaper.Env(), "TERM="+terminalType(a.Type), "LAB_TERMINAL="+strconv.Itoa(number), "__lab_mark=")
	t.bash, err = ts.reaper.Bash([]string{"--rcfile", rcFile, "-i"}, env, slave, slave, slave)
	if err != nil {
		master.Close()
		return nil, err
	}
	go t.pump()
	return t, nil
}

// terminalType stands in for a type that the guest has no description of, which
// would leave vi and less all but unusable.
func terminalType(name string) string {
	for _, dir := range []string{"/usr/share/terminfo", "/lib/terminfo"} {
		if info, err := os.Stat(filepath.Join(dir, name[:min(1, len(name))], name)); err == nil && !info.IsDir() {
			return name
		}
	}
	return "xterm-256color"
}

// installShims links lab's name and each program's to this executable, and returns their folder.
func (ts *Terminals) installShims(programs []string) (string, error) {
	dir := filepath.Join(ts.dir, "shims")
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if ts.system {
		dir = systemShims
		if err := hookSystem(); err != nil {
			return "", err
		}
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	if _, err := exec.LookPath("k"); err == nil && slices.Contains(programs, "kubectl") {
		programs = append(programs, "k")
	}
	for _, name := range slices.Concat(programs, launchers(), []string{"lab"}) {
		if name == "" || strings.Contains(name, "/") {
			continue
		}
		if err := os.Symlink(self, filepath.Join(dir, name)); err != nil && !errors.Is(err, os.ErrExist) {
			return "", err
		}
	}
	return dir, nil
}

// launchers names those of the shim's launchers that are installed.
func launchers() []string {
	return slices.DeleteFunc(shim.Launchers(), func(name string) bool {
		_, err := exec.LookPath(name)
		return err != nil
	})
}

// hookSystem has every user's login shell find the shims, and every bash ask for the hooks.
func hookSystem() error {
	if err := os.WriteFile("/etc/profile.d/zz-lab-shims.sh", profileScript, 0o644); err != nil {
		return err
	}
	const bashrc = "/etc/bash.bashrc"
	text, _ := os.ReadFile(bashrc) // there need not be one
	if bytes.Contains(text, nestedScript) {
		return nil
	}
	return os.WriteFile(bashrc, slices.Concat(text, []byte("\n"), nestedScript), 0o644)
}

func (ts *Terminals) promptFile() string { return filepath.Join(ts.dir, "prompt") }

// SetPrompt changes what each terminal's next prompt starts with.
func (ts *Terminals) SetPrompt(text string) error {
	return ts.reaper.ReplaceFile(ts.promptFile(), []byte(text+"\n"))
}

// CopyStateToShell adds to a scripted shell the state that a terminal had at its last `lab next`.
func (ts *Terminals) CopyStateToShell(number int, shell string) (wire.Reply, error) {
	return ts.shells.MergeState(shell, filepath.Join(ts.files(number), "lent"))
}

// CopyStateToTerminal has a terminal take on a scripted shell's state at its next prompt.
func (ts *Terminals) CopyStateToTerminal(number int, shell string) error {
	dir := ts.files(number)
	state, err := ts.shells.State(shell)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := ts.reaper.Own(dir); err != nil {
		return err
	}
	return ts.reaper.ReplaceFile(filepath.Join(dir, "given"), state)
}

// Lines returns the command lines from req's cursor on.
func (ts *Terminals) Lines(req wire.Request) (wire.Reply, error) {
	if req.Cursor == nil {
		return wire.Reply{}, errors.New("no cursor")
	}
	if req.Flush {
		// A terminal whose host has stopped reading must not hold up the others.
		done := make(chan struct{})
		go func() {
			var all sync.WaitGroup
			for _, t := range ts.all() {
				all.Go(t.flush)
			}
			all.Wait()
			close(done)
		}()
		select {
		case <-done:
		case <-time.After(5 * time.Second):
		}
	}
	return ts.spool.from(*req.Cursor), nil
}
