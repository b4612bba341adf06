//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"example.com/lab/internal/class/classtest"
	"example.com/lab/internal/program"
)

// graded runs lab grade on a class in which some fail, and returns its median time and its peak memory in MB.
func (b *bench) graded(ctx context.Context, runs int, args ...string) (took time.Duration, peak int64) {
	lab := must(filepath.Abs(classtest.Lab))
	var times []time.Duration
	for range runs {
		cmd := b.command(ctx, append([]string{"grade", lab}, args...)...)
		start := time.Now()
		_, err := timed(cmd)
		times = append(times, time.Since(start))
		if cmd.ProcessState.ExitCode() != 1 {
			check(err)
		}
		peak = max(peak, cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss*1024/1e6)
	}
	return middle(times), peak
}

func benchGrading(ctx context.Context, b *bench) {
	const size = 1000
	dir := filepath.Join(b.dir, "generated-class")
	defer os.RemoveAll(dir)
	check(classtest.Write(".", dir, size))
	syscall.Sync() // so that writing them is not timed too
	files := must(filepath.Glob(filepath.Join(dir, "*.jsonl")))

	one, _ := b.graded(ctx, 21, files[0])
	b.row("`lab grade`, one transcript", brief(one), "", "under 50 ms", one < 50*time.Millisecond)

	jq := must(median(3, func() (time.Duration, error) {
		return timed(program.Command(ctx, "jq", append([]string{"empty"}, files...)...))
	}))
	table, peak := b.graded(ctx, 3, dir)
	b.row("`lab grade`, 1,000 transcripts generated from real ones", fmt.Sprintf("%s, %d MB", brief(table), peak),
		"`jq empty`: "+brief(jq), "at most 2x, under 200 MB", ratio(table, jq) <= 2 && peak < 200)

	roster := b.write("generated-roster.csv", "Student,ID,SIS Login ID,Section,Email\n"+
		numbered(size, "Generated %[1]d,%[1]d,generated-%05[1]d,A,%[1]d@example.com\n"))
	for _, args := range [][]string{
		{"--format", "json"}, {"--format", "junit"}, {"--format", "csv"}, {"--format", "html"},
		{"--format", "overrides"},
		{"--format", "canvas", "--roster", roster}, {"--format", "moodle", "--roster", roster}, {"--feedback", "DIR"},
	} {
		took, peak := b.graded(ctx, 1, append(args, dir)...)
		b.row(fmt.Sprintf("the same with `%s %s`", args[0], args[1]), fmt.Sprintf("%s, %d MB", brief(took), peak),
			"", "under 200 MB", peak < 200)
	}
	one, _ = b.graded(ctx, 21, files[0], "--format", "gradescope")
	b.row("`lab grade --format gradescope`, one transcript", brief(one), "", "under 50 ms", one < 50*time.Millisecond)

	check(classtest.Write(".", dir, 10*size))
	syscall.Sync()
	many, peak := b.graded(ctx, 1, dir)
	b.row("`lab grade`, 10,000 generated transcripts", fmt.Sprintf("%s, %d MB", brief(many), peak),
		"1,000: "+brief(table), "about 10x (at most 12x)", ratio(many, table) <= 12)
}
