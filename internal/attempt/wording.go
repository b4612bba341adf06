//go:build linux

package attempt

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"example.com/lab/grader"
	"example.com/lab/internal/report"
	"example.com/lab/internal/text"
	"example.com/lab/labs"
)

// What is printed here is for someone who may have walked away, so a failed
// write never fails the command: its work is in the transcript.

// waitForGuest is shown while the guest is silent.
const waitForGuest = "Wait for the guest to answer"

// say prints Markdown after an empty line.
func (v Voice) say(text string) {
	fmt.Fprintln(v.Out)
	_ = report.Markdown(v.Out, text)
}

func (t *turn) sayf(format string, args ...any) { t.voice.say(fmt.Sprintf(format, args...)) }

func (t *turn) showWelcome() {
	if _, number := t.current(); number == 1 {
		t.voice.say("# " + t.Lab.Title + "\n\n" + t.Lab.Text)
	}
	t.sayf("**This shell is recorded.** Each command line and its output go into your transcript, " +
		"with any password or other secret in them. Type no secret of your own here.")
	fmt.Fprintln(t.voice.Out, text.Safe(t.state.Transcript))
	t.showCurrent()
}

func (t *turn) showCurrent() {
	if step, number := t.current(); step != nil {
		t.showTask(step, number)
	} else {
		t.sayf("That was the last step. `lab finish` gives your grade and ends the attempt.")
	}
}

func (t *turn) showTask(step *labs.Step, number int) {
	var text strings.Builder
	fmt.Fprintf(&text, "# Step %d of %d: %s\n\n", number, len(t.Lab.Steps), step.Title)
	t.voice.say(text.String() + step.Text)
	text.Reset()
	if len(step.Ask) > 0 {
		text.WriteString("Answer with `lab answer ID TEXT`:\n\n")
	}
	for _, q := range step.Ask {
		fmt.Fprintf(&text, "- `%s`: %s\n", q.ID, strings.Join(strings.Fields(q.Prompt), " "))
	}
	t.voice.say(text.String() + "\n`lab check` says how it stands, `lab next` goes on, `lab help` lists the rest.")
}

func (t *turn) showHint(step *labs.Step, i int) {
	t.voice.say(fmt.Sprintf("**Hint %d of %d.** %s", i+1, len(step.Hints), step.Hints[i]))
}

func (t *turn) showCheck(result *grader.Result, step *labs.Step) {
	_ = report.Check(t.voice.Out, result, step.ID)
	if t.trouble != nil {
		t.sayf("The check could not be made: %v. `lab rewind` takes the guest back to the start of the step.", t.trouble)
	}
}

func (t *turn) showAction(a *labs.Action) {
	fmt.Fprintf(t.voice.Out, "  $ %s\n", strings.ReplaceAll(text.Safe(strings.TrimSpace(a.Command())), "\n", "\n    "))
}

func (t *turn) showResult(result *grader.Result) {
	fmt.Fprintln(t.voice.Out)
	_ = report.Text(t.voice.Out, result)
	fmt.Fprintf(t.voice.Out, "\nYour transcript, to hand in: %s\n", text.Safe(t.state.Transcript))
}

func usage() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, c := range Commands() {
		fmt.Fprintf(table, "lab %s\t%s\n", c.synopsis(), c.Summary)
	}
	_ = table.Flush() // a strings.Builder takes every write
	return text.String()
}
