package labs

import (
	"slices"
	"strings"

	"example.com/lab/internal/text"
)

// maxChoices is how many choices a question may have: one for each letter.
const maxChoices = 26

func (p *parser) completeQuestion(q *Question, m mapping) {
	p.checkHasPoints = p.checkHasPoints || m.has("points")
	if m.doubtful || p.faultySince(m.line) {
		return
	}
	if m.has("points") && q.Answer == nil {
		p.report(m.keys["points"], "add an `answer`; an instructor's marks for a written one go in the overrides",
			"question `%s` has `points` and no `answer`", q.ID)
	}
	if m.has("choices") {
		p.completeChoices(q, m.keys["choices"])
	}
	switch a := q.Answer; {
	case a == nil:
	case a.Choice != "" && !m.has("choices"):
		p.report(m.keys["answer"], "list them under `choices`, beside `prompt`",
			"question `%s` has a `choice` and no `choices`", q.ID)
	case a.Choice != "" && !slices.Contains(q.Choices, a.Choice):
		hint := "spell it as it is in `choices`"
		if meant := text.Nearest(a.Choice, q.Choices[:min(len(q.Choices), maxChoices)]); meant != "" {
			hint = "did you mean " + quote(meant) + "?"
		}
		p.report(m.keys["answer"], hint, "%s is not one of the `choices`", quote(a.Choice))
	case m.has("choices") && (a.Number != nil || !a.IsEmpty()):
		p.report(m.keys["answer"], "write `answer: {choice: TEXT}`",
			"a question with `choices` is judged by `choice` or `assert`")
	}
}

func (p *parser) completeChoices(q *Question, line int) {
	if len(q.Choices) < 2 || len(q.Choices) > maxChoices {
		p.report(line, "write a list, such as [Deployment, ReplicaSet, Node]",
			"`choices` must have from 2 to %d items, not %d", maxChoices, len(q.Choices))
		return
	}
	for i, choice := range q.Choices {
		q.Choices[i] = text.OneLine(choice)
		isSame := func(earlier string) bool { return strings.EqualFold(earlier, q.Choices[i]) }
		if slices.ContainsFunc(q.Choices[:i], isSame) {
			p.report(line, "remove or reword one of them: letter case does not count in a reply",
				"%s is in `choices` twice", quote(choice))
		}
	}
}

func (p *parser) completeAnswer(a *Answer, m mapping) {
	a.Choice = text.OneLine(a.Choice)
	if len(m.keys) == 0 {
		if !m.doubtful {
			p.report(m.line, "add `number`, `choice`, `assert` or `equals`", "an empty `answer` checks nothing")
		}
		return
	}
	p.completeText(&a.Text, "answer", m)
	for _, alone := range []string{"number", "choice"} {
		if m.has(alone) && len(m.keys) > 1 {
			p.report(m.keys[alone], "keep one kind of claim", "`%s` must be the only key of its `answer`", alone)
			return
		}
	}
}
