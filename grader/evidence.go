package grader

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/lab/internal/transcript"
)

// Evidence is what one attempt, or one call of a person, has to show.
type evidence struct {
	transcript.Output // with trailing white space trimmed
	exit              int
	ended             transcript.Ending
	anyExit           bool // its status is not the one that the lab speaks of
	unread            bool // the budget could not pay for putting it together

	call *transcript.Call // set for a person's single call
	line string           // what the person typed

	json, rows ref.Val // worked out when first read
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
	text := e.both()
	cut := strings.Count(text, "\n") + 1 - 2*ends
	var lines []string
	n := 0
	for line := range strings.SplitSeq(text, "\n") {
		switch {
		case cut <= 1 || n < ends || n >= ends+cut:
			lines = append(lines, clip(line, 2*maxValue))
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
	case "rows":
		if a.rows == nil {
			a.rows = types.DefaultTypeAdapter.NativeToValue(parseRows(a.Stdout, a.pay))
		}
		return a.rows, true
	}
	return nil, false
}

var errNotJSON = errors.New("stdout is not JSON")

// jsonCost is what it costs to parse text, most of which goes on memory for objects.
func jsonCost(text string) int {
	return len(text)/bytesPerUnit + 8*strings.Count(text, "{") + 2*(strings.Count(text, ",")+strings.Count(text, "["))
}

func parseJSON(text string) ref.Val {
	in := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	value, err := readJSON(in)
	if err != nil || in.InputOffset() != int64(len(text)) {
		return types.WrapErr(errNotJSON)
	}
	return types.DefaultTypeAdapter.NativeToValue(value)
}

// readJSON decodes one value. It differs from json.Unmarshal in that whole numbers are exact ints.
func readJSON(in *jsontext.Decoder) (any, error) {
	token, err := in.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case '{':
		object := map[string]any{}
		for in.PeekKind() != '}' {
			name, err := in.ReadToken()
			if err != nil {
				return nil, err
			}
			key := name.String()
			if object[key], err = readJSON(in); err != nil {
				return nil, err
			}
		}
		_, err = in.ReadToken()
		return object, err
	case '[':
		list := []any{}
		for in.PeekKind() != ']' {
			item, err := readJSON(in)
			if err != nil {
				return nil, err
			}
			list = append(list, item)
		}
		_, err = in.ReadToken()
		return list, err
	case '0':
		if n, err := strconv.ParseInt(token.String(), 10, 64); err == nil {
			return n, nil
		}
		f, err := strconv.ParseFloat(token.String(), 64)
		if f == math.Trunc(f) && math.Abs(f) < 1<<53 {
			return int64(f), err
		}
		return f, err
	case '"':
		return token.String(), nil
	case 'n':
		return types.NullValue, nil
	}
	return token.Bool(), nil
}

// observationOf reads a line of an observe record, unless it is damaged.
func observationOf(line string) (transcript.Observation, bool) {
	var o transcript.Observation
	if !strings.Contains(line, "{") {
		return o, false
	}
	err := json.Unmarshal([]byte(line), &o)
	return o, err == nil && o.Message != ""
}
