package grader

import (
	"strconv"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"example.com/lab/internal/text"
	"example.com/lab/internal/transcript"
)

// An evidence is what one try, or one call of a person, has to show.
type evidence struct {
	transcript.Output // with trailing white space trimmed
	exit              int
	ended             transcript.Ending
	anyExit           bool // its status is not the one that the lab speaks of
	unread            bool // the budget could not pay for putting it together

	call *transcript.Call // set for a person's single call
	line string           // what the person typed

	said reading // in place of all the above, for a reply to a question

	json, yaml, rows ref.Val // worked out when first read
}

func newEvidence(out transcript.Output, exit int, ended transcript.Ending) *evidence {
	out.Stdout, out.Stderr = trimEnd(out.Stdout), trimEnd(out.Stderr)
	return &evidence{Output: out, exit: exit, ended: ended}
}

func recorded(c *transcript.Command) *evidence { return newEvidence(c.Output, c.Exit, c.Ended) }

// both is the `output` of a lab file.
func (e *evidence) both() string { return joinLines(e.Stdout, e.Stderr) }

func joinLines(a, b string) string {
	if a == "" || b == "" || strings.HasSuffix(a, "\n") {
		return a + b
	}
	return a + "\n" + b
}

// excerpt returns the two ends of the output, short enough for a report.
func (e *evidence) excerpt() string {
	const ends = 6
	output := e.both()
	cut := strings.Count(output, "\n") + 1 - 2*ends
	var lines []string
	n := 0
	for line := range strings.SplitSeq(output, "\n") {
		switch {
		case cut <= 1 || n < ends || n >= ends+cut:
			lines = append(lines, text.Clip(line, 2*maxValue))
		case n == ends:
			lines = append(lines, "… "+strconv.Itoa(cut)+" more lines")
		}
		n++
	}
	return strings.Join(lines, "\n")
}

// An activation gives CEL its variables, parsing only those that it reads.
type activation struct {
	*evidence
	vars    map[string]string
	version map[string]int64
	budget  *budget
	// allowance is what is left, in one evaluation, for the work that CEL does not count in time.
	allowance int
}

// pay ends the evaluation, as CEL does at its own limit, if it cannot afford cost.
func (a *activation) pay(cost int) {
	if cost > a.allowance || !a.budget.trySpend(cost) {
		a.budget.charge(min(cost, a.allowance)) // working the cost out may have taken as much
		panic(errTooCostly)
	}
	a.allowance -= cost
}

func (a *activation) Parent() cel.Activation { return nil }

func (a *activation) ResolveName(name string) (any, bool) {
	switch name {
	case allowanceName:
		return a, true
	case "kubernetes":
		return a.version, true
	case "vars":
		return a.vars, true
	case "stdout":
		return types.String(a.Stdout), true
	case "stderr":
		return types.String(a.Stderr), true
	case "output":
		if a.Stdout != "" && a.Stderr != "" {
			a.pay((len(a.Stdout) + len(a.Stderr)) / (8 * bytesPerUnit))
		}
		return types.String(a.both()), true
	case "exit":
		return types.Int(a.exit), true
	case "json":
		if a.json == nil {
			a.pay(jsonCost(a.Stdout))
			a.json = parseJSON(a.Stdout)
		}
		return a.json, true
	case "yaml":
		if a.yaml == nil {
			a.yaml = parseYAML(a.Stdout, a.pay)
		}
		return a.yaml, true
	case "answer":
		return types.String(a.said.text), true
	case "number":
		if whole := int64(a.said.number); float64(whole) == a.said.number {
			return types.Int(whole), true
		}
		return types.Double(a.said.number), true
	case "rows":
		if a.rows == nil {
			a.rows = types.DefaultTypeAdapter.NativeToValue(parseRows(a.Stdout, a.pay))
		}
		return a.rows, true
	}
	return nil, false
}
