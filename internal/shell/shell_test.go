//go:build linux

package shell_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/lab/internal/shell"
	"example.com/lab/internal/shell/shelltest"
	"example.com/lab/internal/transcript"
)

func TestMain(m *testing.M) { os.Exit(shelltest.Main(m)) }

type guest struct {
	*shelltest.Agent
	*shell.Client
	t *testing.T
}

func start(t *testing.T) guest {
	t.Parallel()
	agent := shelltest.Start(t)
	return guest{agent, shell.New(agent.Dial), t}
}

func (g guest) must(r shell.Result, err error) shell.Result {
	g.t.Helper()
	if err != nil {
		g.t.Fatal(err)
	}
	return r
}

func (g guest) run(text string) shell.Result {
	g.t.Helper()
	return g.must(g.Run(g.t.Context(), shell.Command{Shell: shell.Main, Text: text, Timeout: time.Minute}))
}

// prints fails the test unless text succeeds with exactly this output.
func (g guest) prints(text, want string) {
	g.t.Helper()
	if r := g.run(text); r.Stdout != want || r.Stderr != "" || r.Exit != 0 || r.Ended != transcript.Exited {
		g.t.Errorf("%s\ngave %+v\nwant stdout %q", text, r, want)
	}
}

// timeOut runs text, which must print "in" and then hang, until its time-out
// strikes after that point.
func (g guest) timeOut(cmd shell.Command) shell.Result {
	g.t.Helper()
	cmd.Shell = shell.Main
	for cmd.Timeout = 300 * time.Millisecond; ; cmd.Timeout *= 3 {
		if r := g.must(g.Run(g.t.Context(), cmd)); r.Stdout != "" || r.Ended != transcript.TimedOut {
			return r
		}
	}
}

func alive(pid string) bool {
	stat, err := os.ReadFile("/proc/" + strings.TrimSpace(pid) + "/stat")
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

const (
	makeState = `mkdir -p 'a dir'; cd 'a dir'; plain=$'two\nlines'; export shared=1; declare -A map=([k]=v); unset LANG
		greet() { echo "hello $1"; }; alias hi='greet alias'; umask 027`
	showState = `echo "${PWD##*/} $plain $(printenv shared) ${map[k]} ${LANG-unset} $(umask)"; hi`
	wantState = "a dir two\nlines 1 v unset 0027\nhello alias\n"
)

func TestShellSurvives(t *testing.T) {
	for _, c := range []struct {
		text, stdout, stderr string
		exit                 int
	}{
		{text: "echo out; echo err >&2; (exit 3)", stdout: "out\n", stderr: "err\n", exit: 3},
		{text: "echo err >/dev/stderr; printf out >/dev/stdout", stdout: "out", stderr: "err\n"},
		{text: "cat; read -r line", exit: 1},
		{text: "cat <<EOF\n\t$shared!x\nEOF", stdout: "\t1!x\n"},
		{text: "cat <<EOF\nopen", stdout: "open\n", stderr: "here-document"},
		{text: "if then", stderr: "syntax error", exit: 2},
		{text: "echo 'open", stderr: "unexpected EOF", exit: 2},
		{text: "echo $(open", stderr: "unexpected EOF", exit: 2},
		{text: `echo "$(a "`, stderr: "unexpected EOF", exit: 2},
		{text: "echo ${a $((1+ <(b", stderr: "unexpected EOF", exit: 2},
		{text: "[[ a ", stderr: "unexpected", exit: 2},
		{text: "case a in a", stderr: "syntax error", exit: 2},
		{text: "no-such-program", stderr: "bash: no-such-program: command not found\n", exit: 127},
		{text: "echo a; exit 7; echo b", stdout: "a\n", exit: 7},
		{text: "exit"},
		{text: "trap 'echo bye' EXIT; exit 4", stdout: "bye\n", exit: 4},
		{text: "set -e; false; echo no", exit: 1},
		{text: "set -euo pipefail"},
		{text: "set -u; echo $nope; echo no", stderr: "nope: unbound variable", exit: 1},
		{text: "set -eu\necho $nope\necho no", stderr: "nope: unbound variable", exit: 1},
		{text: "set -u\necho $nope\necho next line", stdout: "next line\n", stderr: "nope: unbound variable"},
		{text: "set -a; set -o posix; set -f"},
		{text: "sleep 600 & sleep 0.1; kill %1; sleep 0.1; /bin/true"},
		{text: "true & sleep 0.1; wait $!"},
		{text: "printf() { :; }; builtin() { command builtin \"$@\"; }; source() { :; }; PATH=$PATH"},
		{text: "set -x; true", stderr: "+ true\n"},
		{text: "exec >file 2>&1; echo hidden"},
		{text: "exec >&- 2>&- <&-"},
		{text: "exec echo replaced", stdout: "replaced\n"},
		{text: "kill -9 $$", exit: 137},
		{text: "return 5", exit: 5},
		{text: "IFS=1; set -C; PROMPT_COMMAND='echo noise'; alias source=false; unset IFS"},
		{text: "(sleep 600; echo late) & echo now", stdout: "now\n"},
		{text: `printf 'a\377b\0c'`, stdout: "a\uFFFDb\x00c"},
		{text: "yes | head -1", stdout: "y\n"},
	} {
		t.Run(c.text, func(t *testing.T) {
			g := start(t)
			g.prints("true", "") // the next command is then too soon to be saved as a matter of course
			g.prints(makeState, "")
			r := g.run(c.text)
			if r.Stdout != c.stdout || r.Exit != c.exit || r.Ended != transcript.Exited ||
				!strings.Contains(r.Stderr, c.stderr) || c.stderr == "" && r.Stderr != "" {
				t.Errorf("got %+v, want %+v", r, c)
			}
			g.prints(showState, wantState)
			g.prints("false | true && echo $nope; false; echo on", "\non\n")
		})
	}
}

func TestStateSetByTheCommandThatExits(t *testing.T) {
	g := start(t)
	for _, end := range []string{"exit 1", "set -e; false", "f() { exit 2; }; f"} {
		g.run("cd; unset plain; " + makeState + "; " + end)
		g.prints(showState, wantState)
	}
}

func TestLastStatusCarriesOver(t *testing.T) {
	g := start(t)
	g.run("(exit 9)")
	g.prints("echo $?", "9\n")
}

func TestTimeOutKeepsTheShellAndItsJobs(t *testing.T) {
	for _, hang := range []string{
		"sleep 600", "while :; do :; done", "while :; do sleep 600; done", "read -r <>pipe", "read -r <pipe", "wait",
		"f() { while :; do sleep 600 | cat; done; }; x=$(f)", "g() { sleep 600; }; while g; true; do :; done",
		`bash -c 'trap "" TERM INT; sleep 600'`,
	} {
		t.Run(hang, func(t *testing.T) {
			g := start(t)
			g.prints("mkfifo pipe; sleep 600 &", "")
			pid := g.run("echo $$").Stdout
			r := g.timeOut(shell.Command{Text: "set=before; echo in; " + hang + "; set=after\nset=after"})
			if r.Ended != transcript.TimedOut || r.Stdout != "in\n" || r.Stderr != "" {
				t.Errorf("got %+v", r)
			}
			g.prints("echo $set $$", "before "+pid)
			g.prints("kill %1; wait %1; echo $?", "143\n")
			g.prints("/bin/true", "")
		})
	}
}

func TestTimeOutReplacesAShellThatWillNotStop(t *testing.T) {
	g := start(t)
	g.prints(makeState, "")
	r := g.timeOut(shell.Command{Text: "trap '' VTALRM; echo in; while :; do sleep 600; done"})
	if r.Ended != transcript.TimedOut {
		t.Errorf("got %+v", r)
	}
	g.prints(showState, wantState)
}

func TestTimeOutKillsTheWholeTree(t *testing.T) {
	for _, tty := range []bool{false, true} {
		t.Run(fmt.Sprint("tty=", tty), func(t *testing.T) {
			g := start(t)
			older := g.run("sleep 600 & echo $!").Stdout
			const script = `a=$(sleep 600 >&- & echo $!); b=$(setsid sleep 600 >&- & echo $!)
				sleep 600 & echo $a $b $!; sleep 600`
			r := g.timeOut(shell.Command{TTY: tty, Text: script})
			pids := strings.Fields(r.Stdout)
			if len(pids) != 3 || r.Ended != transcript.TimedOut {
				t.Fatalf("got %+v", r)
			}
			for i, pid := range pids {
				if alive(pid) {
					t.Errorf("child %d outlived the time-out", i)
				}
			}
			if !alive(older) {
				t.Error("an earlier command's job was killed")
			}
			if err := g.Reset(t.Context()); err != nil || alive(older) {
				t.Errorf("after Reset: error %v, job alive %v", err, alive(older))
			}
		})
	}
}

func TestChildLeftBehindStaysOutOfLaterOutput(t *testing.T) {
	g := start(t)
	g.prints("mkfifo go done; (read -r <go; seq 100000; echo >done) &", "")
	g.prints("echo >go; read -r <done; echo mine", "mine\n")
}

func TestGigabyteKeepsBothEndsInFlatMemory(t *testing.T) {
	g := start(t)
	r := g.run("echo first; head -c 1G /dev/zero; echo last")
	note := fmt.Sprintf("\n[lab: %d bytes cut]\n", 1<<30+len("first\nlast\n")-2<<20)
	if !r.Truncated || !strings.HasPrefix(r.Stdout, "first\n") || !strings.HasSuffix(r.Stdout, "last\n") ||
		!strings.Contains(r.Stdout, note) {
		t.Errorf("truncated %v, %d bytes: %q", r.Truncated, len(r.Stdout), strings.ReplaceAll(r.Stdout, "\x00", ""))
	}
	peak, err := strconv.Atoi(strings.Fields(g.run(fmt.Sprintf("grep VmHWM /proc/%d/status", g.PID())).Stdout)[1])
	if err != nil || peak > 100<<10 {
		t.Errorf("the agent's memory peaked at %d KiB (%v)", peak, err)
	}
}

func TestVerifyShellIsApart(t *testing.T) {
	g := start(t)
	g.prints(makeState, "")
	for _, tty := range []bool{false, true, false} {
		r := g.must(g.Run(t.Context(),
			shell.Command{Shell: shell.Verify, TTY: tty, Text: `echo "$PWD$shared"; cd /`, Timeout: time.Minute}))
		if r.Stdout != g.Home+"\n" {
			t.Errorf("got %+v", r)
		}
	}
}

func TestWriteFile(t *testing.T) {
	g := start(t)
	g.prints(makeState, "")
	content := "it's $HOME `x` \\n %s \x001 é\r\n" + strings.Repeat("long ", 50000)
	for path, want := range map[string]string{"-f x": "a dir/-f x", "new/deep/f": "a dir/new/deep/f", "~/top": "top"} {
		g.prints(shell.WriteFile(path, content), "")
		if got, err := os.ReadFile(filepath.Join(g.Home, want)); string(got) != content {
			t.Errorf("%s holds %.60q (%v)", want, got, err)
		}
	}
	if r := g.run(shell.WriteFile("new", "x")); r.Exit == 0 || !strings.Contains(r.Stderr, "Is a directory") {
		t.Errorf("writing over a folder gave %+v", r)
	}
}

func TestTerminal(t *testing.T) {
	g := start(t)
	g.prints(makeState, "")
	r := g.must(g.Run(t.Context(), shell.Command{
		Shell: shell.Main, TTY: true, Timeout: time.Minute,
		Text: `hi; read -rp $'\e[1mname\e[0m? ' name </dev/tty; ` +
			`read -rsp 'name? ' secret; echo "${#secret}" >&2; cd ..; (exit 3)`,
		Send: []shell.Keys{{Wait: "name? ", Type: "Ada\r"}, {Wait: "name? ", Type: "hunter"}, {Type: "2\r"}},
	}))
	if r.Stdout != "hello alias\nname? Ada\nname? 7\n" || !r.Merged || r.Exit != 3 {
		t.Errorf("got %+v", r)
	}
	g.prints(`echo $? $name $TERM; cd 'a dir'`, "3 Ada dumb\n")
	g.prints(showState, wantState)

	r = g.must(g.Run(t.Context(), shell.Command{
		Shell: shell.Main, TTY: true, Timeout: time.Minute,
		Text: "sh -c 'echo ready; exec sleep 600'", Send: []shell.Keys{{Wait: "ready", Type: "\x03"}},
	}))
	if r.Exit != 130 || r.Ended != transcript.Exited {
		t.Errorf("Ctrl-C gave %+v", r)
	}
}

func TestJobs(t *testing.T) {
	g := start(t)
	ctx := t.Context()
	g.prints("true", "")
	g.prints(makeState, "")
	g.must(g.Start(ctx, "watch",
		shell.Command{Shell: shell.Main, Text: showState + "; sleep 600 & echo $! >&2; shared=2; sleep 600"}))
	g.must(g.Start(ctx, "brief", shell.Command{Shell: shell.Main, Text: "echo done; exit 4"}))
	g.prints("jobs", "")

	var r shell.Result
	shelltest.Eventually(t, "the job prints", func() bool {
		r = g.must(g.Look(ctx, "watch"))
		return r.Stderr != "" && r.Stdout == wantState
	})
	if r.Ended != transcript.Running {
		t.Errorf("a look gave %+v", r)
	}
	r = g.must(g.Client.Stop(ctx, "watch"))
	if r.Ended != transcript.Stopped || r.Stdout != wantState ||
		alive(r.Stderr) || strings.Count(r.Stderr, "\n") != 1 {
		t.Errorf("a stop gave %+v", r)
	}
	shelltest.Eventually(t, "the job exits", func() bool {
		return g.must(g.Look(ctx, "brief")).Ended == transcript.Exited
	})
	r = g.must(g.Client.Stop(ctx, "brief"))
	if r.Ended != transcript.Exited || r.Exit != 4 || r.Stdout != "done\n" {
		t.Errorf("a job that had ended gave %+v", r)
	}
	r = g.must(g.Client.Stop(ctx, "brief"))
	if r != (shell.Result{Ended: transcript.Exited}) {
		t.Errorf("a job that is not there gave %+v", r)
	}
	g.prints(showState, wantState)
}

func TestNoClusterIsNotAFault(t *testing.T) {
	g := start(t)
	if r := g.must(g.Observe(t.Context())); r != (shell.Result{Ended: transcript.Exited}) {
		t.Errorf("got %+v", r)
	}
	g.prints(shell.ObserveText, "")
}

func BenchmarkTrue(b *testing.B) {
	client := shell.New(shelltest.Start(b).Dial)
	for b.Loop() {
		_, err := client.Run(b.Context(), shell.Command{Shell: shell.Main, Text: "true", Timeout: time.Minute})
		if err != nil {
			b.Fatal(err)
		}
	}
}
