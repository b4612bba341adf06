package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"example.com/lab/grader"
	"example.com/lab/internal/shell"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

// A Player carries out a lab's actions in a guest and records every try.
// Its errors are the host's or the guest's, never an action's own.
type Player struct {
	// ShowOutput, if set, is given the last try of each action of a solution that CatchUp runs.
	ShowOutput func(*transcript.Command)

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

// Play carries out each action, whether or not the earlier ones went as expected.
func (p *Player) Play(ctx context.Context, step string, role transcript.Role, actions []labs.Action) error {
	probes := role == transcript.Verify || role == transcript.Probe
	return p.play(ctx, origin{step, role, probes}, actions)
}

// An origin is the place of some actions in a lab, and why they are run.
type origin struct {
	step   string
	role   transcript.Role
	probes bool // they are a verify, and so run in that shell
}

func (p *Player) play(ctx context.Context, from origin, actions []labs.Action) error {
	for i := range actions {
		if _, _, err := p.perform(ctx, from, &actions[i], nil); err != nil {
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
	if err := p.shell.CopyStateToShell(ctx, terminal); err != nil {
		return err
	}
	if err := p.solve(ctx, step, show); err != nil {
		return err
	}
	return p.shell.CopyStateToTerminal(ctx, terminal)
}

func (p *Player) solve(ctx context.Context, step *labs.Step, show func(*labs.Action)) error {
	for i := range step.Do {
		show(&step.Do[i])
		last, _, err := p.perform(ctx, origin{step: step.ID, role: transcript.CatchUp}, &step.Do[i], nil)
		if err != nil {
			return err
		}
		if last != nil && p.ShowOutput != nil {
			p.ShowOutput(last)
		}
	}
	// The next step starts from the state that these wait for, and may read what they capture.
	if err := p.play(ctx, origin{step.ID, transcript.CatchUp, true}, step.Verify); err != nil {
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
		c := origin{step.ID, transcript.Verify, true}.command(a, 1)
		if err := p.record(c, shell.Result{Ended: transcript.Unanswered}); err != nil {
			return err
		}
	}
	return nil
}

// command begins the record of a try at a.
func (from origin) command(a *labs.Action, try int) *transcript.Command {
	return &transcript.Command{
		Step: from.step, Role: from.role, Try: try, Text: a.Command(), Job: cmp.Or(a.Background, a.Stop), Start: now(),
	}
}

// Check runs a step's verify for someone who is waiting, then reads the cluster's errors and activity.
// It gives a `within` its time only until stopWaiting is closed or a probe has failed.
func (p *Player) Check(ctx context.Context, step *labs.Step, stopWaiting <-chan struct{}) error {
	probes := slices.Concat(step.Verify, p.scope.Confirmations(step.ID))
	for i := range probes {
		_, met, err := p.perform(ctx, origin{step.ID, transcript.Verify, true}, &probes[i], stopWaiting)
		if err != nil {
			return err
		}
		if !met {
			stopWaiting = NoWait()
		}
	}
	return p.observe(ctx, step.ID, p.shell.ObserveActivity)
}

// NoWait returns a closed channel, with which Check gives no `within` any time.
func NoWait() <-chan struct{} {
	stopWaiting := make(chan struct{})
	close(stopWaiting)
	return stopWaiting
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
		c := &transcript.Command{
			Step: job.Step, Role: job.Role, Try: 1, Text: stop.Command(), Job: job.Job, Start: now(),
		}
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
	return p.observe(ctx, step, p.shell.Observe)
}

func (p *Player) observe(ctx context.Context, step string, read func(context.Context) (shell.Result, error)) error {
	c := &transcript.Command{Step: step, Role: transcript.Observe, Try: 1, Text: shell.ObserveText, Start: now()}
	result, err := read(ctx)
	recordErr := p.record(c, result)
	return errors.Join(err, recordErr)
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
