//go:build linux

package provision

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"example.com/lab/provision/internal/store"
)

// A stage is one piece of the work of bringing a guest up, restoring it or stopping it.
type stage func(context.Context) error

// inOrder runs stages until one fails.
func inOrder(stages ...stage) stage {
	return func(ctx context.Context) error {
		for _, run := range stages {
			if err := run(ctx); err != nil {
				return err
			}
		}
		return nil
	}
}

// together runs stages side by side, and cuts the others short if one fails.
func together(stages ...stage) stage {
	return func(ctx context.Context) error {
		group, ctx := errgroup.WithContext(ctx)
		for _, run := range stages {
			group.Go(func() error { return run(ctx) })
		}
		return group.Wait()
	}
}

// brief makes a stage of work that cannot be cancelled.
func brief(do func() error) stage {
	return func(context.Context) error { return do() }
}

// shown runs stages under a title that the user sees.
func (g *Guest) shown(title string, stages ...stage) stage {
	return func(ctx context.Context) error {
		return g.host.Log.Stage(title, 0, func() error { return inOrder(stages...)(ctx) })
	}
}

// inTurn runs stages once there are processors for them.
func (g *Guest) inTurn(queue store.Queue, stages ...stage) stage {
	return func(ctx context.Context) error {
		return g.host.store.InTurn(ctx, queue, func() error { return inOrder(stages...)(ctx) })
	}
}

// locked runs stages with the guest to itself.
func (g *Guest) locked(stages ...stage) stage {
	return func(ctx context.Context) error {
		unlock, err := g.Lock()
		if err != nil {
			return err
		}
		defer unlock()
		return inOrder(stages...)(ctx)
	}
}

// thenUnpin runs stages, and lets go of the files that they pinned whether or not they worked.
func (g *Guest) thenUnpin(stages ...stage) stage {
	return func(ctx context.Context) error {
		err := inOrder(stages...)(ctx)
		return errors.Join(err, g.node.vm.Unpin())
	}
}

// orElse runs a stage, and undo if that fails.
func orElse(run, undo stage) stage {
	return func(ctx context.Context) error {
		err := run(ctx)
		if err == nil {
			return nil
		}
		return errors.Join(err, undo(ctx))
	}
}

// note changes the guest's record.
func (g *Guest) note(change func(*store.Record)) stage {
	return brief(func() error { return g.stored.Set(change) })
}

// becomes puts a state on record.
func (g *Guest) becomes(state State) stage {
	return g.note(func(rec *store.Record) { rec.State = state })
}
