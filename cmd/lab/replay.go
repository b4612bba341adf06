//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"example.com/lab/internal/class"
	"example.com/lab/internal/class/gradebook"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/labguest"
	"example.com/lab/internal/replay"
	"example.com/lab/internal/shell"
	"example.com/lab/internal/text"
	"example.com/lab/internal/transcript"
	"example.com/lab/provision"
)

// replayFlags say where and within what bounds transcripts are replayed.
type replayFlags struct {
	guestFlags
	like    replay.Replayer
	jobs    int
	diskMiB int64
	record  string
}

func replayCommand() *cobra.Command {
	var flags replayFlags
	cmd := &cobra.Command{
		Use: "replay LAB PATH...", Short: "Run learners' commands again, and compare the grades", GroupID: groupInstructor,
		Long: `Type each learner's commands again in a clean guest with no network, grade that,
and report each step that passed as handed in: confirmed, differs, or unverified
where something that it may rest on cannot be replayed. Marks are not changed.

Exit status: 0 if nothing differs; 1 if something does, or a learner has no
transcript to replay; 2 for bad input; 3 if the host or a guest failed.`,
		Example: "  lab replay deployment-rollback submissions.zip --jobs 4",
		Args:    cobra.MinimumNArgs(2), ValidArgsFunction: completeLab,
	}
	// No flag or setting gives untrusted commands another network, or a libvirt that is not lab's own.
	flags.network = provision.Restricted
	output := addClassFlags(cmd)
	output.addShard(cmd)
	cmd.Flags().IntVarP(&flags.jobs, "jobs", "j", 0, "guests at once (default: what free memory and cores allow)")
	cmd.Flags().StringVar(&flags.name, "name", "replay", "how the guests' names begin")
	cmd.Flags().StringVar(&flags.accel, "accel", "auto", "auto, kvm (fail rather than emulate) or tcg (emulate)")
	cmd.Flags().DurationVar(&flags.like.Timeout, "timeout", replay.DefaultTimeout, "the longest that one replay may take")
	cmd.Flags().Int64Var(&flags.diskMiB, "disk", replay.DefaultDisk>>20, "the most `MiB` that one replay may write")
	cmd.Flags().StringVar(&flags.record, "record", "", "keep the replays' own transcripts in a new folder under `DIR`")
	cmd.RunE = onHost(func(cmd *cobra.Command, host *provision.Host, args []string) error {
		if flags.jobs < 0 || flags.like.Timeout <= 0 || flags.diskMiB <= 0 || flags.diskMiB > 1<<30 {
			return fault.Inputf("--jobs, --timeout or --disk is out of range")
		}
		if err := output.check(args...); err != nil {
			return err
		}
		lab, g, err := loadLab(args[0])
		if err != nil {
			return err
		}
		spec, err := flags.spec(lab)
		if err != nil {
			return err
		}
		c, batch, err := output.grade(cmd, g, args[1:])
		if err != nil {
			return err
		}
		defer batch.Close()
		flags.like.Grader, flags.like.Disk = g, flags.diskMiB<<20
		// A shard cannot tell which of a learner's files counts.
		rows := c.Learners
		if !output.shard.Whole() {
			rows = c.Rows
		}
		if err := flags.replayAll(cmd.Context(), host, spec, rows); err != nil {
			return err
		}
		return cmp.Or(output.publish(cmd, c), replayStatus(c))
	})
	return cmd
}

// replayAll gives a Replay to each row that holds a person's transcript.
func (f *replayFlags) replayAll(ctx context.Context, host *provision.Host, spec provision.Spec, rows []*class.Row) error {
	if err := os.MkdirAll(cmp.Or(f.record, os.TempDir()), 0o755); err != nil {
		return fault.Input(err)
	}
	dir, err := os.MkdirTemp(f.record, "lab-replay-")
	if err != nil {
		return fault.Input(err)
	}
	if f.record == "" {
		defer os.RemoveAll(dir)
	} else {
		defer host.Log.Notef("The replays' transcripts are in %s", dir)
	}
	group, work := errgroup.WithContext(ctx)
	group.SetLimit(cmp.Or(f.jobs, provision.Capacity()))
	replayed := map[string]*class.Row{} // by file, which a group's members share
	for i, row := range rows {
		switch {
		case row.Result == nil || row.Group != "" && replayed[row.Name] != nil:
		case row.Result.Mode != transcript.Person:
			row.Notes = append(row.Notes, "not replayed, as no person typed it")
		default:
			replayed[row.Name] = row
			group.Go(func() error {
				return f.replayOne(work, host.For(gradebook.FileName(row.Learner)), spec, row, filepath.Join(dir, fmt.Sprint(i+1, "-", gradebook.FileName(row.Learner))))
			})
		}
	}
	err = group.Wait()
	for _, row := range rows {
		if first := replayed[row.Name]; first != nil && row.Group != "" {
			row.Replay = first.Replay
		}
	}
	return cmp.Or(err, ctx.Err())
}

func (f *replayFlags) replayOne(ctx context.Context, host *provision.Host, spec provision.Spec, row *class.Row, record string) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	t, err := row.Transcript()
	if err != nil {
		return fault.Inputf("%s: %w", text.Safe(row.Name), err)
	}
	if _, err := host.Images.Releases.Find(t.Header.Kubernetes); err == nil && t.Header.Kubernetes != "" {
		spec.Kubernetes = t.Header.Kubernetes
	}
	r, end := f.like, func(string) {}
	r.Record = record
	r.OnStep = func(id string) {
		end("")
		end = host.Log.Start("Replay step "+id, 0)
	}
	r.Up = func(ctx context.Context) (replay.Guest, error) {
		guest, err := labguest.ForRun(ctx, host, spec, labguest.Terms{Private: true, Prefix: f.name})
		if err != nil {
			return replay.Guest{}, err
		}
		disk, err := guest.Node().Disk()
		if err != nil {
			return replay.Guest{}, errors.Join(err, guest.Release())
		}
		return replay.Guest{
			Shell: shell.For(guest.Node()), Header: labguest.Header(r.Grader, guest.Info(), transcript.Person),
			Paths: []string{disk, guest.Dir()}, Teardown: guest.Release,
		}, nil
	}
	row.Replay = r.Replay(ctx, t)
	if end(""); ctx.Err() == nil {
		host.Log.Notef("Replayed: %s", row.Replay.Finding)
	}
	if f.record == "" { // a class's worth could fill the temporary folder
		kept, _ := filepath.Glob(record + "-replay-*")
		for _, path := range kept {
			err = errors.Join(err, os.Remove(path))
		}
	}
	return err
}
