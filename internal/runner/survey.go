package runner

import (
	"context"
	"errors"
	"slices"
	"time"

	"example.com/lab/internal/shell"
	"example.com/lab/internal/transcript"
	"example.com/lab/internal/wait"
	"example.com/lab/labs"
)

const (
	// A survey spreads about surveyRounds tries over its wait, and rests at most longestRest between two.
	surveyRounds = 30
	longestRest  = 5 * time.Second
	// keptTries is how many different results of one probe's wait are recorded: the latest.
	keptTries = 60
)

// A surveyed is one probe of a survey.
type surveyed struct {
	from   origin
	action *labs.Action
	tries  []try // made, and not yet recorded
}

type try struct {
	command *transcript.Command
	result  shell.Result
}

// LongestWait is the most that Survey waits for the state of these steps to come.
func (p *Player) LongestWait(steps []labs.Step) (longest time.Duration) {
	for _, probe := range p.probesOf(steps) {
		longest = max(longest, probe.action.Within)
	}
	return longest
}

func (p *Player) probesOf(steps []labs.Step) []*surveyed {
	var probes []*surveyed
	for _, step := range steps {
		actions := slices.Concat(step.Verify, p.scope.Confirmations(step.ID))
		for i := range actions {
			if a := &actions[i]; p.scope.Applies(a) {
				probes = append(probes, &surveyed{from: origin{step.ID, transcript.Verify, true}, action: a})
			}
		}
	}
	return probes
}

// Survey runs the verify of steps that get no second check: an exam's tasks, or a handout's step. Every
// `within` shares one wait, which ends early only when all are met or stopWaiting is closed. A handout cannot
// tell what is met. Then each probe is run in its turn, and the grader picks among its tries.
func (p *Player) Survey(ctx context.Context, steps []labs.Step, stopWaiting <-chan struct{}) error {
	probes := p.probesOf(steps)
	if err := p.awaitAll(ctx, probes, p.LongestWait(steps), stopWaiting); err != nil {
		return err
	}
	for _, probe := range probes {
		if err := p.recordProbe(ctx, probe); err != nil {
			return err
		}
	}
	return nil
}

func (p *Player) awaitAll(
	ctx context.Context, probes []*surveyed, longest time.Duration, stopWaiting <-chan struct{},
) error {
	within, cancel := p.shell.WithTimeout(ctx, longest)
	defer cancel()
	waiting := slices.DeleteFunc(slices.Clone(probes), func(probe *surveyed) bool { return probe.action.Within == 0 })
	for len(waiting) > 0 && !closed(stopWaiting) {
		var unmet []*surveyed
		for _, probe := range waiting {
			met, err := p.sample(ctx, probe)
			if err != nil {
				return err
			}
			if !met {
				unmet = append(unmet, probe)
			}
		}
		waiting = unmet
		if len(waiting) == 0 || within.Err() != nil {
			break
		}
		select {
		case <-time.After(min(max(longest/surveyRounds, shortestPause), longestRest)):
		case <-within.Done():
			return context.Cause(ctx)
		case <-stopWaiting:
		}
	}
	return context.Cause(ctx)
}

// sample makes a try, and keeps it if it shows something new. Tries are recorded later, as one
// probe's must stand together: another may have the same text.
func (p *Player) sample(ctx context.Context, probe *surveyed) (met bool, err error) {
	c := probe.from.command(probe.action, 0)
	result, err := p.tryProbe(ctx, probe.from, c, probe.action, false)
	if err != nil {
		return false, err
	}
	if n := len(probe.tries); n == 0 || probe.tries[n-1].result != result {
		probe.tries = append(probe.tries[max(0, n+1-keptTries):], try{c, result})
	}
	c.Output, c.Exit, c.Ended = result.Output, result.Exit, result.Ended
	return p.lab.Handout == nil && p.scope.Met(probe.action, c), nil
}

// recordProbe records the tries of a probe's wait, and then makes one more, or as many as its `holds` takes.
func (p *Player) recordProbe(ctx context.Context, probe *surveyed) error {
	for i, t := range probe.tries {
		t.command.Try = i + 1
		if err := p.record(t.command, t.result); err != nil {
			return err
		}
	}
	a := probe.action
	var since time.Time
	for n := len(probe.tries) + 1; ; n++ {
		c := probe.from.command(a, n)
		result, err := p.tryProbe(ctx, probe.from, c, a, false)
		recordErr := p.record(c, result)
		if err != nil || recordErr != nil {
			return errors.Join(err, recordErr)
		}
		if since.IsZero() {
			since = c.Start
		}
		failed := p.lab.Handout == nil && !p.scope.Met(a, c)
		if failed || c.Start.Sub(since) >= a.Holds {
			return nil
		}
		if err := wait.Sleep(ctx, min(longestPause, time.Until(since.Add(a.Holds)))); err != nil {
			return err
		}
	}
}
