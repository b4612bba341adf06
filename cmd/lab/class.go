package main

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"example.com/lab/grader"
	"example.com/lab/internal/class"
	"example.com/lab/internal/class/classreport"
	"example.com/lab/internal/class/gradebook"
	"example.com/lab/internal/class/handin"
	"example.com/lab/internal/class/htmlreport"
	"example.com/lab/internal/class/roster"
	"example.com/lab/internal/exit"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/outfile"
	"example.com/lab/internal/replay"
	"example.com/lab/internal/report"
	"example.com/lab/internal/shard"
)

var classFormats = []string{"text", "json", "junit", "csv", "html", "canvas", "moodle", "gradescope", "overrides"}

// classFlags are those of every command that reports on a class.
type classFlags struct {
	*outputFlags
	shard                               shard.Shard
	roster, groups, overrides, feedback string
	lms                                 gradebook.Import
	rules                               class.Rules
}

func addClassFlags(cmd *cobra.Command) *classFlags {
	f := &classFlags{outputFlags: addOutputFlags(cmd, classFormats)}
	flags := cmd.Flags()
	flags.StringVar(&f.roster, "roster", "", "a CSV `FILE` that lists the class, as Canvas or Moodle exports it")
	flags.StringVar(&f.groups, "groups", "", "a CSV `FILE` of who is in which group, if the roster does not say")
	flags.StringVar(&f.overrides, "overrides", "",
		"a CSV `FILE` of your own marks and comments; --format overrides starts one")
	flags.StringVar(&f.feedback, "feedback", "", "also write a text file for each learner into `DIR`")
	flags.StringVar(&f.lms.Assignment, "assignment", "",
		"the gradebook column's `NAME` for canvas and moodle (default: the lab's title)")
	flags.StringVar(&f.lms.Scale, "scale", "",
		"for a Moodle scale, the `PERCENTS` that earn each word after the first, such as 50,80")
	flags.BoolVar(&f.rules.Best, "best", false, "count each learner's best attempt, and not their latest")
	flags.BoolVar(&f.rules.AllowScripted, "allow-scripted", false, "give marks for transcripts that lab run made")
	flags.BoolVar(&f.rules.CountPartial, "count-partial", false,
		"put in the gradebook the score so far, where something could not be checked")
	return f
}

func (f *classFlags) addShard(cmd *cobra.Command) {
	cmd.Flags().Var(&f.shard, "shard", "take only one share of the files; lab merge joins the shares' JSON")
}

// isClass tells a class from one transcript, which gets the report that lab run printed.
func (f *classFlags) isClass(paths []string) bool {
	info, err := os.Stat(paths[0])
	many := len(paths) > 1 || err == nil && info.IsDir() || handin.IsArchive(paths[0])
	return many || !slices.Contains(report.Formats, f.format) || !f.shard.Whole() || f.namesClassFiles()
}

func (f *classFlags) namesClassFiles() bool {
	return f.roster != "" || f.overrides != "" || f.feedback != ""
}

// check refuses flags that do not go together, before any work is done.
func (f *classFlags) check(inputs ...string) error {
	if f.groups != "" && f.roster == "" {
		return fault.WithHint(fault.Inputf("--groups needs --roster"), "a file of groups can be the roster itself")
	}
	if err := f.outputFlags.check(append([]string{f.roster, f.groups, f.overrides}, inputs...)...); err != nil {
		return err
	}
	finalMarks := f.namesClassFiles() || !slices.Contains(report.Formats, f.format) && f.format != "csv"
	existing, err := os.Stat(f.file)
	switch {
	case !f.shard.Whole() && finalMarks:
		return fault.WithHint(
			fault.Inputf("a shard cannot tell which of a learner's files counts, so it gives no final marks"),
			"use --format json here, and give the roster, overrides, feedback folder and final format to `lab merge`")
	case f.roster == "" && (f.format == "canvas" || f.format == "moodle"):
		return fault.WithHint(fault.Inputf("--format %s needs --roster", f.format),
			"export the gradebook as CSV, and name that file")
	case f.format == "overrides" && err == nil && existing.Size() > 0:
		return fault.WithHint(fault.Inputf("%s exists, and may hold your marks", f.file),
			"name a new file; with --overrides it keeps the marks of the old one")
	}
	return nil
}

// readRules reads the instructor's files.
func (f *classFlags) readRules(outlines []*grader.Result) (err error) {
	f.rules.OneSubmitter = f.format == "gradescope"
	if f.roster != "" {
		f.rules.Roster, err = roster.Read(f.roster)
	}
	if f.groups != "" && err == nil {
		err = f.rules.Roster.ReadGroups(f.groups)
	}
	if f.overrides != "" && err == nil {
		f.rules.Overrides, err = class.ReadOverrides(f.overrides, outlines...)
	}
	return err
}

// grade grades the files under paths, and calls use with the class while they can still be read.
func (f *classFlags) grade(ctx context.Context, g *grader.Grader, paths []string, use func(*class.Class) error) error {
	if err := f.readRules(class.Outlines(g)); err != nil {
		return err
	}
	batch, err := handin.Find(paths...)
	if err != nil {
		return err
	}
	defer batch.Close()
	files := slices.DeleteFunc(batch.Files, func(file handin.File) bool { return f.isOwn(file.Name, g.Lab().ID) })
	grading := class.Grading{Grader: g, Shard: f.shard}
	if f.format == "html" || f.format == "json" && !f.shard.Whole() {
		grading.Work = htmlreport.Work
	}
	c, err := grading.Class(ctx, files, f.rules)
	if err != nil {
		return err
	}
	return use(c)
}

// isOwn reports whether a file among the hand-ins is the instructor's: one that this command reads or writes.
func (f *classFlags) isOwn(path, lab string) bool {
	if f.feedback != "" && gradebook.IsFeedback(path, lab) {
		return true
	}
	return slices.ContainsFunc([]string{f.file, f.roster, f.groups, f.overrides}, func(own string) bool {
		return filepath.Base(own) == filepath.Base(path) && outfile.Same(own, path)
	})
}

// publish writes the class in the format asked for, and returns its status.
// What that format may hide goes to stderr.
func (f *classFlags) publish(cmd *cobra.Command, c *class.Class, status exit.Status) error {
	lms := f.lms
	lms.Notes = cmd.ErrOrStderr()
	write := map[string]func(io.Writer, *class.Class) error{
		"text":       classreport.Text,
		"json":       classreport.JSON,
		"junit":      classreport.JUnit,
		"csv":        gradebook.CSV,
		"html":       htmlreport.Write,
		"canvas":     lms.Canvas,
		"moodle":     lms.Moodle,
		"gradescope": gradebook.Gradescope,
		"overrides":  gradebook.Overrides,
	}[f.format]
	if err := f.write(cmd, func(w io.Writer) error { return write(w, c) }); err != nil {
		return err
	}
	if f.feedback != "" {
		f.writing.Lock()
		err := gradebook.Feedback(cmd.Context(), f.feedback, c)
		f.writing.Unlock()
		if err != nil {
			return fault.Input(err)
		}
	}
	if f.format != "text" {
		if err := classreport.Warnings(cmd.ErrOrStderr(), c); err != nil {
			return err
		}
	}
	return status.Err()
}

// gradeStatus is exit 1 unless every learner passed.
func gradeStatus(c *class.Class) exit.Status {
	if c.Passed() {
		return 0
	}
	return exit.Failed
}

// replayStatus is exit 1 if a replay differs or could not be tried, and 3 if the host failed under one.
func replayStatus(c *class.Class) exit.Status {
	var worst exit.Status
	for _, row := range c.Learners {
		switch r := row.Replay; {
		case r != nil && r.HostFault:
			worst = exit.CannotCheck
		case r != nil && r.Finding == replay.Differs || r == nil && row.Status != class.Missing:
			worst = max(worst, exit.Failed)
		}
	}
	return worst
}
