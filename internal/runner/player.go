package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/lab/grader"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/shell"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

// The pause between tries grows from the first of these to the second.
const (
	shortestPause = 100 * time.Millisecond
	longestPause  = 950 * time.Millisecond
)

// A Player carries out a lab's actions in a guest and records every try.
// Its errors are the host's or the guest's, never an action's own.
type Player struct {
	lab    *labs.Lab
	shell  *shell.Client
	writer *transcript.Writer
	scope  *grader.Scope
	jobs   []*transcript.Command // the records that started those still open
}

// NewPlayer returns a Player that goes on from what w already holds, with the
// captures and the open jobs that those records left.
func NewPlayer(lab *labs.Lab, g *grader.Grader, sh *shell.Client, w *transcript.Writer) *Player {
	t := w.Transcript()
	p := &Player{lab: lab, shell: sh, writer: w, scope: g.ScopeAfter(t)}
	for _, r := range t.Counted() {
		if r.Command != nil {
			p.followJobs(r.Command)
		}
	}
	return p
}

// Setup notes the errors that the cluster has already, then runs the lab's setup.
func (p *Player) Setup(ctx context.Context) error {
	if err := p.shell.Reset(ctx); err != nil {
		return err
	}
	if err := p.Observe(ctx, ""); err != nil {
		return err
	}
	for i := range p.lab.Setup {
		a := &p.lab.Setup[i]
		last, met, err := p.act(ctx, part{role: transcript.Setup}, a, nil)
		if err != nil {
			return fmt.Errorf("setup: %w", err)
		}
		if !met {
			return p.setupError(a, last)
		}
	}
	return nil
}

func (p *Player) setupError(a *labs.Action, c *transcript.Command) error {
	how := fmt.Sprintf("exited %d", c.Exit)
	switch {
	case c.Ended == transcript.TimedOut:
		how = fmt.Sprintf("timed out after %s", a.Timeout)
	case c.Exit == 0:
		how = "did not give what the lab expects"
	}
	if said := strings.TrimSpace(cmp.Or(c.Stderr, c.Stdout)); said != "" {
		how += ": " + brief(said[strings.LastIndexByte(said, '\n')+1:])
	}
	return fault.WithHint(fmt.Errorf("setup failed at %s:%d: %s %s", p.lab.File, a.Line, brief(c.Text), how),
		"its whole output is in %s", p.writer.Path())
}

// Play carries out each action, whether or not the earlier ones went as expected.
func (p *Player) Play(ctx context.Context, step string, role transcript.Role, actions []labs.Action) error {
	probes := role == transcript.Verify || role == transcript.Probe
	return p.play(ctx, part{step, role, probes}, actions)
}

// A part is the place of some actions in a lab, and why they are run.
type part struct {
	step   string
	role   transcript.Role
	probes bool // they are a verify, and so run in that shell
}

func (p *Player) play(ctx context.Context, in part, actions []labs.Action) error {
	for i := range actions {
		if _, _, err := p.act(ctx, in, &actions[i], nil); err != nil {
			return err
		}
	}
	return nil
}

// CatchUp runs a step's solution for a person. It calls show before each action of its `do`.
// Unless terminal is 0, the solution starts from that terminal's directory and variables, and leaves it its own.
func (p *Player) CatchUp(ctx context.Context, step *labs.Step, terminal int, show func(*labs.Action)) error {
	if terminal == 0 {
		return p.solve(ctx, step, show)
	}
	if err := p.shell.Lend(ctx, terminal); err != nil {
		return err
	}
	if err := p.solve(ctx, step, show); err != nil {
		return err
	}
	return p.shell.Return(ctx, terminal)
}

func (p *Player) solve(ctx context.Context, step *labs.Step, show func(*labs.Action)) error {
	for i := range step.Do {
		show(&step.Do[i])
		if err := p.Play(ctx, step.ID, transcript.CatchUp, step.Do[i:i+1]); err != nil {
			return err
		}
	}
	// The next step starts from the state that these wait for, and may read what they capture.
	if err := p.play(ctx, part{step.ID, transcript.CatchUp, true}, step.Verify); err != nil {
		return err
	}
	// The errors that the solution causes are this step's, and not the next one's.
	return p.Observe(ctx, step.ID)
}

// FailCheck records, in place of a Check, that a person's guest is in no state to be checked.
func (p *Player) FailCheck(step *labs.Step) error {
	for i := range step.Verify {
		a := &step.Verify[i]
		if !p.scope.Applies(a) {
			continue
		}
		c := part{step.ID, transcript.Verify, true}.command(a, 1)
		if err := p.record(c, shell.Result{Ended: transcript.Unanswered}); err != nil {
			return err
		}
	}
	return nil
}

// command begins the record of a try at a.
func (in part) command(a *labs.Action, try int) *transcript.Command {
	return &transcript.Command{
		Step: in.step, Role: in.role, Try: try, Text: a.Command(), Job: cmp.Or(a.Background, a.Stop), Start: now(),
	}
}

// Check runs a step's verify for someone who is waiting, then reads the cluster's
// errors. It gives a `within` its time only until hurry is closed or a probe has failed.
func (p *Player) Check(ctx context.Context, step *labs.Step, hurry <-chan struct{}) error {
	for i := range step.Verify {
		_, met, err := p.act(ctx, part{step.ID, transcript.Verify, true}, &step.Verify[i], hurry)
		if err != nil {
			return err
		}
		if !met {
			hurry = AtOnce()
		}
	}
	return p.Observe(ctx, step.ID)
}

// AtOnce is the hurry of someone who will not wait at all.
func AtOnce() <-chan struct{} {
	hurry := make(chan struct{})
	close(hurry)
	return hurry
}

// Close records the output of the jobs that are still open, then ends them and
// everything else that the lab's shells started.
func (p *Player) Close(ctx context.Context) error {
	if err := p.StopJobs(ctx); err != nil {
		return err
	}
	return p.shell.Reset(ctx)
}

// StopJobs ends the jobs that are still open, and records their output.
func (p *Player) StopJobs(ctx context.Context) error { return p.recordJobs(ctx, p.shell.Stop) }

// recordJobs records each open job's output under the step that started it.
func (p *Player) recordJobs(ctx context.Context, get func(context.Context, string) (shell.Result, error)) error {
	for _, job := range slices.Clone(p.jobs) {
		stop := labs.Action{Stop: job.Job}
		c := &transcript.Command{Step: job.Step, Role: job.Role, Try: 1, Text: stop.Command(), Job: job.Job, Start: now()}
		result, err := get(ctx, job.Job)
		if err != nil {
			return err // with no record: a lost one would put the whole step in doubt
		}
		if err := p.record(c, result); err != nil {
			return err
		}
	}
	return nil
}

// Observe records the cluster's errors under a step.
func (p *Player) Observe(ctx context.Context, step string) error {
	c := &transcript.Command{Step: step, Role: transcript.Observe, Try: 1, Text: shell.ObserveText, Start: now()}
	result, err := p.shell.Observe(ctx)
	return errors.Join(err, p.record(c, result))
}

// act makes as many tries at an action as it calls for, and returns the last.
func (p *Player) act(
	ctx context.Context, in part, a *labs.Action, hurry <-chan struct{},
) (last *transcript.Command, met bool, err error) {
	if !p.scope.Applies(a) {
		return nil, true, nil
	}
	within, cancel := p.shell.WithTimeout(context.WithoutCancel(ctx), a.Within)
	defer cancel()
	try := p.tryWork
	if in.probes {
		try = p.tryProbe
	}
	waiting := a.Within > 0 || a.Holds > 0 // a stop only looks at its job while this is so
	var passingSince time.Time
	for n, pause := 1, shortestPause; ; n, pause = n+1, min(2*pause, longestPause) {
		last = in.command(a, n)
		result, err := try(ctx, last, a, waiting)
		recordErr := p.record(last, result)
		if err := errors.Join(err, recordErr); err != nil || in.role == transcript.Probe {
			return last, false, err
		}
		met = p.scope.Met(a, last)
		if !met {
			passingSince = time.Time{}
		} else if passingSince.IsZero() {
			passingSince = last.Start
		}
		outOfTime := a.Within == 0 || within.Err() != nil || closed(hurry)
		settled := met && last.Start.Sub(passingSince) >= a.Holds || !met && outOfTime
		switch {
		case settled && last.Ended == transcript.Running:
			waiting = false
			continue
		case settled, a.Run == "" && last.Ended != transcript.Running:
			return last, met, nil
		}
		// Polling takes the CPU from the cluster, so rest as long as the try took.
		rest := min(max(pause, last.Finish.Sub(last.Start)), longestPause)
		timeUp := within.Done()
		if met {
			rest, timeUp = min(rest, time.Until(passingSince.Add(a.Holds))), nil
		}
		select {
		case <-time.After(rest):
		case <-timeUp:
		case <-ctx.Done():
			// The tries so far do not show how the action would have ended.
			lost := in.command(a, n+1)
			return lost, false, errors.Join(context.Cause(ctx), p.record(lost, shell.Result{Ended: transcript.Lost}))
		}
	}
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// try makes one try.
func (p *Player) try(ctx context.Context, in shell.Name, a *labs.Action, waiting bool) (shell.Result, error) {
	cmd := shell.Command{Shell: in, Text: a.Run, Timeout: a.Timeout, TTY: a.TTY}
	for _, keys := range a.Send {
		cmd.Send = append(cmd.Send, shell.Keys{Wait: keys.Wait, Type: keys.Type})
	}
	switch {
	case a.Stop != "":
		return p.stop(ctx, a.Stop, waiting)
	case a.Background != "":
		return p.shell.Start(ctx, a.Background, cmd)
	case a.Write != "":
		cmd.Text = shell.WriteFile(a.Write, a.Content)
	}
	return p.shell.Run(ctx, cmd)
}

func (p *Player) stop(ctx context.Context, job string, waiting bool) (shell.Result, error) {
	if waiting {
		if result, err := p.shell.Look(ctx, job); result.Ended != transcript.Exited {
			return result, err
		}
	}
	return p.shell.Stop(ctx, job)
}

// record completes c and writes it, which also redacts it.
func (p *Player) record(c *transcript.Command, r shell.Result) error {
	c.Output, c.Exit, c.Ended = r.Output, r.Exit, r.Ended
	if c.Finish.IsZero() {
		c.Finish = now()
	}
	p.followJobs(c)
	return p.writer.Command(c)
}

func (p *Player) followJobs(c *transcript.Command) {
	if c.Job == "" || c.Ended == transcript.Running || c.Ended == transcript.Lost {
		return
	}
	p.jobs = slices.DeleteFunc(p.jobs, func(open *transcript.Command) bool { return open.Job == c.Job })
	if c.Ended == transcript.Started {
		p.jobs = append(p.jobs, c)
	}
}

// now has no monotonic reading, so `holds` is timed here as the grader will time it.
func now() time.Time { return time.Now().UTC() }
