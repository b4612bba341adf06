package runner

import (
	"context"
	"errors"
	"time"

	"example.com/lab/internal/shell"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

// The pause between tries grows from the first of these to the second.
const (
	shortestPause = 100 * time.Millisecond
	longestPause  = 950 * time.Millisecond
)

// perform makes as many tries at an action as it calls for, and returns the last.
func (p *Player) perform(
	ctx context.Context, from origin, a *labs.Action, stopWaiting <-chan struct{},
) (last *transcript.Command, met bool, err error) {
	if !p.scope.Applies(a) {
		return nil, true, nil
	}
	within, cancel := p.shell.WithTimeout(context.WithoutCancel(ctx), a.Within)
	defer cancel()
	try := p.tryWork
	if from.probes {
		try = p.tryProbe
	}
	waiting := a.Within > 0 || a.Holds > 0 // a stop only looks at its job while this is so
	var passingSince time.Time
	pause := shortestPause
	for n := 1; ; n++ {
		last = from.command(a, n)
		result, err := try(ctx, from, last, a, waiting)
		recordErr := p.record(last, result)
		err = errors.Join(err, recordErr)
		if err != nil || from.role == transcript.Probe {
			return last, false, err
		}
		met = p.scope.Met(a, last)
		if !met {
			passingSince = time.Time{}
		} else if passingSince.IsZero() {
			passingSince = last.Start
		}
		outOfTime := a.Within == 0 || within.Err() != nil || closed(stopWaiting)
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
		pause = min(2*pause, longestPause)
		timeUp := within.Done()
		if met {
			rest = min(rest, time.Until(passingSince.Add(a.Holds)))
			timeUp = nil
		}
		select {
		case <-time.After(rest):
		case <-timeUp:
		case <-ctx.Done():
			// The tries so far do not show how the action would have ended.
			lost := from.command(a, n+1)
			recordErr := p.record(lost, shell.Result{Ended: transcript.Lost})
			return lost, false, errors.Join(context.Cause(ctx), recordErr)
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
func (p *Player) try(ctx context.Context, from origin, a *labs.Action, waiting bool) (shell.Result, error) {
	in, text := p.place(from, a.Run)
	cmd := shell.Command{Shell: in, Text: text, Timeout: a.Timeout, TTY: a.TTY}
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
		result, err := p.shell.Look(ctx, job)
		if result.Ended != transcript.Exited {
			return result, err
		}
	}
	return p.shell.Stop(ctx, job)
}
