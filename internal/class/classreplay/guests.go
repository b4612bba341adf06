//go:build linux

package classreplay

import (
	"context"
	"errors"

	"example.com/lab/grader"
	"example.com/lab/internal/labguest"
	"example.com/lab/internal/replay"
	"example.com/lab/internal/shell"
	"example.com/lab/internal/transcript"
	"example.com/lab/provision"
)

// Guests starts a clean guest for a learner, with their version of Kubernetes if it can.
type Guests func(ctx context.Context, g *grader.Grader, learner, kubernetes string) (replay.Guest, error)

// GuestsOn returns temporary guests on a host, whose names begin with prefix.
func GuestsOn(host *provision.Host, spec provision.Spec, prefix string) Guests {
	return func(ctx context.Context, g *grader.Grader, learner, kubernetes string) (replay.Guest, error) {
		spec, err := labguest.Spec(spec, g.Lab()) // which may be an earlier edition, with other images
		if err != nil {
			return replay.Guest{}, err
		}
		if _, err := host.Images.Releases.Find(kubernetes); err == nil && kubernetes != "" {
			spec.Kubernetes = kubernetes
		}
		guest, err := labguest.ForRun(ctx, host.For(learner), spec, labguest.Terms{Private: true, Prefix: prefix})
		if err != nil {
			return replay.Guest{}, err
		}
		disk, err := guest.Node().Disk()
		if err != nil {
			return replay.Guest{}, errors.Join(err, guest.Release())
		}
		return replay.Guest{
			Shell: shell.For(guest.Node()), Header: labguest.Header(g, guest.Info(), transcript.Person),
			Paths: []string{disk, guest.Dir()}, Teardown: guest.Release,
		}, nil
	}
}
