package main

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"example.com/lab/grader"
	"example.com/lab/internal/exit"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/labguest"
	"example.com/lab/internal/needs"
	"example.com/lab/internal/text"
	"example.com/lab/labs"
)

// A validation is what lab validate found in one lab.
type validation struct {
	File     string        `json:"file"`
	Lab      string        `json:"lab"`
	Valid    bool          `json:"valid"`
	Problems labs.Problems `json:"problems"`
	// Warnings do not stop a run. lab test fails on those about checks.
	Warnings labs.Problems   `json:"warnings"`
	Steps    []validatedStep `json:"steps"`
}

type validatedStep struct {
	ID      string            `json:"id"`
	Actions []validatedAction `json:"actions"`
}

// A validatedAction is an action or a question, and whether a person is held to it.
type validatedAction struct {
	Role    string `json:"role"`
	Line    int    `json:"line"`
	Command string `json:"command"`
	Asked   bool   `json:"asked"`
	Reason  string `json:"reason,omitempty"` // why it is not asked
}

func validateCommand() *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:   "validate LAB...",
		Short: "Check lab files, and show what they ask of a person",
		Long: `Check lab files without starting a guest, and report every problem with its line.
For a sound lab, show which actions a person is held to and which only lab run types.`,
		GroupID: groupAuthor,
		Args:    cobra.MinimumNArgs(1),
		ValidArgsFunction: func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
			return completeLab(cmd, nil, typed)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			var status error
			for _, arg := range args {
				v := validate(arg)
				if err := printAs(cmd.OutOrStdout(), format, v, writeActions); err != nil {
					return err
				}
				if format == "text" {
					writeFindings(cmd.ErrOrStderr(), v)
				}
				if !v.Valid {
					status = exit.BadInput
				}
			}
			return status
		},
	}
	addTextOrJSONFlag(cmd, &format)
	return cmd
}

func validate(arg string) validation {
	v := validation{File: arg, Problems: labs.Problems{}, Warnings: labs.Problems{}, Steps: []validatedStep{}}
	lab, err := labs.Load(arg)
	var g *grader.Grader
	if lab != nil {
		var compileErr error
		g, compileErr = grader.Compile(lab)
		_, filesErr := lab.ReadFiles()
		v.Lab, err = lab.ID, joinProblems(err, compileErr, filesErr, labguest.CheckNeeds(lab))
	}
	if err != nil {
		var ok bool
		v.Problems, ok = errors.AsType[labs.Problems](err)
		if !ok {
			v.Problems = labs.Problems{{File: arg, Message: err.Error(), Hint: fault.Hint(err)}}
		}
		return v
	}
	v.Valid = true
	if lab.Handout == nil { // which is meant to check nothing
		v.Warnings = append(v.Warnings, slices.Concat(g.Weaknesses(), g.Cautions(), needs.Warnings(lab))...)
	}
	for _, step := range lab.Steps {
		s := validatedStep{step.ID, []validatedAction{}}
		for _, a := range step.Do {
			d := validatedAction{Role: "do", Line: a.Line, Command: a.Command(), Asked: g.Asked(&a)}
			if !d.Asked {
				d.Reason = whyNotAsked(g, &a)
			}
			s.Actions = append(s.Actions, d)
		}
		for _, a := range step.Verify {
			s.Actions = append(s.Actions,
				validatedAction{Role: "verify", Line: a.Line, Command: a.Command(), Asked: true})
		}
		for _, q := range step.Ask {
			s.Actions = append(s.Actions, validatedAction{Role: "ask", Line: q.Line, Command: q.Prompt, Asked: true})
		}
		v.Steps = append(v.Steps, s)
	}
	return v
}

func whyNotAsked(g *grader.Grader, a *labs.Action) string {
	switch {
	case g.IsFreeLook(a):
		return "it only looks"
	case a.SolutionOnly:
		return "solution_only"
	case a.Expect == nil:
		return "no expect"
	case a.Within > 0:
		return "within"
	case a.Holds > 0:
		return "holds"
	}
	return "no call to match"
}

func writeActions(w io.Writer, v validation) error {
	if !v.Valid {
		return nil
	}
	err := writeTable(w, func(table io.Writer) {
		fmt.Fprintln(table, "STEP\tLINE\tROLE\tOF A PERSON\tACTION")
		for _, s := range v.Steps {
			id := s.ID
			for _, d := range s.Actions {
				asked := "asked"
				if !d.Asked {
					asked = "no (" + d.Reason + ")"
				}
				command := text.Safe(text.Shorten(d.Command, 72))
				fmt.Fprintf(table, "%s\t%d\t%s\t%s\t%s\n", id, d.Line, d.Role, asked, command)
				id = ""
			}
		}
	})
	fmt.Fprintf(w, "%s is valid: %s\n", text.Safe(v.File), text.Count(len(v.Steps), "step"))
	return err
}

func writeFindings(w io.Writer, v validation) {
	for _, p := range v.Warnings {
		p.Message = "warning: " + p.Message
		fmt.Fprintln(w, text.Safe(labs.Problems{p}.Error()))
	}
	if !v.Valid {
		fmt.Fprintln(w, text.Safe(v.Problems.Error()))
		fmt.Fprintf(w, "%s is not valid: %s\n", text.Safe(v.File), text.Count(len(v.Problems), "problem"))
	}
}
