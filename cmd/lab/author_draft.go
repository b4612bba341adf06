package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"example.com/lab/internal/author"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/outfile"
	"example.com/lab/internal/text"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

func newCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "new [NAME]",
		Short: "Write a small, commented lab to start from",
		Long: `Write a small, commented lab that is ready to run: to NAME.yaml, or with no NAME to
standard output. An existing file is never replaced.`,
		Example: "  lab new my-first-lab",
		GroupID: groupAuthor,
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			file := ""
			if len(args) > 0 {
				file = args[0]
				if filepath.Ext(file) != ".yaml" && filepath.Ext(file) != ".yml" {
					file += ".yaml"
				}
			}
			return saveLab(cmd, file, author.Starter(author.IDOf(file)), "try it with `lab test`")
		},
	}
}

func importCommand() *cobra.Command {
	var output string
	var fromRun, run bool
	cmd := &cobra.Command{
		Use:   "import FILE|FOLDER",
		Short: "Draft a lab from a written exercise, a Killercoda scenario or a transcript",
		Long: `Draft a lab from an exercise or a tutorial in Markdown or plain text, from the folder of a
Killercoda scenario or, with --transcript, from the commands and output of a real run.

Nothing is run unless you give --run. That walks the draft twice in a guest, and gives
each step probes for what it changed in the cluster. The flags for a guest go with it.

What the draft cannot decide is marked with a todo key, and lab validate refuses
the draft until each one is settled and removed.`,
		Example: "  lab import exercise.md --run --output exercise.yaml\n" +
			"  lab import scenarios/rbac --output rbac.yaml\n" +
			"  lab import --transcript transcripts/run.jsonl",
		GroupID: groupAuthor,
		Args:    cobra.ExactArgs(1),
	}
	cmd.Flags().BoolVar(&fromRun, "transcript", false, "FILE is a transcript")
	cmd.Flags().BoolVar(&run, "run", false, "run the draft in a guest, and draft probes from what each step changes")
	cmd.Flags().StringVarP(&output, "output", "o", "", "write the draft to this new `file` instead of standard output")
	rehearse := addRehearsal(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		for _, flag := range []string{"name", "kubernetes", "accel", "connect", "network", "online", "fresh"} {
			if !run && cmd.Flags().Changed(flag) {
				return fault.WithHint(fault.Inputf("--%s is for a guest", flag), "add --run, or leave it out")
			}
		}
		draft := draftFromText
		if fromRun {
			draft = draftFromTranscript
		}
		lab, err := draft(args[0])
		if err != nil {
			return err
		}
		if run {
			if err := checkNewFile(output); err != nil {
				return err
			}
			if err := rehearse(lab); err != nil {
				return err
			}
		}
		return saveDraft(cmd, output, lab)
	}
	return cmd
}

// checkNewFile spares the minutes of a run whose draft could not be saved.
func checkNewFile(file string) error {
	if file == "" || file == "-" {
		return nil
	}
	if _, err := os.Lstat(file); err == nil {
		return alreadyExists(file)
	}
	_, err := os.Stat(filepath.Dir(file))
	return fault.Input(err)
}

func alreadyExists(file string) error {
	return fault.WithHint(fault.Inputf("%s already exists", file), "choose another name, or remove it first")
}

func saveDraft(cmd *cobra.Command, file string, lab *labs.Lab) error {
	data, err := labs.Marshal(lab)
	if err != nil {
		return err
	}
	next := "`lab validate` lists what is left to settle"
	if _, err := labs.Parse(file, data); err == nil {
		next = "nothing is left to settle"
	}
	unsolved := 0
	for _, step := range lab.Steps {
		if len(step.Do) == 0 && len(step.Verify) > 0 {
			unsolved++
		}
	}
	if unsolved > 0 {
		next += "; `lab run` will fail " + text.Count(unsolved, "step") + " with no solution"
	}
	return saveLab(cmd, file, data, text.Count(len(lab.Steps), "step")+"; "+next)
}

func draftFromText(file string) (*labs.Lab, error) {
	if filepath.Ext(file) == ".jsonl" {
		return nil, fault.WithHint(fault.Inputf("%s is not Markdown", file), "add --transcript to draft from a run")
	}
	if filepath.Base(file) == author.IndexFile {
		return draftFromScenario(filepath.Dir(file))
	}
	if info, err := os.Stat(file); err == nil && info.IsDir() {
		return draftFromScenario(file)
	}
	data, err := labs.ReadFile(file)
	if err != nil {
		return nil, err
	}
	return author.FromMarkdown(file, data)
}

// draftFromScenario reads nothing outside the folder, wherever its index and its links point.
func draftFromScenario(folder string) (*labs.Lab, error) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, fault.Input(err)
	}
	defer root.Close()
	if _, err := root.Stat(author.IndexFile); err != nil {
		return nil, fault.WithHint(fault.Inputf("%s has no %s, so it is no Killercoda scenario", folder,
			author.IndexFile),
			"name one scenario's folder, or one file")
	}
	whole, err := filepath.Abs(folder) // "." has a name too
	if err != nil {
		return nil, err
	}
	return author.FromScenario(filepath.ToSlash(whole), root.FS())
}

func draftFromTranscript(file string) (*labs.Lab, error) {
	t, err := transcript.ReadFile(file)
	if err != nil {
		return nil, fault.Input(err)
	}
	return author.FromTranscript(t)
}

// saveLab writes a lab to a new file and says what comes next, or with no file prints it.
func saveLab(cmd *cobra.Command, file string, data []byte, next string) error {
	if file == "" || file == "-" {
		_, err := cmd.OutOrStdout().Write(data)
		return err
	}
	err := outfile.Create(file, data, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return alreadyExists(file)
	}
	if err != nil {
		return fault.Input(err)
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "Wrote %s: %s\n", text.Safe(file), next)
	return nil
}

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "schema",
		Short:             "Print the JSON Schema of a lab file, for editors",
		Example:           "  lab schema > lab.schema.json",
		GroupID:           groupAuthor,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			data, err := labs.Schema()
			if err == nil {
				_, err = cmd.OutOrStdout().Write(data)
			}
			return err
		},
	}
}
