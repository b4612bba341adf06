package main

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"example.com/lab/internal/class/gradebook"
	"example.com/lab/internal/text"
)

func autograderCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "autograder LAB", Short: "Write the zip that makes Gradescope grade a lab", GroupID: groupInstructor,
		Args: cobra.ExactArgs(1), ValidArgsFunction: completeLab,
	}
	output := &outputFlags{format: "zip", formats: []string{"zip"}}
	cmd.Flags().StringVarP(&output.file, "output", "o", "autograder.zip", "the `FILE` to write")
	binary := cmd.Flags().String("binary", "", "the `FILE` of a lab built for x86-64 Linux (default: this program)")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if *binary == "" {
			*binary, err = os.Executable()
			if err != nil {
				return err
			}
		}
		if _, _, err := loadLab(args[0]); err != nil {
			return err
		}
		if err := output.check(args[0], *binary); err != nil {
			return err
		}
		write := func(w io.Writer) error { return gradebook.Autograder(w, args[0], *binary) }
		if err := output.write(cmd, write); err != nil {
			return err
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "Wrote %s. Upload it under Configure Autograder.\n", text.Safe(output.file))
		return nil
	}
	return output.abandonOnSignal(cmd)
}
