package main

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"example.com/lab/internal/reply"
	"example.com/lab/internal/report"
	"example.com/lab/internal/text"
	"example.com/lab/labs"
)

// A labSummary is one line of lab list.
type labSummary struct {
	ID         string  `json:"id"`
	Title      string  `json:"title"`
	Kubernetes string  `json:"kubernetes"`
	Steps      int     `json:"steps"`
	Points     float64 `json:"points"`
	Level      string  `json:"level,omitempty"`
	Minutes    int     `json:"minutes,omitzero"`
}

// effort says whom the lab suits and how long it takes, as far as the lab says.
func (s labSummary) effort() string {
	var facts []string
	if s.Level != "" {
		facts = append(facts, "Level: "+s.Level+".")
	}
	if s.Minutes > 0 {
		facts = append(facts, "About "+text.Count(s.Minutes, "minute")+".")
	}
	return strings.Join(facts, " ")
}

func summarise(lab *labs.Lab) labSummary {
	s := labSummary{
		ID: lab.ID, Title: lab.Title, Kubernetes: lab.Kubernetes, Steps: len(lab.Steps),
		Level: lab.Level, Minutes: lab.Minutes,
	}
	for _, step := range lab.Steps {
		s.Points = labs.RoundPoints(s.Points + step.Points)
	}
	return s
}

func listCommand() *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:               "list",
		Short:             "List the bundled labs",
		GroupID:           groupEveryone,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var all []labSummary
			for _, id := range labs.Bundled() {
				lab, err := labs.Load(id)
				if err != nil {
					return err
				}
				all = append(all, summarise(lab))
			}
			return printAs(cmd.OutOrStdout(), format, all, writeList)
		},
	}
	addTextOrJSONFlag(cmd, &format)
	return cmd
}

func writeList(w io.Writer, all []labSummary) error {
	return writeTable(w, func(table io.Writer) {
		fmt.Fprintln(table, "ID\tSTEPS\tLEVEL\tMINUTES\tTITLE")
		for _, s := range all {
			minutes := "-"
			if s.Minutes > 0 {
				minutes = strconv.Itoa(s.Minutes)
			}
			fmt.Fprintf(table, "%s\t%d\t%s\t%s\t%s\n", s.ID, s.Steps, cmp.Or(s.Level, "-"), minutes, s.Title)
		}
	})
}

// A shownLab is what lab show prints.
type shownLab struct {
	labSummary
	Text   string      `json:"text"`
	Digest string      `json:"digest"`
	Images []string    `json:"images"`
	Steps  []shownStep `json:"steps"`
}

type shownStep struct {
	ID       string          `json:"id"`
	Title    string          `json:"title"`
	Text     string          `json:"text"`
	Points   float64         `json:"points"`
	Ask      []shownQuestion `json:"ask"`
	Hints    []string        `json:"hints,omitempty"`
	Erratum  string          `json:"erratum,omitempty"`
	Solution []string        `json:"solution,omitempty"`

	Explanation string `json:"explanation,omitempty"`
}

type shownQuestion struct {
	ID      string   `json:"id"`
	Prompt  string   `json:"prompt"`
	Choices []string `json:"choices,omitempty"`
}

func showCommand() *cobra.Command {
	var format string
	var solution bool
	cmd := &cobra.Command{
		Use:               "show LAB",
		Short:             "Print a lab's steps and questions",
		GroupID:           groupEveryone,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeLab,
		RunE: func(cmd *cobra.Command, args []string) error {
			lab, _, err := loadLabOrHandout(args[0])
			if err != nil {
				return err
			}
			return printAs(cmd.OutOrStdout(), format, newShownLab(lab, solution), writeLab)
		},
	}
	addTextOrJSONFlag(cmd, &format)
	cmd.Flags().BoolVar(&solution, "solution", false, "also print the hints, errata, solution and explanations")
	return cmd
}

func newShownLab(lab *labs.Lab, solution bool) shownLab {
	shown := shownLab{labSummary: summarise(lab), Text: lab.Text, Digest: lab.Digest, Images: []string{}}
	for _, image := range lab.Images {
		shown.Images = append(shown.Images, image.Name)
	}
	for _, step := range lab.Steps {
		s := shownStep{ID: step.ID, Title: step.Title, Text: step.Text, Points: step.Points, Ask: []shownQuestion{}}
		for _, q := range step.Ask {
			s.Ask = append(s.Ask, shownQuestion{q.ID, q.Prompt, q.Choices})
		}
		if solution {
			s.Hints, s.Erratum, s.Explanation = step.Hints, step.Erratum, step.Explanation
			s.Solution = step.Solution()
		}
		shown.Steps = append(shown.Steps, s)
	}
	return shown
}

// writeLab renders each part by itself, so that one's open fence cannot swallow the rest.
func writeLab(w io.Writer, lab shownLab) error {
	var parts []string
	part := func(format string, args ...any) {
		if markdown := fmt.Sprintf(format, args...); strings.TrimSpace(markdown) != "" {
			parts = append(parts, markdown)
		}
	}
	part("# %s", lab.Title)
	part("%s", lab.effort())
	part("%s", lab.Text)
	for i, s := range lab.Steps {
		part("## %d. %s (`%s`, %s)", i+1, s.Title, s.ID, text.Count(s.Points, "point"))
		part("%s", s.Text)
		for _, q := range s.Ask {
			part("**Question** `%s`: %s", q.ID, q.Prompt)
			if len(q.Choices) > 0 {
				part("- %s", strings.Join(reply.Labelled(q.Choices), "\n- "))
			}
		}
		for _, hint := range s.Hints {
			part("**Hint:** %s", hint)
		}
		if s.Erratum != "" {
			part("**Erratum:** %s", s.Erratum)
		}
		if len(s.Solution) > 0 {
			part("**Solution:**\n\n    %s", strings.ReplaceAll(strings.Join(s.Solution, "\n"), "\n", "\n    "))
		}
		part("%s", s.Explanation)
	}
	for i, markdown := range parts {
		if i > 0 {
			fmt.Fprintln(w)
		}
		if err := report.Markdown(w, markdown); err != nil {
			return err
		}
	}
	return nil
}
