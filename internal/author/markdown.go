package author

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/lab/internal/fault"
	"example.com/lab/internal/lazyregexp"
	"example.com/lab/internal/markdown"
	"example.com/lab/internal/text"
	"example.com/lab/labs"
)

// neverRun is the todo of every draft that has yet to meet a cluster.
const neverRun = "Drafted from text, and never run. Settle and remove every `todo`, then prove the lab with `lab test`."

// FromMarkdown drafts a lab from a written exercise or a tutorial, in Markdown or plain text.
func FromMarkdown(file string, data []byte) (*labs.Lab, error) {
	text, err := labs.PlainText(file, data)
	if err != nil {
		return nil, fault.Input(err)
	}
	if !hasMarkup(text) {
		text = markUp(tidyEnds(withPlainSpaces(text)))
	}
	text, folds, err := readable(file, text)
	if err != nil {
		return nil, err
	}
	title, sections := splitSections(text)
	d := &drafter{folds: folds, ids: names{}, walk: walk{said: vocabulary{}}}
	d.lab = &labs.Lab{Format: labs.Format, ID: IDOf(file), Title: title, Todo: []string{neverRun}}
	d.exercise = slices.ContainsFunc(sections, func(s section) bool { return s.role == doing })
	for _, s := range sections {
		d.read(s)
	}
	if len(d.steps) == 0 {
		return nil, fault.WithHint(fault.Inputf("%s: found no steps", file),
			"put numbered steps under a **Do** label or heading, or commands in fenced code blocks")
	}
	return d.finish()
}

// withPlainSpaces replaces no-break spaces, which editors and web pages slip in, and are no space to Markdown or bash.
func withPlainSpaces(text string) string { return strings.ReplaceAll(text, "\u00a0", " ") }

// readable returns a text as Markdown that is safe to parse, with its folds taken out.
func readable(file, text string) (string, folds, error) {
	text = withPlainSpaces(text)
	if err := markdown.CheckLimits(text); err != nil {
		return "", nil, fault.Inputf("%s: %w", file, err)
	}
	text, folds := translate(text)
	if len(folds) > maxDrafted {
		return "", nil, fault.Inputf("%s: more than %d hidden parts, the limit for a draft", file, maxDrafted)
	}
	// What was in a tag or a misread fence is only now Markdown.
	parts := []string{text}
	for _, f := range folds {
		parts = append(parts, f.markdown())
	}
	for _, part := range parts {
		if err := markdown.CheckLimits(part); err != nil {
			return "", nil, fault.Inputf("%s, or a hidden part of it: %w", file, err)
		}
	}
	return text, folds, nil
}

// A drafter builds a lab from the sections of one document, in order.
type drafter struct {
	lab   *labs.Lab
	folds folds
	walk  walk
	// exercise means that there is a Do section, so commands elsewhere only illustrate.
	exercise bool
	steps    []*draftStep
	// batch is the steps since the last Expect section, by the number that it would use.
	batch    map[int]*draftStep
	expected bool     // an Expect section has followed the batch
	pending  []string // Markdown that has no step yet
	leftOut  []string // commands in what is no step
	ids      names
}

type draftStep struct {
	step labs.Step
	script
}

// readLesson gives the step its actions. A hint's commands count only if there are no others.
func (s *draftStep) readLesson(l lesson, inline bool) {
	s.read(l.blocks, inline)
	if len(s.actions) == 0 && len(s.todo) == 0 && l.explanation == "" && !s.judged {
		s.read(l.hintBlocks, false)
	} else {
		s.leftOut = append(s.leftOut, commandsIn(l.hintBlocks)...)
	}
}

// show adds to what the step shows a learner.
func (s *draftStep) show(l lesson) {
	s.step.Text = paragraphs(s.step.Text, l.text)
	s.step.Hints = append(s.step.Hints, l.hints...)
	s.step.Explanation = paragraphs(s.step.Explanation, l.explanation)
}

func (s *draftStep) finished() labs.Step {
	s.step.Do, s.step.Also, s.step.Todo = s.actions, s.also, s.notes()
	return s.step
}

// paragraphs joins the parts of some Markdown that are not empty, and ends it with a new line.
func paragraphs(parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part = strings.Trim(part, "\n"); part != "" {
			kept = append(kept, part+"\n")
		}
	}
	return strings.Join(kept, "\n")
}

// commandsIn returns every command that some blocks show or name.
func commandsIn(blocks []block) []string {
	var commands []string
	for _, it := range itemsOf(blocks, false) {
		if it.isTyped() || it.kind == mentioned {
			commands = append(commands, it.text)
		}
	}
	return commands
}

var (
	oneNode           = lazyMatcher(`(?i)\b(?:solo|single|one[ -]node)\b`)
	kubernetesVersion = lazyregexp.New(`(?i)(?:\bv|kubernetes )(1\.[3-9]\d)\b`)
)

func (d *drafter) read(s section) {
	if s.role == doing || s.role == prose && !d.exercise {
		d.readSteps(s)
		return
	}
	whole := d.folds.unfolded(s.text)
	switch s.role {
	case expecting:
		d.readOutcomes(whole)
		return
	case setup:
		d.lab.Setup = append(d.lab.Setup, d.readAside("setup", whole)...)
		return
	case teardown:
		d.lab.Teardown = append(d.lab.Teardown, d.readAside("teardown", whole)...)
		return
	case topology:
		d.readTopology(wordsOf(blocksOf(whole)))
	case prose:
		if len(d.steps) == 0 {
			d.pending = append(d.pending, tidyEnds(s.text))
		}
	}
	d.leftOut = append(d.leftOut, commandsIn(blocksOf(whole))...)
}

func (d *drafter) readTopology(words string) {
	if !oneNode(words) {
		d.lab.Todo = append(d.lab.Todo, "A lab has one node. Check that one is enough for this topology: "+words)
	}
	if m := kubernetesVersion().FindStringSubmatch(words); m != nil {
		d.lab.Kubernetes = m[1]
	}
}

// readAside returns the actions of a setup or a teardown.
func (d *drafter) readAside(name, markdown string) []labs.Action {
	s := script{name: name, walk: &d.walk}
	main, detours := splitWays(itemsOf(blocksOf(markdown), true))
	s.play(main)
	for _, other := range detours {
		s.noteLeftOut(other)
	}
	for _, todo := range s.notes() {
		d.lab.Todo = append(d.lab.Todo, "In `"+name+"`: "+todo)
	}
	return s.actions
}

func (d *drafter) readSteps(s section) {
	chunks := splitSteps(s)
	// The numbers are those as written, unless a broken list has made them start again.
	asWritten, previous := true, 0
	for _, c := range chunks {
		if c.marked {
			asWritten, previous = asWritten && c.number > previous, c.number
		}
	}
	for _, c := range chunks {
		l := d.folds.lessonOf(c.markdown())
		// Unless the writer marked a step, prose that names a command is only prose.
		inline := c.marked && (s.role == doing || !slices.ContainsFunc(l.blocks, block.isCommands)) ||
			s.role == doing && len(chunks) == 1
		step := &draftStep{script: script{name: slug(c.title, fmt.Sprintf("step-%d", len(d.steps)+1)), walk: &d.walk}}
		step.readLesson(l, inline)
		if !c.marked && len(step.actions) == 0 && !step.isBlocked && l.explanation == "" {
			d.keepAsProse(c, step)
			continue
		}
		if d.batch == nil || d.expected {
			d.batch, d.expected = map[int]*draftStep{}, false
		}
		switch {
		case c.marked && asWritten && d.batch[c.number] == nil:
			d.batch[c.number] = step
		case c.marked || previous == 0:
			d.batch[len(d.batch)+1] = step
		}
		d.add(step, c.title, l)
	}
}

// keepAsProse holds a chunk that gave no action for the text of the next step.
func (d *drafter) keepAsProse(c *chunk, read *draftStep) {
	markdown := c.markdown()
	if c.title != "" && markdown != "" {
		markdown = "**" + c.title + "**\n\n" + markdown
	}
	d.pending = append(d.pending, markdown)
	d.leftOut = append(d.leftOut, read.leftOut...)
}

func (d *drafter) takePending() lesson {
	markdown := paragraphs(d.pending...)
	d.pending = nil
	return d.folds.lessonOf(markdown)
}

var (
	firstClause = lazyregexp.New(`^.*?(?:[.?!:](?: |$)| [—–] |$)`)
	question    = lazyregexp.New(`(?:^|[.!?:—] +)((?:[^.!?:—]|[.:]\S)+\?)`)
)

func (d *drafter) add(s *draftStep, title string, l lesson) {
	s.step = labs.Step{ID: d.ids.unique(s.name), Title: title, Points: 1}
	before := d.takePending()
	if len(d.steps) == 0 {
		d.lab.Text, before.text = paragraphs(before.text), ""
	}
	l.text = cmp.Or(l.text, title) // in a list of drills, the heading is the task
	s.show(before)
	s.show(l)
	for _, b := range l.blocks {
		if b.folded {
			continue
		}
		if s.step.Title == "" {
			s.step.Title = text.ShortenProse(strings.TrimRight(firstClause().FindString(b.words), ".: —–"), 70)
		}
		s.askAll(b.words)
	}
	d.steps = append(d.steps, s)
}

// askAll adds the questions in a passage.
func (s *draftStep) askAll(words string) {
	for {
		m := question().FindStringSubmatchIndex(words)
		if m == nil {
			return
		}
		// A ? with no space after it is in a URL or a JSONPath.
		if m[1] == len(words) || words[m[1]] == ' ' {
			id := fmt.Sprintf("q%d", len(s.step.Ask)+1)
			s.step.Ask = append(s.step.Ask, labs.Question{ID: id, Prompt: strings.TrimSpace(words[m[2]:m[3]])})
		}
		words = words[m[1]:]
	}
}

func (d *drafter) readOutcomes(markdown string) {
	for _, c := range splitOutcomes(markdown) {
		// With one step since the last Expect section, there is no need to name it.
		if len(c.steps) == 0 && len(d.batch) == 1 {
			d.steps[len(d.steps)-1].expect(c.blocks)
			continue
		}
		placed := false
		for _, number := range c.steps {
			step := d.batch[number]
			if step == nil && number >= 1 && number <= len(d.steps)-len(d.batch) {
				step = d.steps[number-1]
			}
			if step != nil {
				step.expect(c.blocks)
				placed = true
			}
		}
		if !placed {
			d.lab.Todo = append(d.lab.Todo, "Which step is this about? "+wordsOf(c.blocks))
		}
	}
	d.expected = true
}

func (d *drafter) finish() (*labs.Lab, error) {
	d.steps[len(d.steps)-1].show(d.takePending())
	for _, s := range d.steps {
		step := s.finished()
		noteUnchecked(&step)
		d.lab.Steps = append(d.lab.Steps, step)
	}
	if len(d.leftOut) > 0 {
		d.lab.Todo = append(d.lab.Todo, leftOutNote(d.leftOut))
	}
	d.lab.Title = cmp.Or(d.lab.Title, d.lab.ID)
	return d.lab, supply(d.lab, false)
}
