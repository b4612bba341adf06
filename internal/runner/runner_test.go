//go:build linux

package runner_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/lab/grader"
	"example.com/lab/internal/exit"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/runner"
	"example.com/lab/internal/shell"
	"example.com/lab/internal/shell/shelltest"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

func TestMain(m *testing.M) { os.Exit(shelltest.Main(m)) }

type rig struct {
	runner.Config
	agent *shelltest.Agent
	t     *testing.T
}

// newRig prepares a run of a lab's text, or of the lab with every key.
func newRig(t *testing.T, text string) *rig {
	t.Helper()
	lab, err := labs.Load("testdata/every-key.yaml")
	if text != "" {
		lab, err = labs.Parse("lab.yaml", []byte("id: test\n"+text))
	}
	if err != nil {
		t.Fatal(err)
	}
	g, err := grader.Compile(lab)
	if err != nil {
		t.Fatal(err)
	}
	agent := shelltest.Start(t)
	r := &rig{runner.Config{Lab: lab, Grader: g, Shell: shell.New(agent.Dial)}, agent, t}
	r.newTranscript()
	return r
}

func (r *rig) newTranscript() {
	var err error
	r.Transcript, err = transcript.Create(filepath.Join(r.t.TempDir(), "t.jsonl"),
		transcript.Header{Lab: r.Lab.ID, LabDigest: r.Lab.Digest, Kubernetes: "1.37.2", From: r.From, To: r.To})
	if err != nil {
		r.t.Fatal(err)
	}
}

// run returns the transcript as the file has it.
func (r *rig) run(ctx context.Context) (*transcript.Transcript, error) {
	err := runner.Run(ctx, r.Config)
	t, readErr := transcript.ReadFile(r.Transcript.Path())
	if readErr != nil {
		r.t.Fatal(readErr)
	}
	return t, err
}

func (r *rig) mustRun(want grader.Verdict) *transcript.Transcript {
	r.t.Helper()
	t, err := r.run(r.t.Context())
	if result := r.Grader.Grade(t); err != nil || result.Verdict != want {
		r.t.Fatalf("error %v, result %+v\n%s", err, result, outline(t))
	}
	return t
}

func (r *rig) exists(name string) bool {
	_, err := os.Stat(filepath.Join(r.agent.Home, name))
	return err == nil
}

// outline has a line for each event, and for the last try of each action.
func outline(t *transcript.Transcript) string {
	var lines []string
	for _, record := range t.Records {
		c := record.Command
		if c == nil {
			lines = append(lines, fmt.Sprintf("%s %s", record.Event.Step, record.Event.Kind))
			continue
		}
		if c.Try > 1 {
			lines = lines[:len(lines)-1]
		}
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s %s %s: %.14s", c.Step, c.Role, c.Ended, c.Text)))
	}
	return strings.Join(lines, "\n")
}

func attempts(t *transcript.Transcript, prefix string) (all []*transcript.Command) {
	for _, record := range t.Records {
		if c := record.Command; c != nil && strings.HasPrefix(c.Text, prefix) {
			all = append(all, c)
		}
	}
	return all
}

func TestEveryKey(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	var after []string
	r.AfterStep = func(_ context.Context, step *labs.Step) error {
		after = append(after, "setup")
		if step != nil {
			after[len(after)-1] = step.ID
		}
		return nil
	}
	got := r.mustRun(grader.Pass)
	const want = `observe exit: lab cluster-er
setup exit: mkdir work; cd
start begin
start do exit: write notes/to
start do exit: cat notes/toda
start do started: echo $shared;
start do started: echo 'error: f
start verify exit: test -z "$shar
start observe exit: lab cluster-er
start done
wait begin
wait do exit: tries+=x; echo
wait do exit: n=$((n + 1));
wait do timeout: sleep 600
wait do exit: read -rp 'name
wait observe exit: lab cluster-er
wait done
finish begin
finish do exit: (sleep 0.2; to
finish do stopped: stop watcher
finish do exit: echo shared
finish observe exit: lab cluster-er
finish done
teardown exit: touch ~/torn-d
start do stopped: stop forgotten`
	if outline(got) != want {
		t.Errorf("the transcript is\n%s", outline(got))
	}
	if !slices.Equal(after, []string{"setup", "start", "wait", "finish"}) {
		t.Errorf("AfterStep was called for %v", after)
	}
	if n := len(attempts(got, "tries")); n != 3 {
		t.Errorf("`within` made %d attempts at what holds on the third", n)
	}
	errs := r.Grader.Grade(got).Errors
	if len(errs) != 1 || errs[0].Step != "start" || errs[0].Text != "error: from a forgotten job" {
		t.Errorf("the errors are %+v", errs)
	}
}

func TestFailuresDoNotStopTheLab(t *testing.T) {
	t.Parallel()
	r := newRig(t, `
steps:
  - {id: exit, do: [{run: exit 1}, {run: touch went-on}]}
  - {id: within, do: [{run: "false", within: 250ms}]}
  - {id: holds, do: [{run: 'n+=x; [ $n != xx ]', holds: 1m}]}
  - {id: timeout, do: [{run: sleep 600, timeout: 50ms}]}
  - {id: capture, do: [{run: echo a, capture: {b: (b)}}]}
  - {id: stop, do: [{run: sleep 600, background: j}, {stop: j, within: 200ms, expect: {stdout: {contains: x}}}]}
  - {id: ended, do: [{run: "true", background: j}, {stop: j, within: 1h, expect: {stdout: {contains: x}}}]}
teardown: [{run: "false"}, {run: touch torn-down}]
`)
	got := r.mustRun(grader.Fail)
	for _, step := range r.Grader.Grade(got).Steps {
		if step.Verdict != grader.Fail {
			t.Errorf("step %s: %s", step.ID, step.Verdict)
		}
	}
	if n := len(attempts(got, "n+=x")); n != 2 || !r.exists("went-on") || !r.exists("torn-down") {
		t.Errorf("the transcript is\n%s", outline(got))
	}
}

func TestToAndFrom(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	r.To = "wait"
	r.newTranscript()
	var earlier []transcript.Record
	r.AfterStep = func(context.Context, *labs.Step) error {
		earlier = r.Transcript.Transcript().Records
		return nil
	}
	first := r.mustRun(grader.Pass)
	looks := attempts(first, "stop forgotten")
	if r.exists("torn-down") || len(looks) != 1 || looks[0].Ended != transcript.Running {
		t.Errorf("the transcript is\n%s", outline(first))
	}

	r.From, r.To, r.AfterStep, r.Shell = "finish", "", nil, shell.New(r.agent.Dial)
	r.newTranscript()
	for _, record := range earlier {
		var err error
		if record.Command != nil {
			err = r.Transcript.Command(record.Command)
		} else {
			err = r.Transcript.Event(*record.Event)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	r.Lab.Steps[2].Do[2].Within = labs.DefaultTimeout // it would now wait if the capture were gone
	second := r.mustRun(grader.Pass)
	if len(attempts(second, "mkdir")) != 1 || len(attempts(second, "stop forgotten")) != 1 || !r.exists("torn-down") {
		t.Errorf("the transcript is\n%s", outline(second))
	}
}

func TestSpan(t *testing.T) {
	lab := &labs.Lab{Steps: []labs.Step{{ID: "a"}, {ID: "b"}}}
	for _, ends := range [][2]string{{"c", ""}, {"", "c"}, {"b", "a"}} {
		if _, err := runner.Span(lab, ends[0], ends[1]); !fault.IsInput(err) {
			t.Errorf("%q gave %v", ends, err)
		}
	}
}

func TestFailedSetup(t *testing.T) {
	t.Parallel()
	r := newRig(t, "setup: [{run: 'echo no luck >&2; exit 4'}]\nsteps: [{id: a, do: [{run: touch ran}]}]")
	got, err := r.run(t.Context())
	const want = "setup failed at lab.yaml:2: `echo no luck >&2; exit 4` exited 4: `no luck`"
	if err == nil || err.Error() != want || fault.Hint(err) == "" || r.exists("ran") ||
		exit.ForResult(r.Grader.Grade(got)) != 3 {
		t.Errorf("error %v, transcript\n%s", err, outline(got))
	}
}

func TestInterruptKeepsTheTranscriptAndEndsJobs(t *testing.T) {
	t.Parallel()
	r := newRig(t, `steps: [{id: a, do: [{run: 'echo $$; >job; sleep 600', background: j}, `+
		`{run: '>began; sleep 600'}]}]`)
	ctx, interrupt := context.WithCancel(t.Context())
	go func() {
		shelltest.Eventually(t, "the command runs", func() bool { return r.exists("began") && r.exists("job") })
		interrupt()
	}()
	got, err := r.run(ctx)
	if !errors.Is(err, context.Canceled) || got.End.Outcome != transcript.Interrupted {
		t.Fatalf("error %v, end %+v", err, got.End)
	}
	pid := strings.TrimSpace(attempts(got, "stop j")[0].Stdout)
	if _, err := os.Stat("/proc/" + pid); err == nil {
		t.Errorf("job %q is still there", pid)
	}
}

func TestLostGuestIsNotTheLabsFault(t *testing.T) {
	t.Parallel()
	r := newRig(t, `steps: [{id: a, do: [{run: "true"}]}, {id: b, do: [{run: "true"}]}]`)
	r.AfterStep = func(_ context.Context, step *labs.Step) error {
		if step != nil {
			r.agent.Stop()
		}
		return nil
	}
	got, err := r.run(t.Context())
	result := r.Grader.Grade(got)
	if err == nil || !strings.HasSuffix(outline(got), "b do lost: true") || exit.ForResult(result) != 3 ||
		result.Steps[1].Verdict != grader.Error {
		t.Errorf("error %v, result %+v", err, result)
	}
}

// newPersonRig is newRig with a person's transcript.
func newPersonRig(t *testing.T, text string) *rig {
	t.Helper()
	r := newRig(t, text)
	header := transcript.Header{Mode: transcript.Person, Lab: r.Lab.ID, LabDigest: r.Lab.Digest}
	var err error
	r.Transcript, err = transcript.Create(filepath.Join(t.TempDir(), "t.jsonl"), header)
	r.check(err)
	return r
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// player returns a new one, as each of a learner's commands has.
func (r *rig) player() *runner.Player {
	return runner.NewPlayer(r.Lab, r.Grader, r.Shell, r.Transcript)
}

func (r *rig) graded(step string) grader.StepResult {
	return r.Grader.GradeStep(r.Transcript.Transcript(), step)
}

const capturingLab = `
steps:
  - id: make
    do: [{run: mkdir -p ~/away; cd ~/away; echo $RANDOM$RANDOM >~/made}]
    verify: [{run: cat made, capture: {name: '(\d+)'}}]
  - id: keep
    verify: [{run: cat made, holds: 200ms, expect: {assert: stdout.trim() == vars.name}}]
`

func TestLaterStepsReadWhatACatchUpCaptured(t *testing.T) {
	t.Parallel()
	r := newPersonRig(t, capturingLab)
	r.check(r.player().Check(t.Context(), &r.Lab.Steps[0], nil))
	for range 2 { // the first may have been cut short, and undone
		r.check(r.player().CatchUp(t.Context(), &r.Lab.Steps[0], 0, func(*labs.Action) {}))
	}
	if probes := attempts(r.Transcript.Transcript(), "cat made"); probes[1].Exit != 0 {
		t.Errorf("the catch-up's verify did not start at home: %+v", probes[1])
	}
	r.check(r.player().Check(t.Context(), &r.Lab.Steps[1], nil))
	if step := r.graded("keep"); step.Verdict != grader.Pass {
		t.Errorf("the step after the catch-up is %+v", step)
	}
}

func TestBrokenGuestFailsEveryProbeAndExcusesNothing(t *testing.T) {
	t.Parallel()
	r := newPersonRig(t, capturingLab+`
  - id: silence
    verify:
      - {run: "true"}
      - {run: sleep 600, timeout: 50ms, expect: {exit: timeout}}
`)
	r.check(r.player().FailCheck(&r.Lab.Steps[0]))
	r.check(os.WriteFile(filepath.Join(r.agent.Home, "made"), []byte("1\n"), 0o600))
	r.check(r.player().Check(t.Context(), &r.Lab.Steps[1], nil))
	r.check(r.player().FailCheck(&r.Lab.Steps[2]))
	r.check(r.Transcript.End(transcript.Finished, ""))
	recorded, err := transcript.ReadFile(r.Transcript.Path())
	r.check(err)
	result := r.Grader.Grade(recorded)
	for _, step := range result.Steps {
		for _, check := range step.Checks {
			if check.Verdict != grader.Fail {
				t.Errorf("in step %s: %+v", step.ID, check)
			}
		}
	}
	if result.HostFault || exit.ForResult(result) != 1 {
		t.Errorf("the result is %+v", result)
	}
}

// A slowGuest is the local agent, with limits that run out only when the test says.
type slowGuest struct {
	*shelltest.Agent
	timeUp context.Context
}

func (g slowGuest) DialAgent(ctx context.Context) (net.Conn, error) { return g.Dial(ctx) }

func (slowGuest) CheckHost() error { return nil }

func (g slowGuest) WithTimeout(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	if limit < shell.Patience {
		context.AfterFunc(g.timeUp, cancel)
	}
	return ctx, cancel
}

func TestLimitsGoByTheGuestsRunningTime(t *testing.T) {
	t.Parallel()
	r := newRig(t, `
steps:
  - id: starved
    do:
      - {run: sleep 0.2, timeout: 1ms}
      - {run: 'n+=x; [ $n = xxxx ]', within: 1ms}
  - id: running
    do:
      - {run: sleep 600, timeout: 1ms, expect: {exit: timeout}}
      - {run: 'test $? = 124', timeout: 1h}
`)
	timeUp, end := context.WithCancel(t.Context())
	defer end()
	r.Shell = shell.For(slowGuest{r.agent, timeUp})
	r.AfterStep = func(_ context.Context, step *labs.Step) error {
		if step != nil {
			end()
		}
		return nil
	}
	r.mustRun(grader.Pass)
}

func TestRunGoesOnWhenAnActionTakesTheAgentDown(t *testing.T) {
	t.Parallel()
	r := newRig(t, `
steps:
  - id: down
    do: [{run: ': reboot; kill -9 $PPID'}]
    verify: [{run: 'test -e looked || { >looked; kill -9 $PPID; }'}]
  - {id: after, do: [{run: "true"}]}
`)
	r.Shell = shell.New(func(ctx context.Context) (net.Conn, error) {
		if conn, err := r.agent.Dial(ctx); err == nil {
			return conn, nil
		}
		r.agent.Restart()
		return r.agent.Dial(ctx)
	})
	got := outline(r.mustRun(grader.Pass))
	if !strings.Contains(got, "down do reboot: : reboot; kill\ndown verify exit:") {
		t.Errorf("the transcript is\n%s", got)
	}
}
