package grader

import (
	"cmp"
	"fmt"
	"strings"

	"cel.dev/cel-go/common/types"

	"example.com/lab/internal/text"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

// maxCompared is how much of each text a failed equals keeps for its diff, in bytes.
const maxCompared = 16 << 10

// maxSearched is how much of a text a failed contains searches for the nearest line, in bytes.
const maxSearched = 4 << 20

const cutOutput = "output whose middle was cut, so this cannot be checked"

// A matcher holds one action's claims against one piece of evidence.
type matcher struct {
	*action
	in activation
	// quick skips the wording, when only the number and kind of mismatches matter.
	quick      bool
	mismatches []Mismatch
}

func (m *matcher) run() []Mismatch {
	m.checkExit()
	if m.Expect != nil {
		m.checkText("stdout", m.in.Stdout, m.Expect.Stdout)
		m.checkText("stderr", m.in.Stderr, m.Expect.Stderr)
		if m.Expect.Output != nil {
			m.checkText("output", m.in.both(), m.Expect.Output)
		}
		for _, e := range m.asserts {
			m.checkAssert(e)
		}
	}
	for _, c := range m.Capture {
		if !c.Pattern.MatchString(m.in.Stdout) {
			m.add(Mismatch{
				Claim: ClaimCapture,
				Want:  fmt.Sprintf("stdout matches /%s/, to capture vars.%s", c.Pattern, c.Name),
				Got:   "no match", Unsure: m.in.Truncated,
			})
		}
	}
	return m.mismatches
}

func (m *matcher) add(miss Mismatch) { m.mismatches = append(m.mismatches, miss) }

func (a *action) wantedExit() labs.Exit {
	switch {
	case a.Expect != nil:
		return a.Expect.Exit
	case a.Stop != "":
		return labs.Exit{Kind: labs.ExitAny}
	}
	return labs.Exit{}
}

func (m *matcher) checkExit() {
	e, wanted := m.in.evidence, m.wantedExit()
	if e.anyExit || e.ended == transcript.Started || e.ended == transcript.Running || e.ended == transcript.Rebooted {
		return
	}
	timedOut := e.ended == transcript.TimedOut
	var want string
	var ok bool
	switch wanted.Kind {
	case labs.ExitCode:
		want, ok = fmt.Sprintf("exit %d", wanted.Code), !timedOut && e.exit == wanted.Code
	case labs.ExitNonzero:
		want, ok = "a nonzero exit", !timedOut && e.exit != 0
	case labs.ExitAny:
		want, ok = "any exit", !timedOut
	case labs.ExitTimeout:
		want, ok = fmt.Sprintf("still running after %s", text.Duration(m.Timeout)), timedOut
	}
	if ok {
		return
	}
	got := fmt.Sprintf("exit %d", e.exit)
	if timedOut {
		got = "timed out after " + text.Duration(m.Timeout)
	}
	m.add(Mismatch{Claim: ClaimExit, Want: want, Got: got})
}

func (m *matcher) checkText(subject, actual string, want *labs.Text) {
	if want == nil {
		return
	}
	// Part of the text may be unseen: what is found is there, but nothing is known to be absent.
	unseen := ""
	switch {
	case m.in.Truncated:
		unseen = cutOutput
	case m.in.Merged && subject == "stderr":
		unseen = "a terminal's merged output, which has no stderr: use `output`"
	}
	absent := func(miss Mismatch) {
		if unseen != "" {
			miss = Mismatch{Claim: miss.Claim, Want: miss.Want, Got: unseen, Unsure: true}
		}
		m.add(miss)
	}
	if want.Equals != nil {
		if wanted := trimEnd(*want.Equals); wanted != actual || unseen != "" {
			absent(unequal(subject, wanted, actual))
		}
	}
	for _, needle := range want.Contains {
		if !strings.Contains(actual, needle) {
			absent(m.notContained(subject, needle, actual))
		}
	}
	for _, needle := range want.Lacks {
		at := strings.Index(actual, needle)
		if at < 0 && unseen == "" {
			continue
		}
		miss := Mismatch{Claim: ClaimLacks, Want: subject + " lacks " + quote(needle)}
		if at < 0 {
			absent(miss)
			continue
		}
		start := max(strings.LastIndexByte(actual[:at], '\n')+1, at-maxValue/2)
		line, _, _ := strings.Cut(actual[start:], "\n")
		miss.Got = fmt.Sprintf("it, on line %d: %s", strings.Count(actual[:at], "\n")+1,
			text.Clip(strings.ToValidUTF8(line, ""), maxValue))
		m.add(miss)
	}
	for _, pattern := range want.Matches {
		if !pattern.MatchString(actual) {
			absent(Mismatch{
				Claim: ClaimMatches,
				Want:  fmt.Sprintf("%s matches /%s/", subject, pattern),
				Got:   nothingLike(subject, actual, "no match"),
			})
		}
	}
}

func nothingLike(subject, text, otherwise string) string {
	if text == "" {
		return subject + " is empty"
	}
	return otherwise
}

func unequal(subject, want, got string) Mismatch {
	miss := Mismatch{
		Claim: ClaimEquals, Want: subject + " equals " + quote(want), Got: nothingLike(subject, got, quote(got)),
	}
	// Long texts are compared from a little before they part.
	same := 0
	for same < len(want) && same < len(got) && want[same] == got[same] {
		same++
	}
	skip := 0
	if same > maxCompared/2 {
		skip = max(strings.LastIndexByte(want[:same-maxValue], '\n')+1, same-maxCompared/2)
	}
	miss.Expected, miss.Actual = text.Clip(want[skip:], maxCompared), text.Clip(got[skip:], maxCompared)
	return miss
}

func (m *matcher) notContained(subject, needle, text string) Mismatch {
	if m.quick {
		return Mismatch{Claim: ClaimContains}
	}
	miss := Mismatch{
		Claim: ClaimContains,
		Want:  subject + " contains " + quote(needle),
		Got:   nothingLike(subject, text, "nothing like it"),
	}
	text = text[:min(len(text), maxSearched)]
	if !m.in.budget.trySpend(len(text) * windowHeight(needle) / 2) {
		miss.Got = "no such text"
		return miss
	}
	switch near := cmp.Or(nearestLines(needle, text, strings.Clone), nearestLines(needle, text, strings.ToLower)); {
	case subject == "stdout" && strings.Contains(m.in.Stderr, needle):
		miss.Got = "it on stderr, not on stdout"
	case subject == "stderr" && strings.Contains(m.in.Stdout, needle):
		miss.Got = "it on stdout, not on stderr"
	case near != "":
		miss.Got, miss.Expected, miss.Actual = "nearest: "+near, needle, near
	}
	return miss
}

// windowHeight is how many lines of a text are compared with needle at a time.
func windowHeight(needle string) int { return min(strings.Count(needle, "\n")+1, 20) }

// nearestLines returns the lines of text that share most letter pairs with needle,
// once both are folded, or "" if none shares half of them.
func nearestLines(needle, actual string, fold func(string) string) string {
	pairs := map[string]int{} // each pair of the needle, and the last line that had it
	folded := fold(needle)
	for i := range len(folded) - 1 {
		pairs[folded[i:i+2]] = -1
	}
	var lines []string
	// A long line is read in overlapping pieces, so that the one to show is short.
	stride := len(needle) + maxValue/2
	for line := range strings.SplitSeq(actual, "\n") {
		for ; len(line) > 2*stride; line = line[stride:] {
			lines = append(lines, line[:2*stride])
		}
		lines = append(lines, line)
	}
	height := windowHeight(needle)
	best, most := "", (len(pairs)+1)/2-1
	for n := range lines {
		window := strings.Join(lines[n:min(n+height, len(lines))], "\n")
		folded, shared := fold(window), 0
		for i := range len(folded) - 1 {
			if last, ok := pairs[folded[i:i+2]]; ok && last != n {
				pairs[folded[i:i+2]] = n
				shared++
			}
		}
		if shared > 0 && (shared > most || shared == most && len(window) < len(best)) {
			best, most = window, shared
		}
	}
	return strings.ToValidUTF8(text.Clip(best, 2*stride), "")
}

func (m *matcher) checkAssert(e *expression) {
	value, tooCostly := evaluate(e.program, &m.in)
	cut := m.in.Truncated && e.readsPrinted()
	if value == types.True && (!cut || survivesCut(e.tree.Expr())) {
		return
	}
	miss := Mismatch{Claim: ClaimAssert, Want: text.OneLine(e.source), Unsure: true}
	_, isBool := value.(types.Bool)
	switch {
	case tooCostly:
		miss.Got = "an expression too costly to finish"
	case cut:
		miss.Got = cutOutput
	case e.reads["json"] && m.in.json != nil && types.IsError(m.in.json):
		miss.Got, miss.Unsure = nothingLike("stdout", m.in.Stdout, errNotJSON.Error()), false
	case e.reads["yaml"] && m.in.yaml != nil && types.IsError(m.in.yaml):
		miss.Got, miss.Unsure = nothingLike("stdout", m.in.Stdout, errNotYAML.Error()), false
	case !isBool && !types.IsError(value):
		miss.Got = show(value) + ", which is neither true nor false"
	default:
		miss.Unsure = false
		if !m.quick {
			miss.Got = e.explain(&m.in)
		}
	}
	m.add(miss)
}

// verdictOf is Fail if any claim is known not to hold, and Error if some are only in doubt.
func verdictOf(mismatches []Mismatch) Verdict {
	verdict := Pass
	for _, miss := range mismatches {
		if !miss.Unsure {
			return Fail
		}
		verdict = Error
	}
	return verdict
}
