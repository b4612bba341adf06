package proof

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"example.com/lab/grader"
	"example.com/lab/internal/runner"
	"example.com/lab/internal/shell"
	"example.com/lab/internal/text"
	"example.com/lab/internal/transcript"
	"example.com/lab/internal/wait"
	"example.com/lab/labs"
)

// lookAgain is the pause before a person repeats a command, or a check.
const lookAgain = time.Second

// A person carries out a lab's actions at a keyboard. They go on after one that fails.
type person struct {
	keyboard
	scope *grader.Scope
	jobs  map[string]string // by name: the stem of the job's shell variable and files
}

// A slip is a fault in the actions themselves, after which a way proves nothing.
type slip struct{ error }

func (p *person) do(ctx context.Context, actions []labs.Action) error {
	for i := range actions {
		a := &actions[i]
		if !p.scope.Applies(a) {
			continue
		}
		err := p.perform(ctx, a)
		if errors.Is(err, errStuck) {
			return slip{fmt.Errorf("at %s, %w", text.Quote(a.Command()), err)}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *person) perform(ctx context.Context, a *labs.Action) (err error) {
	switch {
	case a.Write != "":
		_, err = p.run(ctx, shell.WriteFile(a.Write, a.Content), nil, a.Timeout)
	case a.Background != "":
		err = p.start(ctx, a)
	case a.Stop != "":
		err = p.stop(ctx, a)
	default:
		err = p.repeat(ctx, a, p.try)
	}
	return err
}

// repeat makes tries until one meets the action or its `within` is up, and then lets its `holds` go by.
func (p *person) repeat(
	ctx context.Context, a *labs.Action, try func(context.Context, *labs.Action) (met bool, err error),
) error {
	within, cancel := p.shell.WithTimeout(ctx, a.Within)
	defer cancel()
	for {
		met, err := try(ctx, a)
		switch {
		case err != nil:
			return err
		case met:
			return wait.Sleep(ctx, a.Holds)
		case a.Within == 0 || within.Err() != nil:
			return nil
		}
		if err := wait.Sleep(ctx, lookAgain); err != nil {
			return err
		}
	}
}

func (p *person) try(ctx context.Context, a *labs.Action) (met bool, err error) {
	line, err := p.run(ctx, a.Run, a.Send, a.Timeout)
	if err != nil {
		return false, err
	}
	if runner.MayReboot(a) {
		err = p.sitOutReboot(ctx)
	}
	return p.scope.MetByLine(a, line), err
}

// sitOutReboot waits for a guest that is going down, if it is. The next line then gets a new shell.
func (p *person) sitOutReboot(ctx context.Context) error {
	shuttingDown, err := p.shell.ShuttingDown(ctx)
	if err != nil && !errors.Is(err, shell.ErrRestarted) {
		return err
	}
	epoch := p.terminal.Epoch
	if !shuttingDown && p.shell.Epoch() == epoch {
		return nil
	}
	p.close()
	p.terminal = nil
	if err := p.shell.AwaitRestart(ctx, epoch); err != nil {
		return err
	}
	return p.shell.AwaitCluster(ctx)
}

// start makes a job of the shell. Its output goes to files, where it is apart from that of later lines.
func (p *person) start(ctx context.Context, a *labs.Action) error {
	job := "lab_job_" + rand.Text()
	p.jobs[a.Background] = job
	text := fmt.Sprintf("{ %s\n} </dev/null >/tmp/%[2]s.out 2>/tmp/%[2]s.err & %[2]s=$!", a.Run, job)
	_, err := p.run(ctx, text, nil, a.Timeout)
	return err
}

// stop ends a job, which is the person's own or was left by the solution of an earlier step.
func (p *person) stop(ctx context.Context, a *labs.Action) error {
	if err := p.repeat(ctx, a, p.lookAtJob); err != nil {
		return err
	}
	job, own := p.jobs[a.Stop]
	if !own {
		_, err := p.shell.Stop(ctx, a.Stop)
		return err
	}
	delete(p.jobs, a.Stop)
	_, err := p.run(ctx, fmt.Sprintf("kill -- -$%s; wait $%[1]s; rm /tmp/%[1]s.{out,err}", job), nil, a.Timeout)
	return err
}

func (p *person) lookAtJob(ctx context.Context, a *labs.Action) (met bool, err error) {
	var result shell.Result
	if job, own := p.jobs[a.Stop]; own {
		text := fmt.Sprintf("cat /tmp/%s.out; cat /tmp/%[1]s.err >&2", job)
		result, err = p.shell.Run(ctx, shell.Command{Shell: shell.Verify, Text: text, Timeout: a.Timeout})
	} else {
		result, err = p.shell.Look(ctx, a.Stop)
	}
	return p.scope.Met(a, &transcript.Command{Output: result.Output, Exit: result.Exit, Ended: result.Ended}), err
}

// hasJobs reports whether something that the person started is still running.
func (p *person) hasJobs(ctx context.Context) (bool, error) {
	if p.terminal == nil {
		return false, nil
	}
	line, err := p.run(ctx, `echo "running: [$(jobs -pr)]"`, nil, labs.DefaultTimeout)
	if err != nil {
		return false, err
	}
	return !strings.Contains(line.Stdout, "running: []"), nil
}
