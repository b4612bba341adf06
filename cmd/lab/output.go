package main

import (
	"bytes"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"example.com/lab/grader"
	"example.com/lab/internal/exit"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/outfile"
	"example.com/lab/internal/report"
	"example.com/lab/internal/wait"
)

// outputFlags are --format and --output.
type outputFlags struct {
	format, file string
	formats      []string

	inputs  []string   // as check was given them
	writing sync.Mutex // held while there may be a temporary file
}

// addOutputFlags gives cmd --format, which takes one of formats, and --output.
func addOutputFlags(cmd *cobra.Command, formats []string) *outputFlags {
	o := &outputFlags{formats: formats}
	cmd.Flags().StringVar(&o.format, "format", formats[0], "one of: "+strings.Join(formats, ", "))
	cmd.Flags().StringVarP(&o.file, "output", "o", "", "write to `FILE` and not to stdout")
	complete := cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("format", complete))
	return o
}

func (o *outputFlags) toStdout() bool {
	return o.file == "" || o.file == "-" || o.file == "/dev/stdout"
}

func (o *outputFlags) kind() outfile.Kind {
	switch o.format {
	case "canvas", "moodle":
		return outfile.Import
	case "zip":
		return outfile.Autograder
	}
	return outfile.Report
}

// check refuses, before any work is done, flags that could not be honoured
// after it, and an --output that would destroy one of inputs or anyone's work.
func (o *outputFlags) check(inputs ...string) error {
	if !slices.Contains(o.formats, o.format) {
		return report.UnknownFormat(o.format, o.formats)
	}
	if o.toStdout() {
		return nil
	}
	o.inputs = inputs
	if err := outfile.Check(o.file, o.kind(), inputs...); err != nil {
		return err
	}
	return fault.Input(outfile.Prepare(o.file))
}

// write sends what render writes to --output, or else to stdout.
func (o *outputFlags) write(cmd *cobra.Command, render func(io.Writer) error) error {
	if o.toStdout() {
		return render(cmd.OutOrStdout())
	}
	var text bytes.Buffer
	if err := render(&text); err != nil {
		return err
	}
	// The work may have taken hours, and a file may have come since the first check.
	if err := outfile.Check(o.file, o.kind(), o.inputs...); err != nil {
		return err
	}
	if info, err := os.Stat(o.file); err != nil || info.Mode().IsRegular() { // a pipe may never be read
		o.writing.Lock()
		defer o.writing.Unlock()
	}
	return outfile.Write(o.file, text.Bytes(), 0o666)
}

// results writes results and returns the exit status of the worst, if any did not pass.
func (o *outputFlags) results(cmd *cobra.Command, results ...*grader.Result) error {
	err := o.write(cmd, func(w io.Writer) error { return report.Write(w, o.format, results...) })
	if err != nil {
		return err
	}
	var worst exit.Status
	for _, r := range results {
		worst = max(worst, exit.ForResult(r))
	}
	return worst.Err()
}

// abandonOnSignal makes a command return at once on Ctrl-C, leaving its work for the program's exit
// to end. It is for commands that have nothing to undo but a file that is half written.
func (o *outputFlags) abandonOnSignal(cmd *cobra.Command) *cobra.Command {
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		err := wait.OrAbandon(cmd.Context(), func() error { return run(cmd, args) })
		if cmd.Context().Err() != nil {
			o.writing.Lock() // for good, so that no other file is begun
		}
		return err
	}
	return cmd
}
