//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"example.com/lab/internal/class/classtest"
	"example.com/lab/internal/program"
)

// graded runs lab grade on a class in which some fail, and returns its time and its peak memory in MB.
func (b *bench) graded(ctx context.Context, args ...string) (time.Duration, int64, error) {
	lab, err := filepath.Abs(classtest.Lab)
	if err != nil {
		return 0, 0, err
	}
	cmd := b.command(ctx, append([]string{"grade", lab}, args...)...)
	start := time.Now()
	_, err = timed(cmd)
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != 1) {
		return 0, 0, err
	}
	return time.Since(start), cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss * 1024 / 1e6, nil
}

func benchGrading(ctx context.Context, b *bench) error {
	const size = 1000
	dir := filepath.Join(b.dir, "generated-class")
	defer os.RemoveAll(dir)
	if err := classtest.Write(".", dir, size); err != nil {
		return err
	}
	syscall.Sync() // so that writing them is not timed too
	files, err := filepath.Glob(filepath.Join(dir, "*.jsonl"))
	if err != nil {
		return err
	}
	var peak int64
	grade := func(runs int, args ...string) (time.Duration, error) {
		peak = 0
		return median(runs, func() (time.Duration, error) {
			took, memory, err := b.graded(ctx, args...)
			peak = max(peak, memory)
			return took, err
		})
	}

	one, err := grade(21, files[0])
	if err != nil {
		return err
	}
	b.row("`lab grade`, one transcript", brief(one), "", "under 50 ms", one < 50*time.Millisecond)

	jq, err := median(3, func() (time.Duration, error) {
		return timed(program.Command(ctx, "jq", append([]string{"empty"}, files...)...))
	})
	if err != nil {
		return err
	}
	table, err := grade(3, dir)
	if err != nil {
		return err
	}
	b.row("`lab grade`, 1,000 transcripts generated from real ones", fmt.Sprintf("%s, %d MB", brief(table), peak),
		"`jq empty`: "+brief(jq), "at most 2x, under 200 MB", ratio(table, jq) <= 2 && peak < 200)

	roster, err := b.write("generated-roster.csv", "Student,ID,SIS Login ID,Section,Email\n"+
		numbered(size, "Generated %[1]d,%[1]d,generated-%05[1]d,A,%[1]d@example.com\n"))
	if err != nil {
		return err
	}
	for _, args := range [][]string{
		{"--format", "json"}, {"--format", "junit"}, {"--format", "csv"}, {"--format", "html"},
		{"--format", "overrides"},
		{"--format", "canvas", "--roster", roster}, {"--format", "moodle", "--roster", roster}, {"--feedback", "DIR"},
	} {
		took, err := grade(1, append(args, dir)...)
		if err != nil {
			return err
		}
		b.row(fmt.Sprintf("the same with `%s %s`", args[0], args[1]), fmt.Sprintf("%s, %d MB", brief(took), peak),
			"", "under 200 MB", peak < 200)
	}
	one, err = grade(21, files[0], "--format", "gradescope")
	if err != nil {
		return err
	}
	b.row("`lab grade --format gradescope`, one transcript", brief(one), "", "under 50 ms", one < 50*time.Millisecond)

	if err := classtest.Write(".", dir, 10*size); err != nil {
		return err
	}
	syscall.Sync()
	many, err := grade(1, dir)
	if err != nil {
		return err
	}
	b.row("`lab grade`, 10,000 generated transcripts", fmt.Sprintf("%s, %d MB", brief(many), peak),
		"1,000: "+brief(table), "about 10x (at most 12x)", ratio(many, table) <= 12)
	return nil
}
