//go:build linux

package proof_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/lab/grader"
	"example.com/lab/internal/progress"
	"example.com/lab/internal/proof"
	"example.com/lab/internal/runner"
	"example.com/lab/internal/shell"
	"example.com/lab/internal/shell/shelltest"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

func TestMain(m *testing.M) { os.Exit(shelltest.Main(m)) }

// A localGuest is the real agent on this machine. Its checkpoint holds the home directory, and no process.
type localGuest struct {
	*shelltest.Agent
	saved string
}

func (g localGuest) Save(context.Context) error { return replace(g.saved, g.Home) }

func (g localGuest) Restore(context.Context) error {
	g.Stop()
	err := replace(g.Home, g.saved)
	g.Restart()
	return err
}

func replace(dir, with string) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	return exec.Command("cp", "-a", with, dir).Run()
}

type rig struct {
	t      *testing.T
	grader *grader.Grader
	guest  localGuest
	dir    string // of the last run's transcripts
}

func newRig(t *testing.T, text string) *rig {
	t.Helper()
	t.Parallel()
	lab, err := labs.Parse("lab.yaml", []byte("id: test\n"+text))
	if err != nil {
		t.Fatal(err)
	}
	g, err := grader.Compile(lab)
	if err != nil {
		t.Fatal(err)
	}
	return &rig{t: t, grader: g, guest: localGuest{shelltest.Start(t), filepath.Join(t.TempDir(), "saved")}}
}

// run walks the solution, and with ways tries each step as a person first.
func (r *rig) run(ways bool) proof.Run {
	r.t.Helper()
	lab := r.grader.Lab()
	r.dir = r.t.TempDir()
	w, err := transcript.Create(filepath.Join(r.dir, "t.jsonl"),
		transcript.Header{Lab: lab.ID, LabDigest: lab.Digest, Kubernetes: "1.37.2"})
	if err != nil {
		r.t.Fatal(err)
	}
	client := shell.New(r.guest.Dial)
	config := runner.Config{Lab: lab, Grader: r.grader, Shell: client, Transcript: w, Probe: true}
	var run proof.Run
	if ways {
		tester := proof.Tester{Grader: r.grader, Guest: r.guest, Shell: client, Run: w, Log: progress.New(io.Discard)}
		config.BeforeSolution = func(ctx context.Context, step *labs.Step) error {
			trials, err := tester.Step(ctx, step)
			run.Trials = append(run.Trials, trials...)
			return err
		}
	}
	if err := runner.Run(r.t.Context(), config); err != nil {
		r.t.Fatal(err)
	}
	run.Transcript = w.Transcript()
	return run
}

func (r *rig) wantProblems(runs []proof.Run, want ...string) {
	r.t.Helper()
	problems := proof.Prove(r.grader, runs...)
	var got []string
	for _, p := range problems {
		got = append(got, fmt.Sprintf("%d: %s", p.Line, p.Message))
	}
	if !slices.Equal(got, want) {
		r.t.Errorf("got\n%v\nwant\n%s", labs.Problems(problems), strings.Join(want, "\n"))
	}
}

// want tests the lab once, and checks the number of its trials and what is found.
func (r *rig) want(trials int, problems ...string) {
	r.t.Helper()
	run := r.run(true)
	if len(run.Trials) != trials {
		r.t.Errorf("%d trials, want %d: %v", len(run.Trials), trials, run.Trials)
	}
	r.wantProblems([]proof.Run{run}, problems...)
}

func TestSolutionAndProbes(t *testing.T) {
	r := newRig(t, `steps:
  - id: sound
    do: [{run: touch a}]
    verify:
      - {run: test -e a, within: 1h}
      - {run: test -d /, invariant: true}
      - {run: echo 1, capture: {one: '(\d)'}}
  - id: unsound
    do:
      - run: touch b; false
      - run: mkdir once
    verify:
      - run: test -e a
      - {run: test -e b, invariant: true}
  - id: idle
    do: [{run: rm a b}]
`)
	r.wantProblems([]proof.Run{r.run(false), r.run(false)},
		"11: the solution fails in step unsound, at `touch b; false`",
		"12: flaky, in 1 of 2 runs: the solution fails in step unsound, at `mkdir once`",
		"14: the verify `test -e a` passes before step unsound has been done",
		"15: the invariant `test -e b` is false before step unsound",
		`16: step "idle" asks nothing of a person`,
	)
}

func TestUnfairWaysAreNamed(t *testing.T) {
	r := newRig(t, `steps:
  - id: greet
    do: [&hello {run: echo hello >a}]
    also:
      - [{run: printf hello >a}]
      - [{run: echo Hello >a}]
    wrong:
      - [{run: echo bye >a}]
      - [*hello, {run: echo bye >>a}]
    verify:
      - {goal: It greets, run: cat a, expect: {stdout: {contains: hello}}}
`)
	r.want(6,
		`7: right way 2 fails step greet, at the goal "It greets" on line 12`,
		"10: near miss 2 passes step greet",
	)
	kept, _ := filepath.Glob(filepath.Join(r.dir, "t-*"))
	if len(kept) != 2 {
		t.Fatalf("kept the transcripts %v", kept)
	}
	also, err := transcript.ReadFile(filepath.Join(r.dir, "t-greet-also2.jsonl"))
	if err != nil || also.Header.Mode != transcript.Person || r.grader.Grade(also).Verdict != grader.Fail {
		t.Errorf("the right way's transcript does not show its failure: %v", err)
	}
}

func TestEachWayStartsAtItsStep(t *testing.T) {
	newRig(t, `steps:
  - id: make
    do: [{run: echo $RANDOM$RANDOM >name}]
    verify: [{run: cat name, capture: {name: '(\d+)'}, expect: {stdout: {matches: '\d'}}}]
  - id: copy
    do: [{run: cat name >>copy}]
    also: [[{run: cat <name >>copy}], [{run: tee -a copy <name}]]
    wrong: [[{run: echo 1 >>copy; rm name}]]
    verify: [{run: cat copy, expect: {assert: stdout == vars.name}}]
`).want(7)
}

func TestEveryKindOfActionIsTyped(t *testing.T) {
	newRig(t, `steps:
  - id: all
    do: [{run: 'printf "a\tb!c\r\003" >done'}]
    also:
      - [{write: done, content: "a\tb!c\r\x03"}]
      - - run: "false"
        - run: no-such-program
        - run: |
            mkdir d; cd d
            cat >x <<'END'
            a	b!c
            END
        - run: printf "$(<x)\r\003" >../done
      - - run: read -rp 'First? ' a; read -rp 'Second? ' b; printf "$a\t$b\r\003" >done
          tty: true
          send: [{wait: "First? ", type: "a\r"}, {wait: "Second? ", type: "b!c\r"}]
      - - {run: 'until test -e go; do sleep 0.1; done; echo up; sleep 1000', background: server}
        - {run: 'echo >>tries; wc -l <tries', within: 1h, expect: {stdout: {equals: "2"}}}
        - run: test $(wc -l <tries) = 2 && touch go
        - {stop: server, within: 1h, expect: {stdout: {equals: up}}}
        - run: test -z "$(jobs -pr)" && printf 'a\tb!c\r\003' >done
      - - {run: sleep 1000, timeout: 2s, expect: {exit: timeout}}
        - {run: exit, when: kubernetes.minor > 1}
        - {run: mkdir done, when: kubernetes.minor < 1}
        - run: printf 'a\tb!c\r\003' >done
    verify: [{run: od -An -tx1 done, expect: {stdout: {equals: " 61 09 62 21 63 0d 03"}}}]
`).want(7)
}

func TestANearMissGetsItsChance(t *testing.T) {
	newRig(t, `steps:
  - id: late
    do: [{run: touch begun a}]
    wrong: [[{run: touch begun; (sleep 2; touch a) &}]]
    verify: [{run: test -e begun}, {run: test -e a, within: 1h}]
`).want(3, "5: near miss 1 passes step late")
}

func TestASolutionThatOnlyAScriptCanUse(t *testing.T) {
	newRig(t, `steps:
  - id: piped
    do: [{run: test -t 1 || touch a}]
    verify: [{run: test -e a}]
`).want(2, "4: the solution, typed as a person, fails step piped, at the check `test -e a` on line 5")
}

func TestAStepThatDoesItself(t *testing.T) {
	newRig(t, `steps:
  - id: second-look
    do: [{run: "true"}]
    verify: [{run: test -e seen || ! touch seen, within: 1h}]
`).want(2, "3: doing nothing passes step second-look")
}

func TestAQuestionCountsForAWayThatAnswersIt(t *testing.T) {
	newRig(t, `steps:
  - id: count
    do: [{run: echo 2 >a}]
    also:
      - [{run: echo 3 >a}, {run: lab answer held $(<a)}]
      - [{run: lab answer held It holds two}]
      - [{run: lab answer held 3}]
      - [{run: lab answer hold 2}]
    wrong:
      - [{run: lab answer held no idea}]
      - [{run: lab answer colour red}]
      - [{run: echo 3 >a}, {run: lab answer held 2}]
    verify: [{run: cat a, capture: {held: '(\d)'}, expect: {stdout: {matches: '\d'}}}]
    ask:
      - {id: held, prompt: "What does it hold?", answer: {assert: number == int(vars.held)}}
      - {id: colour, prompt: "Which?", choices: [red, blue], answer: {choice: red}}
`).want(9,
		"8: right way 3 fails step count, at the question `held` on line 16",
		"9: right way 4 cannot be judged in step count",
		"12: near miss 2 passes step count",
	)
}

func TestEachWayOfAnExamsTaskIsTriedAfterEverySetup(t *testing.T) {
	r := newRig(t, `exam: {time_limit: 1h}
steps:
- id: make
  do: [{run: touch ready/made}]
  also: [[{run: "echo >ready/made"}]]
  wrong: [[{run: touch made}]]
  verify: [{run: test -e ready/made}]
- id: mend
  setup: [{run: mkdir ready broken}]
  do: [{run: rmdir broken}]
  also: [[{run: rm -r broken}]]
  wrong: [[{run: mv broken unfair}]]
  verify: [{run: test ! -e broken}]
`)
	problems := proof.Prove(r.grader, r.run(true))
	if len(problems) != 1 || problems[0].Line != 13 {
		t.Errorf("want the last near miss alone, got\n%v", labs.Problems(problems))
	}
}
