//go:build linux

package script

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"example.com/lab/guest-images/agent/capture"
	"example.com/lab/guest-images/agent/proc"
	"example.com/lab/guest-images/agent/wire"
)

const (
	// lateOutput is how long a command's pipes are read after it has ended, if
	// a child of it still holds them.
	lateOutput = 100 * time.Millisecond
	// A shell is told abortTries times to drop a command, and has abortGrace each time. Then it is replaced.
	abortTries = 2
	abortGrace = 3 * time.Second
	// saveEvery is how often at most the state is saved in a burst of quick
	// commands. Saving costs more than all else that bash does for one.
	saveEvery = 250 * time.Millisecond
	// timedOutStatus is the one that timeout(1) gives.
	timedOutStatus = 124
)

// A shell is a named line of bash processes, each carrying on from the state
// of the last. The bash is interactive, with a pipe for its keyboard: only
// that kind outlives an unset variable and can drop a half-run command.
type shell struct {
	*Shells
	state string // the file that __lab_save writes

	inUse sync.Mutex         // held while a request uses the shell
	abort context.CancelFunc // of the newest such request; guarded by Shells.mu

	bash     *proc.Process
	input    *os.File
	statuses chan status
	number   int

	saved   time.Time
	unsaved bool // a command has run since
	// exposed is set once any text might have bash end without its EXIT trap,
	// now or in a function later. The state is then saved after every command.
	exposed bool
}

var exposing = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`exec|kill|trap|source|eval|ulimit|(^|[\s;&|({])\.\s`)
})

type status struct{ number, exit int }

// ensure starts a bash if there is none.
func (s *shell) ensure() error {
	if s.bash != nil && !s.bash.Ended() {
		return nil
	}
	s.close()
	from, env, err := s.inherit(s.state, s.state+".start")
	if err != nil {
		return err
	}
	stdin, input, err := os.Pipe()
	if err != nil {
		return err
	}
	defer stdin.Close()
	s.input = input
	replies, stdout, err := os.Pipe()
	if err != nil {
		return err
	}
	defer stdout.Close()
	s.statuses = make(chan status, 4)
	go readStatuses(replies, s.statuses)
	s.bash, err = s.reaper.Bash([]string{"--norc", "--noprofile", "--noediting", "-i", "-s", s.Driver()},
		proc.With(env, "TERM=dumb", "HISTFILE="), stdin, stdout, s.null)
	if err != nil {
		return err
	}
	s.typef(`source "$1"; __lab_serve %s; source %s`, wire.Quote(s.state), wire.Quote(from))
	return nil
}

func readStatuses(replies *os.File, statuses chan<- status) {
	defer replies.Close()
	lines := bufio.NewReader(replies)
	for {
		line, err := lines.ReadSlice('\n')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return
		}
		// A DEBUG trap or a PROMPT_COMMAND may print here too.
		var s status
		if _, err := fmt.Sscanf(string(line), "%d %d\n", &s.number, &s.exit); err == nil {
			select {
			case statuses <- s:
			default:
			}
		}
	}
}

// typef sends a line to bash. If bash has died, whoever waits for it finds out.
func (s *shell) typef(format string, args ...any) {
	_ = s.input.SetWriteDeadline(time.Now().Add(time.Minute))
	fmt.Fprintf(s.input, format+"\n", args...)
}

// await returns the status of the newest command, or of bash if that ends first.
func (s *shell) await(ctx context.Context) (exit int, ok bool) {
	for {
		select {
		case got := <-s.statuses:
			if got.number == s.number {
				return got.exit, true
			}
		case <-s.bash.Done:
			return s.bash.Status, true
		case <-ctx.Done():
			return 0, false
		}
	}
}

// run runs text until it ends or ctx does.
func (s *shell) run(ctx context.Context, text string, home bool) (wire.Reply, error) {
	if err := s.ensure(); err != nil {
		return wire.Reply{}, err
	}
	s.exposed = s.exposed || exposing().MatchString(text)
	if s.exposed {
		s.save()
	}
	s.unsaved = !s.exposed && time.Since(s.saved) < saveEvery
	if !s.unsaved {
		s.saved = time.Now()
	}
	output := capture.NewOutput(keepBytes, false)
	stdout, err := s.openFIFO(&output.Stdout)
	if err != nil {
		return wire.Reply{}, err
	}
	defer stdout.close()
	stderr, err := s.openFIFO(&output.Stderr)
	if err != nil {
		return wire.Reply{}, err
	}
	defer stderr.close()

	prelude := ""
	if home {
		prelude = `\builtin cd -- ` + wire.Quote(s.reaper.Home) + "; "
	}
	s.number++
	began := proc.Now()
	s.typef(`%s__lab_text=%s __lab_running=1; __lab_return "$__lab_status"; `+
		`\builtin source "$__lab_eval" </dev/null >%s 2>%s`+"\n"+`__lab_done $? %d %t`,
		prelude, wire.Quote(strings.ReplaceAll(text, "\x00", "")),
		wire.Quote(stdout.path), wire.Quote(stderr.path), s.number, !s.unsaved)
	exit, ok := s.await(ctx)
	stdout.close()
	stderr.close()
	if ok {
		capture.Finish(lateOutput, stdout.Stream, stderr.Stream)
		return wire.Reply{Output: output.Snapshot(), Exit: exit, Ended: wire.Exited}, nil
	}
	// The output ends here, or it would gain bash's own "Terminated".
	capture.Finish(0, stdout.Stream, stderr.Stream)
	s.interrupt(began)
	return wire.Reply{Output: output.Snapshot(), Exit: timedOutStatus, Ended: wire.TimedOut}, nil
}

// interrupt ends the running command. A bash that will not drop it is killed,
// and the next one starts from the state before the command.
func (s *shell) interrupt(began proc.Moment) {
	// A command that had not quite started misses the first try.
	for range abortTries {
		s.bash.Signal(unix.SIGVTALRM)
		s.reaper.EndCommand(s.bash, began)
		if s.setStatusAndSave(strconv.Itoa(timedOutStatus)) {
			return
		}
	}
	s.bash.Signal(unix.SIGKILL)
	<-s.bash.Done
	s.reaper.EndCommand(s.bash, began)
}

// setStatusAndSave has bash set $? and save its state, and reports whether it did so in time.
func (s *shell) setStatusAndSave(status string) bool {
	s.number++
	s.typef("__lab_done %s %d true", status, s.number)
	ctx, cancel := context.WithTimeout(context.Background(), abortGrace)
	defer cancel()
	_, ok := s.await(ctx)
	s.unsaved = !ok
	return ok
}

// save brings the state's file up to date, and returns its path.
func (s *shell) save() string {
	if s.unsaved && s.bash != nil {
		s.setStatusAndSave(`"$__lab_status"`)
	}
	return s.state
}

// runOnTerminal runs a request in a bash of its own, as only a new session can
// have a terminal, and then brings that one's state back.
func (s *shell) runOnTerminal(ctx context.Context, req wire.Request) (wire.Reply, error) {
	after := s.state + ".terminal"
	if err := s.reaper.WriteFile(after, nil); err != nil {
		return wire.Reply{}, err
	}
	j, err := s.startJob(s.save(), req, after)
	if err != nil {
		return wire.Reply{}, err
	}
	defer j.removeFiles()
	select {
	case <-j.bash.Done:
	case <-ctx.Done():
		capture.Finish(0, j.streams...)
		s.reaper.EndCommand(j.bash, j.began)
		s.reaper.EndSession(j.bash)
		return wire.Reply{Output: j.output.Snapshot(), Exit: timedOutStatus, Ended: wire.TimedOut}, nil
	}
	capture.Finish(lateOutput, j.streams...)
	_, err = s.mergeState(ctx, after, j.bash.Status)
	return wire.Reply{Output: j.output.Snapshot(), Exit: j.bash.Status, Ended: wire.Exited}, err
}

// mergeState adds the state saved in a file to the shell's own, and sets $?.
func (s *shell) mergeState(ctx context.Context, saved string, exit int) (wire.Reply, error) {
	from, _, err := s.inherit(saved, s.state+".adopted")
	if err != nil {
		return wire.Reply{}, err
	}
	return s.run(ctx, fmt.Sprintf(`\builtin source %s; __lab_return %d`, wire.Quote(from), exit), false)
}

// close lets go of the shell's bash, which exits when it next reads.
func (s *shell) close() {
	if s.input != nil {
		s.input.Close()
	}
	s.bash, s.input = nil, nil
}
