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

// FromMarkdown drafts a lab from a written exercise or a tutorial.
func FromMarkdown(file string, data []byte) (*labs.Lab, error) {
	text, err := labs.PlainText(file, data)
	if err != nil {
		return nil, fault.Input(err)
	}
	// A no-break space, which editors and web pages slip in, is no space to Markdown or bash.
	text = strings.ReplaceAll(text, "\u00a0", " ")
	if err := markdown.CheckLimits(text); err != nil {
		return nil, fault.Inputf("%s: %w", file, err)
	}
	title, sections := splitSections(text)
	d := &drafter{lab: &labs.Lab{Format: labs.Format, ID: IDOf(file), Title: title}, ids: names{}}
	d.lab.Todo = []string{
		"Drafted from text, and never run. Settle and remove every `todo`, then prove the lab with `lab test`.",
	}
	d.exercise = slices.ContainsFunc(sections, func(s section) bool { return s.role == doing })
	for _, s := range sections {
		d.read(s)
	}
	if len(d.steps) == 0 {
		return nil, fault.WithHint(fault.Inputf("%s: found no steps", file),
			"put numbered steps under a **Do** label or heading, or commands in fenced code blocks")
	}
	lab := d.finish()
	return lab, checkSize(lab)
}

// A drafter builds a lab from the sections of one document, in order.
type drafter struct {
	lab *labs.Lab
	// exercise means that there is a Do section, so commands elsewhere only illustrate.
	exercise bool
	steps    []*draftStep
	// batch is the steps since the last Expect section, by the number that it would use.
	batch    map[int]*draftStep
	expected bool     // an Expect section has followed the batch
	pending  []string // Markdown that has no step yet
	ids      names
	jobs     jobs
}

type draftStep struct {
	step labs.Step
	script
}

var (
	oneNode           = lazyMatcher(`(?i)\b(?:solo|single|one[ -]node)\b`)
	kubernetesVersion = lazyregexp.New(`(?i)(?:\bv|kubernetes )(1\.[3-9]\d)\b`)
)

func (d *drafter) read(s section) {
	switch {
	case s.role == doing || s.role == prose && !d.exercise:
		d.readSteps(s)
	case s.role == expecting:
		d.readOutcomes(s.text)
	case s.role == topology:
		words := wordsOf(blocksOf(s.text))
		if !oneNode(words) {
			d.lab.Todo = append(d.lab.Todo, "A lab has one node. Check that one is enough for this topology: "+words)
		}
		if m := kubernetesVersion().FindStringSubmatch(words); m != nil {
			d.lab.Kubernetes = m[1]
		}
	case s.role == setup:
		d.lab.Setup = append(d.lab.Setup, d.readAside("setup", s.text)...)
	case s.role == teardown:
		d.lab.Teardown = append(d.lab.Teardown, d.readAside("teardown", s.text)...)
	case s.role == prose && len(d.steps) == 0:
		d.pending = append(d.pending, (&chunk{text: []string{s.text}}).markdown())
	case s.role == prose:
		d.noteLeftOut(s, holdsCommand)
	}
	if s.role == topology || s.role == reading {
		d.noteLeftOut(s, block.isCommands)
	}
}

// noteLeftOut tells the author of a section that gave no actions, if it has commands.
func (d *drafter) noteLeftOut(s section, hasCommands func(block) bool) {
	if blocks := blocksOf(s.text); slices.ContainsFunc(blocks, hasCommands) {
		d.lab.Todo = append(d.lab.Todo,
			"This part has commands but is not under Do, so it was left out: "+text.ShortenProse(wordsOf(blocks), 100))
	}
}

// readAside returns the actions of a setup or a teardown.
func (d *drafter) readAside(name, markdown string) []labs.Action {
	s := script{name: name, jobs: &d.jobs}
	s.read(blocksOf(markdown), true)
	for _, todo := range s.todo {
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
		markdown := c.markdown()
		blocks := blocksOf(markdown)
		// Unless the writer marked a step, prose that names a command is only prose.
		inline := c.marked && (s.role == doing || !slices.ContainsFunc(blocks, block.isCommands)) ||
			s.role == doing && len(chunks) == 1
		step := &draftStep{script: script{name: slug(c.title, fmt.Sprintf("step-%d", len(d.steps)+1)), jobs: &d.jobs}}
		step.read(blocks, inline)
		if !c.marked && len(step.actions) == 0 {
			if c.title != "" && markdown != "" {
				markdown = "**" + c.title + "**\n\n" + markdown
			}
			d.pending = append(d.pending, markdown)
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
		d.add(step, c.title, markdown, blocks)
	}
}

// takePending returns the Markdown that was waiting, followed by more.
func (d *drafter) takePending(more string) string {
	parts := slices.DeleteFunc(append(d.pending, more), func(s string) bool { return s == "" })
	d.pending = nil
	if len(parts) == 0 {
		return ""
	}
	return strings.Join(parts, "\n\n") + "\n"
}

var (
	firstClause = lazyregexp.New(`^.*?(?:[.?!:](?: |$)| [—–] |$)`)
	question    = lazyregexp.New(`(?:^|[.!?:—] +)((?:[^.!?:—]|[.:]\S)+\?)`)
)

func (d *drafter) add(s *draftStep, title, markdown string, blocks []block) {
	if len(d.steps) == 0 {
		d.lab.Text = d.takePending("")
	}
	s.step = labs.Step{ID: d.ids.unique(s.name), Title: title, Text: d.takePending(markdown), Points: 1}
	for _, b := range blocks {
		if s.step.Title == "" {
			s.step.Title = text.ShortenProse(strings.TrimRight(firstClause().FindString(b.words), ".: —–"), 70)
		}
		for rest := b.words; ; {
			m := question().FindStringSubmatchIndex(rest)
			if m == nil {
				break
			}
			// A ? with no space after it is in a URL or a JSONPath.
			if m[1] == len(rest) || rest[m[1]] == ' ' {
				id := fmt.Sprintf("q%d", len(s.step.Ask)+1)
				s.step.Ask = append(s.step.Ask, labs.Question{ID: id, Prompt: strings.TrimSpace(rest[m[2]:m[3]])})
			}
			rest = rest[m[1]:]
		}
	}
	d.steps = append(d.steps, s)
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

func (d *drafter) finish() *labs.Lab {
	last := &d.steps[len(d.steps)-1].step
	if closing := d.takePending(""); closing != "" {
		last.Text = strings.TrimLeft(last.Text+"\n"+closing, "\n")
	}
	for _, s := range d.steps {
		s.step.Do, s.step.Todo = s.actions, s.todo
		noteUnchecked(&s.step)
		d.lab.Steps = append(d.lab.Steps, s.step)
	}
	d.lab.Title = cmp.Or(d.lab.Title, d.lab.ID)
	listImages(d.lab)
	return d.lab
}
