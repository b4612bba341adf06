package main

import "github.com/spf13/cobra"

func instructorCommands() []*cobra.Command {
	return []*cobra.Command{handoutCommand(), gradeCommand(), mergeCommand(), autograderCommand(), diffCommand()}
}
