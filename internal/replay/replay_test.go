//go:build linux

package replay

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/lab/grader"
	"example.com/lab/internal/shell"
	"example.com/lab/internal/shell/shelltest"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

func TestMain(m *testing.M) { os.Exit(shelltest.Main(m)) }

const twoFiles = `format: 1
id: two-files
steps:
  - id: one
    do: [{run: export WORD=one; echo one > ~/one}]
    verify: [{run: cat one, expect: {stdout: {equals: one}}}]
  - id: two
    do: [{run: echo two > ~/two}]
    verify: [{run: cat two, expect: {stdout: {equals: two}}}]
`

// claimed generates a transcript in which each step's lines, whatever they do, are said to have passed it.
func claimed(lab *labs.Lab, steps ...[]transcript.Command) *transcript.Transcript {
	t := &transcript.Transcript{
		Header: transcript.Header{Mode: transcript.Person, Lab: lab.ID, LabDigest: lab.Digest},
		End:    &transcript.End{Outcome: transcript.Finished},
	}
	clock := time.Now()
	for i, lines := range steps {
		id := lab.Steps[i].ID
		t.Records = append(t.Records, transcript.Record{
			Event: &transcript.Event{Kind: transcript.Begin, Step: id, Time: clock},
		})
		verify := transcript.Command{Role: transcript.Verify, Text: "cat " + id, Output: transcript.Output{Stdout: id}}
		for _, c := range append(lines, verify) {
			clock = clock.Add(time.Minute)
			if c.Role == "" {
				c.Role = transcript.Do
			}
			c.Step, c.Try, c.Ended, c.Start, c.Finish = id, 1, transcript.Exited, clock, clock
			t.Records = append(t.Records, transcript.Record{Command: &c})
		}
		t.Records = append(t.Records, transcript.Record{
			Event: &transcript.Event{Kind: transcript.Done, Step: id, Time: clock},
		})
	}
	return t
}

func typed(lines ...string) (commands []transcript.Command) {
	for _, text := range lines {
		commands = append(commands, transcript.Command{Text: text})
	}
	return commands
}

// local replays in the real agent, on this machine. The tests' commands are their own.
func local(t *testing.T) Replayer { return localFor(t, twoFiles) }

func localFor(t *testing.T, source string) Replayer {
	lab, err := labs.Parse("lab.yaml", []byte(source))
	if err != nil {
		t.Fatal(err)
	}
	g, err := grader.Compile(lab)
	if err != nil {
		t.Fatal(err)
	}
	quick := pace{pause: time.Millisecond, watch: time.Minute, patience: time.Minute}
	return Replayer{
		Grader: g, Record: filepath.Join(t.TempDir(), "t"), Timeout: 2 * time.Minute, Disk: 8 << 20,
		OnStep: func(string) {}, paces: []pace{quick, quick},
		Up: func(context.Context) (Guest, error) {
			agent := shelltest.Start(t)
			return Guest{
				shell.New(agent.Dial), transcript.Header{Mode: transcript.Person, Lab: lab.ID, LabDigest: lab.Digest},
				[]string{agent.Home}, func() error { agent.Stop(); return nil },
			}, nil
		},
	}
}

func findings(r *Result) string {
	var words []string
	for _, s := range r.Steps {
		words = append(words, strings.TrimSpace(fmt.Sprint(s.Finding, " ", s.Reason)))
	}
	return strings.Join(words, " | ")
}

func TestPartsOfAStepAreEarnedAgain(t *testing.T) {
	t.Parallel()
	const inParts = `
id: parts
steps:
  - id: one
    verify: [{run: cat one, points: 1, capture: {word: (.+)}}]
    ask:
      - {id: word, prompt: "Which?", points: 2, answer: {assert: answer == vars.word}}
      - {id: left, prompt: "How many?", points: 4, answer: {number: 1}}
`
	for line, want := range map[string]string{
		"echo one >one":   "3 confirmed",
		"echo other >one": "1 unverified an answer is compared with a value that may be another in each guest",
		"true":            "0 differs it earns more as handed in than when its commands are run again",
	} {
		r := localFor(t, inParts)
		handedIn := claimed(r.Grader.Lab(), typed(line))
		answer := &transcript.Event{
			Kind: transcript.Answer, Step: "one", Question: "word", Text: "one", Time: handedIn.Records[0].Event.Time,
		}
		handedIn.Records = slices.Insert(handedIn.Records, 1, transcript.Record{Event: answer})
		found := r.Replay(t.Context(), handedIn)
		if got := fmt.Sprint(found.Score, " ", findings(found)); got != want {
			t.Errorf("after %s: got %q, want %q", line, got, want)
		}
	}
}

func TestFindings(t *testing.T) {
	t.Parallel()
	const differs = "differs it passes as handed in, but not when its commands are run again"
	const unread = "`one` was changed in an editor, and no recorded call read it"
	saved := filepath.Join(t.TempDir(), "saved.txt")
	inEditor := []transcript.Command{
		{Text: "vi " + saved},
		{
			Text: "cp " + saved + " one", Calls: []transcript.Call{
				{Files: []transcript.File{{Path: saved, Content: "one\n"}}},
			},
		},
	}
	for name, c := range map[string]struct {
		one, two []transcript.Command
		want     string
	}{
		"honest": {
			typed("if then", "w=two", "cat >one <<END\n\tone\nEND", "tr -d '\t' <one >1; mv 1 one; lab check", "exit"),
			typed("echo $w >two"), "confirmed | confirmed",
		},
		"forged":            {typed("echo one >one"), typed("echo 2 >two"), "confirmed | " + differs},
		"editor, then read": {inEditor, typed("true"), "confirmed | " + differs},
		"editor, never read": {
			typed("nano one"), typed("cp one two"), "unverified " + unread + " | unverified in step one, " + unread,
		},
		"nested shell": {
			typed("echo one >one"), typed("sudo -iu root"),
			"confirmed | unverified `sudo -iu root` started another shell, whose lines are replayed in the first",
		},
		"reboot": {
			typed("echo one >one"), typed("false && reboot"),
			"confirmed | unverified `false && reboot` restarts the guest, which a replay does not",
		},
		"keystrokes": {
			typed("echo one >one"), typed("cat > two"),
			"confirmed | unverified `cat > two` took keystrokes, which are not recorded",
		},
		"a pod's name": {typed("echo one >one"), typed("cp web-5c5f8cc7f-dsjpj two"),
			"confirmed | unverified `cp web-5c5f8cc7f-dsjpj two` " +
				"names something that is called otherwise in each guest"},
		"interrupted": {
			[]transcript.Command{{Text: "echo one >one"}, {Text: "sleep 1000", Exit: 130}}, typed("echo two >two"),
			"confirmed | confirmed",
		},
		"caught up": {
			[]transcript.Command{{Text: "mkdir two"}, {Role: transcript.CatchUp, Text: "x"}},
			typed("[[ $WORD = $(<one) ]] && echo two >two"), "unclaimed | confirmed",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := local(t)
			found := r.Replay(t.Context(), claimed(r.Grader.Lab(), c.one, c.two))
			if findings(found) != c.want {
				t.Errorf("got  %s\nwant %s", findings(found), c.want)
			}
		})
	}
}

func TestBounds(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{
		"head -c 9M /dev/zero >big; sleep 1000": "wrote more than 8 MiB", "sleep 1000": "took longer than 1s",
	} {
		r := local(t)
		if line == "sleep 1000" {
			r.Timeout = time.Second
		}
		found := r.Replay(t.Context(), claimed(r.Grader.Lab(), typed(line), typed("true")))
		if found.Finding != Unverified || found.HostFault || !strings.Contains(found.Reason, want) {
			t.Errorf("%s: %+v", line, found)
		}
	}
}

func TestASecondTerminalStartsWhereItBegan(t *testing.T) {
	at := func(step, text string, start, finish int64, ended transcript.Ending) transcript.Record {
		return transcript.Record{
			Command: &transcript.Command{
				Step: step, Role: transcript.Do, Text: text, Start: time.Unix(start, 0), Finish: time.Unix(finish, 0),
				Ended: ended,
			},
		}
	}
	var got []string
	for _, c := range plan(&transcript.Transcript{Records: []transcript.Record{
		at("one", "curl", 10, 11, transcript.Exited), at("two", "loop", 20, 25, transcript.Running),
		at("two", "ls", 26, 27, transcript.Exited),
		at("two", "loop", 20, 30, transcript.Exited), at("two", "proxy", 5, 40, transcript.Exited),
	}}) {
		if c.start != nil {
			got = append(got, fmt.Sprint(c.step, " ", c.start.Text, " ", c.start.beside))
		} else {
			got = append(got, "end "+c.end.Text)
		}
	}
	want := []string{
		"one proxy true", "one curl false", "end curl", "two loop true", "two ls false", "end ls", "end loop",
		"end proxy",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestStepsAreSetUpAgain(t *testing.T) {
	t.Parallel()
	r := localFor(t, strings.Replace(twoFiles, "id: two\n", "id: two\n    setup: [{run: mv one given}]\n", 1))
	handedIn := claimed(r.Grader.Lab(), typed("echo one >one"), typed("sed s/one/two/ given >two"))
	if got := findings(r.Replay(t.Context(), handedIn)); got != "confirmed | confirmed" {
		t.Error(got)
	}
}

func TestWorkWithOtherFilesIsNotAccused(t *testing.T) {
	t.Parallel()
	r := local(t)
	handedIn := claimed(r.Grader.Lab(), typed("cp given one"))
	handedIn.Header.Files = "sha256:0"
	if got := findings(r.Replay(t.Context(), handedIn)); !strings.HasPrefix(got, "unverified the lab's files") {
		t.Error(got)
	}
}

func TestExamIsReplayedWhole(t *testing.T) {
	t.Parallel()
	r := localFor(t, twoFiles+"exam: {pass_mark: 50%}\n")
	handedIn := claimed(r.Grader.Lab(), nil, typed("echo one >one"))
	handedIn.Header.Exam = true
	// The first task was done with the second on show, and probed last. The second failed.
	records := handedIn.Records
	records[len(records)-2].Command.Stdout = ""
	handedIn.Records = slices.Concat(records[:1], records[3:], records[1:3])
	if got := findings(r.Replay(t.Context(), handedIn)); got != "confirmed | unclaimed" {
		t.Error(got)
	}
}
