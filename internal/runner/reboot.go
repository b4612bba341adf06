package runner

import (
	"context"
	"errors"

	"example.com/lab/internal/lazyregexp"
	"example.com/lab/internal/shell"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

// rebooting matches the actions after which the guest is asked whether it is going down.
// Asking after every action would cost more than most of them take.
var rebooting = lazyregexp.New(`\b(sudo|reboot|poweroff|shutdown)\b`)

// MayReboot reports whether the guest is to be asked, after a, whether it is going down.
func MayReboot(a *labs.Action) bool { return rebooting().MatchString(a.Run) }

// The statuses of a command that a shutdown has ended.
const (
	killed     = 128 + 9
	terminated = 128 + 15
)

// tryProbe makes one try at a verify. That only looks, so one that a reboot cuts short is made again.
func (p *Player) tryProbe(
	ctx context.Context, from origin, c *transcript.Command, a *labs.Action, waiting bool,
) (shell.Result, error) {
	result, err := p.try(ctx, from, a, waiting)
	if errors.Is(err, shell.ErrRestarted) {
		if err := p.shell.AwaitCluster(ctx); err != nil {
			return result, err
		}
		c.Start = now()
		result, err = p.try(ctx, from, a, waiting)
	}
	c.Finish = now()
	return result, err
}

// tryWork makes one try at any other action. If that reboots the guest, it waits until the guest is back.
func (p *Player) tryWork(
	ctx context.Context, from origin, c *transcript.Command, a *labs.Action, waiting bool,
) (shell.Result, error) {
	result, err := p.try(ctx, from, a, waiting)
	c.Finish = now()
	if !MayReboot(a) {
		return result, err
	}
	if errors.Is(err, shell.ErrRestarted) {
		return shell.Result{Ended: transcript.Rebooted}, p.shell.AwaitCluster(ctx)
	}
	if err != nil {
		return result, err
	}
	rebooted, err := p.shell.AwaitReboot(ctx)
	if err != nil || !rebooted {
		return result, err
	}
	if result.Exit == killed || result.Exit == terminated {
		result.Ended = transcript.Rebooted
	}
	return result, p.shell.AwaitCluster(ctx)
}
