//go:build linux

package attempt_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"example.com/lab/guest-images/agent/capture"
	"example.com/lab/guest-images/agent/wire"
	"example.com/lab/internal/shell"
	"example.com/lab/internal/shell/shelltest"
	"example.com/lab/internal/transcript"
)

func TestLines(t *testing.T) {
	c := begin(t)
	s := c.sit()
	s.Run(`printf '\e[31mred\e[0m\n'; echo é >&2; (exit 3)`)
	s.Run("")
	s.Run("echo typo\x7f\x7f\x7f\x7fmended")
	s.Run("\x1b[A") // the same line again
	s.Run("HISTCONTROL=ignoreboth PROMPT_COMMAND=true PS1='\\u@\\h:\\w\\$ '; cd ..")
	s.Run(" echo spaced")
	s.Run("if then")
	s.Type("never run\x03")
	s.Await(shelltest.Prompt)
	s.Paste("cat <<EOF\n\tone\nEOF\nfalse\necho last")
	s.Run(`printf '\e[?1049hdrawn\e[?1049l'`)
	s.Type("read -rsp 'Pass''word: ' secret\r")
	s.Await("Password: ")
	s.Type("hunter2\r")
	s.Await(shelltest.Prompt)
	s.Run("echo ${#secret}")
	s.Type("sh -c 'echo up; exec sleep 600'\r")
	s.Await("up\n")
	s.Type("\x03")
	s.Await(shelltest.Prompt)

	var got []string
	for _, line := range c.lines() {
		got = append(got, fmt.Sprintf("%s $ %s -> %d %q", filepath.Base(line.Dir), line.Text, line.Exit, line.Stdout))
		if !line.Merged || line.Finish.Before(line.Start) {
			t.Errorf("got %+v", line)
		}
	}
	want := []string{
		`work $ printf '\e[31mred\e[0m\n'; echo é >&2; (exit 3) -> 3 "red\né\n"`,
		`work $ echo mended -> 0 "mended\n"`,
		`work $ echo mended -> 0 "mended\n"`,
		`work $ HISTCONTROL=ignoreboth PROMPT_COMMAND=true PS1='\u@\h:\w\$ '; cd .. -> 0 ""`,
		`home $  echo spaced -> 0 "spaced\n"`,
		"home $ if then -> 2 \"bash: syntax error near unexpected token `then'\\n\"",
		"home $ cat <<EOF\n\tone\nEOF -> 0 \"\\tone\\n\"",
		`home $ false -> 1 ""`,
		`home $ echo last -> 0 "last\n"`,
		fmt.Sprintf(`home $ printf '\e[?1049hdrawn\e[?1049l' -> 0 %q`, capture.FullScreenNote),
		`home $ read -rsp 'Pass''word: ' secret -> 0 "Password: "`,
		`home $ echo ${#secret} -> 0 "7\n"`,
		`home $ sh -c 'echo up; exec sleep 600' -> 130 "up\n^C\n"`,
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	if file, _ := os.ReadFile(c.path); strings.Contains(string(file), "hunter2") || strings.Contains(s.Raw(), "]7717") {
		t.Error("a password reached the transcript, or a mark the screen")
	}
}

func TestLongOutputIsShownWholeAndKeptAtBothEnds(t *testing.T) {
	c := begin(t)
	s := c.sit()
	s.Type("seq 200000\r")
	s.Await("\n200000\n" + shelltest.Prompt)
	line := c.lines()[0]
	if !line.Truncated || !strings.HasPrefix(line.Stdout, "1\n2\n") ||
		!strings.HasSuffix(line.Stdout, "\n200000\n") || len(line.Stdout) > 200<<10 {
		t.Errorf("truncated %v, %d bytes", line.Truncated, len(line.Stdout))
	}
	if _, shown, _ := strings.Cut(s.Text(), "seq 200000\n"); strings.Count(shown, "\n") != 200000 {
		t.Errorf("%d lines were shown", strings.Count(shown, "\n"))
	}
}

// Git stands for the programs that a lab checks. An alias makes it run any script.
func TestCalls(t *testing.T) {
	c := begin(t)
	s := c.sit()
	s.Run(`git config --global alias.sh '!sh -c'; echo text >file; mkfifo gate`)
	file := filepath.Join(c.guest.Home, "work", "file")
	const hash = "8e27be7d6154a1f68ea9160ef0e18691d20560dc\n"
	for _, test := range []struct {
		line, shown string
		want        transcript.Call
	}{
		{
			`git sh 'echo out; echo err >&2; exit 3' 2>/dev/null | wc -l`, "1",
			transcript.Call{Output: transcript.Output{Stdout: "out\n", Stderr: "err\n"}, Exit: 3},
		},
		{
			`git sh 'test -t 1 && printf "\033[1mterminal\n"'`, "terminal",
			transcript.Call{Output: transcript.Output{Stdout: "terminal\n"}},
		},
		{`x=$(git sh 'echo hidden')`, "", transcript.Call{Output: transcript.Output{Stdout: "hidden\n"}}},
		{
			`git sh 'echo a; cat gate; echo b' | { head -1; exec <&-; : >gate; }`, "a",
			transcript.Call{Output: transcript.Output{Stdout: "a\nb\n"}},
		},
		{
			`env -u LAB_TERMINAL git sh 'echo as sudo does'`, "",
			transcript.Call{Output: transcript.Output{Stdout: "as sudo does\n"}},
		},
		{`/usr/bin/git sh 'echo by path'`, "by path", transcript.Call{Output: transcript.Output{Stdout: "by path\n"}}},
		{
			`git hash-object file`, hash[:8],
			transcript.Call{
				Output: transcript.Output{Stdout: hash}, Files: []transcript.File{{Path: file, Content: "text\n"}},
			},
		},
		{
			`git hash-object /dev/stdin </dev/null >&-; git sh cat - <<<text`, "text",
			transcript.Call{
				Output: transcript.Output{Stdout: "text\n"}, Files: []transcript.File{{Path: "-", Content: "text\n"}},
			},
		},
		{
			`printf 'a\nb\n' | while read -r x; do git sh "echo got $x"; done`, "got a got b",
			transcript.Call{Output: transcript.Output{Stdout: "got b\n"}},
		},
		{
			`git sh 'stty size <&2 >&2' edit`, "40 110",
			transcript.Call{Output: transcript.Output{Stdout: "40 110\n", Merged: true}},
		},
	} {
		s.Says(test.line, test.shown)
		lines := c.lines()
		calls := lines[len(lines)-1].Calls
		if len(calls) == 0 {
			t.Fatalf("%s made no call", test.line)
		}
		got := calls[len(calls)-1]
		test.want.Program, test.want.Args = "git", got.Args
		if !reflect.DeepEqual(got, test.want) {
			t.Errorf("%s\ngot  %+v\nwant %+v", test.line, got, test.want)
		}
	}
	args := c.lines()[0].Calls[0].Args
	if !reflect.DeepEqual(args, []string{"config", "--global", "alias.sh", "!sh -c"}) {
		t.Errorf("the arguments are %q", args)
	}
	s.Says("git sh yes | head -1", "y")
}

func TestCallsUnderJobControl(t *testing.T) {
	c := begin(t)
	s := c.sit()
	s.Run(`git config --global alias.wait '!echo "up"; exec sleep 600'`)
	s.Type("for i in 1 2; do git wait; done\r")
	s.Await("up\n")
	s.Says("\x03echo status $?")
	s.Await("status 130\n" + shelltest.Prompt)

	s.Type("git wait\r")
	s.Await("up\n")
	s.Type("\x1a")
	s.Await(`Stopped(?s:.*)` + shelltest.Prompt)
	s.Run("bg; kill %1; wait %1")
	s.Run("mkfifo gate; { read -r <gate; git --version >/dev/null; } &")
	s.Run("echo >gate; wait")

	var got []string
	for _, line := range c.lines()[1:] {
		for _, call := range line.Calls {
			got = append(got, fmt.Sprintf("%s, part %d: %d %.3q", line.Text, line.Try, call.Exit, call.Stdout))
		}
	}
	if want := []string{
		`for i in 1 2; do git wait; done, part 1: 130 "up\n"`,
		`git wait, part 2: 143 "up\n"`,
		`mkfifo gate; { read -r <gate; git --version >/dev/null; } &, part 2: 0 "git"`,
	}; !reflect.DeepEqual(got, want) {
		t.Errorf("the calls are %q", got)
	}
}

// wantTexts compares the text of each line so far.
func (c *class) wantTexts(want ...string) {
	c.t.Helper()
	var got []string
	for _, line := range c.lines() {
		got = append(got, line.Text)
	}
	if !slices.Equal(got, want) {
		c.t.Errorf("the lines are\n%q\nwant\n%q", got, want)
	}
}

func TestLinesKeepTheirTextWhateverTheHistorySettings(t *testing.T) {
	c := begin(t)
	s := c.sit()
	var typed []string
	for _, setting := range []string{
		"HISTSIZE=0", "export HISTSIZE=0 HISTFILESIZE=0", "HISTSIZE=' 00'", "HISTSIZE=1", "HISTSIZE=",
		"unset HISTSIZE HISTFILE",
		"set +o history", "shopt -uo history", "history -c", "history -c; set +o history", "history -d -1",
		"HISTCONTROL=ignoreboth:erasedups", "HISTIGNORE='*'", "HISTTIMEFORMAT='%F '",
		"shopt -u cmdhist lithist promptvars",
		"unset PROMPT_COMMAND", "PROMPT_COMMAND=(true)", "set -u; unset PS0 HISTSIZE", "history() { :; }",
		"readonly HISTCONTROL HISTIGNORE; HISTSIZE=0",
	} {
		for _, line := range []string{setting, " echo same", " echo same"} {
			s.Run(line)
			typed = append(typed, line)
		}
		const loop = "for i in 1\ndo :\ndone"
		s.Paste(loop)
		typed = append(typed, loop)
	}
	c.wantTexts(typed...)
}

func TestAPasteThatSwitchesHistoryOffKeepsItsText(t *testing.T) {
	c := begin(t)
	s := c.sit()
	s.Paste("echo first\rHISTSIZE=0\recho second\rgit --version")
	s.Paste("set +o history\recho third\rset -o history\recho fourth")
	s.Run("readonly HISTIGNORE='*'")
	s.Run("echo unknown")
	c.wantTexts("echo first", "HISTSIZE=0", "echo second\ngit --version",
		"set +o history", "echo third\nset -o history\necho fourth",
		"readonly HISTIGNORE='*'", "# [lab: bash kept no text for this line]")
	if rest := c.lines()[2]; !strings.HasPrefix(rest.Stdout, "second\ngit version") || len(rest.Calls) != 1 {
		t.Errorf("the rest of the paste is %+v", rest)
	}
}

// The guest's /etc/bash.bashrc asks for the hooks. Here ~/.bashrc does.
func TestLinesOfANestedShell(t *testing.T) {
	c := begin(t)
	c.check(os.WriteFile(filepath.Join(c.guest.Home, ".bashrc"), []byte(`eval "$(lab shell-hooks)"`), 0o600))
	s := c.sit()
	typed := []string{
		"env -u LAB_TERMINAL bash", "git --version", "HISTSIZE=0", "if then", "exit 4", "exec bash", "git --version",
	}
	for _, line := range typed {
		s.Run(line)
	}
	c.wantTexts(typed...)
	var got []string
	for _, line := range c.lines() {
		got = append(got, fmt.Sprintf("exit %d, %d calls", line.Exit, len(line.Calls)))
	}
	want := []string{
		"exit 0, 0 calls", "exit 0, 1 calls", "exit 0, 0 calls", "exit 2, 0 calls", "exit 4, 0 calls",
		"exit 0, 0 calls", "exit 0, 1 calls",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestCallsByFullPathUnderALauncher(t *testing.T) {
	c := begin(t)
	s := c.sit()
	s.Run(`echo 'timeout 9 /usr/bin/git --version' >script`)
	for _, line := range []string{
		"env -u X A=b /usr/bin/git --version", "timeout -s INT 9 /usr/bin/env nice -n1 /usr/bin/git --version",
		"echo --version | xargs -n 1 /usr/bin/git", "sh script",
	} {
		s.Says(line, "git version")
		lines := c.lines()
		if calls := lines[len(lines)-1].Calls; len(calls) != 1 || !strings.HasPrefix(calls[0].Stdout, "git version") {
			t.Errorf("%s made the calls %+v", line, calls)
		}
	}
	s.Says("env echo a /usr/bin/git b", "a /usr/bin/git b")
	s.Says("env -i /usr/bin/git --version", "git version")
	s.Says("env /no/git; echo $?", "env: ", "127")
}

func TestWhatIsLeftRunningIsRecordedAtACheck(t *testing.T) {
	c := begin(t)
	first, second, third := c.sit(), c.sit(), c.sit()
	first.Run(`git config --global alias.watch '!echo one; echo warned >&2; cat gate; exec sleep 600'; mkfifo gate`)
	seen := 1
	news := func(want ...string) {
		t.Helper()
		first.Run("lab check")
		var got []string
		for _, line := range c.lines()[seen:] {
			text := fmt.Sprintf("%s: %s %d", line.Text, line.Ended, line.Exit)
			for _, call := range line.Calls {
				text += fmt.Sprintf(", %q %q running=%t", call.Stdout, call.Stderr, call.Running)
			}
			got = append(got, text)
		}
		seen += len(got)
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("the new records are\n%q\nwant\n%q", got, want)
		}
	}
	second.Type("git watch\r")
	second.Await("one\nwarned\n|warned\none\n")
	third.Type("echo up; sleep 600\r")
	third.Await("\nup\n")
	news("echo up; sleep 600: running 0", `git watch: running 0, "one\n" "warned\n" running=true`)
	news()

	c.check(os.WriteFile(filepath.Join(c.guest.Home, "work", "gate"), []byte("two\n"), 0o600))
	second.Await("two\n")
	news(`git watch: running 0, "one\ntwo\n" "warned\n" running=true`)

	for _, s := range []*seat{second, third} {
		s.Type("\x03")
		s.Await(shelltest.Prompt)
	}
	news("echo up; sleep 600: exit 130", `git watch: exit 130, "one\ntwo\n" "warned\n" running=false`)

	second.Type("git watch 2>/dev/null &\r")
	second.Await("one\n")
	news("git watch 2>/dev/null &: exit 0", `git watch 2>/dev/null &: running 0, "one\n" "warned\n" running=true`)
}

func TestATerminalTypeThatTheGuestDoesNotKnow(t *testing.T) {
	guest := shelltest.Start(t)
	client := shell.New(guest.Dial)
	defer client.Close()
	for i, name := range []string{"vt100", "no-such-terminal", "", "../x"} {
		terminal, err := client.Attach(t.Context(), i+1, wire.Attachment{Type: name})
		if err != nil {
			t.Fatal(err)
		}
		var screen strings.Builder
		if err := terminal.Type([]byte("echo type=$TERM; exit\r")); err != nil {
			t.Fatal(err)
		}
		if err := terminal.Show(&screen, func(wire.Status) {}); err != nil {
			t.Fatal(err)
		}
		terminal.Close()
		want := "type=xterm-256color"
		if name == "vt100" {
			want = "type=vt100"
		}
		if !strings.Contains(screen.String(), want) {
			t.Errorf("for %q it showed %q", name, screen.String())
		}
	}
}
