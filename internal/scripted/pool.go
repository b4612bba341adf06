//go:build linux

package scripted

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"

	"example.com/lab/internal/transcript"
	"example.com/lab/provision"
)

// ExecuteAll carries out runs side by side, at most jobs at once, or with 0 as many as the host has room for.
// One that fails does not stop the others. For each it returns what Execute did.
func ExecuteAll(ctx context.Context, runs []Run, jobs int) ([]*transcript.Transcript, []error) {
	transcripts := make([]*transcript.Transcript, len(runs))
	errs := make([]error, len(runs))
	several := len(runs) > 1
	var group errgroup.Group
	group.SetLimit(cmp.Or(jobs, provision.Capacity()))
	for i, run := range runs {
		name := strings.TrimSpace(run.Grader.Lab().ID + " " + run.Spec.Kubernetes)
		if several {
			run.private = true
			run.Host = run.Host.For(name)
		}
		group.Go(func() error {
			if ctx.Err() != nil {
				return nil
			}
			transcripts[i], errs[i] = run.Execute(ctx)
			if errs[i] != nil && several {
				errs[i] = fmt.Errorf("%s: %w", name, errs[i])
			}
			return nil
		})
	}
	_ = group.Wait() // the errors are in errs
	return transcripts, errs
}
