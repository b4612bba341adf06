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

// A trial holds one action's claims against one piece of evidence.
type trial struct {
	*action
	in activation
	// quick skips the wording, when only the number and kind of mismatches matter.
	quick      bool
	mismatches []Mismatch
}

func (t *trial) run() []Mismatch {
	t.exit()
	if t.Expect != nil {
		t.text("stdout", t.in.Stdout, t.Expect.Stdout)
		t.text("stderr", t.in.Stderr, t.Expect.Stderr)
		if t.Expect.Output != nil {
			t.text("output", t.in.both(), t.Expect.Output)
		}
		for _, e := range t.asserts {
			t.assert(e)
		}
	}
	for _, c := range t.Capture {
		if !c.Pattern.MatchString(t.in.Stdout) {
			t.add(Mismatch{Claim: ClaimCapture, Want: fmt.Sprintf("stdout matches /%s/, to capture vars.%s", c.Pattern, c.Name), Got: "no match", Unsure: t.in.Truncated})
		}
	}
	return t.mismatches
}

func (t *trial) add(m Mismatch) { t.mismatches = append(t.mismatches, m) }

func (a *action) wantedExit() labs.Exit {
	switch {
	case a.Expect != nil:
		return a.Expect.Exit
	case a.Stop != "":
		return labs.Exit{Kind: labs.ExitAny}
	}
	return labs.Exit{}
}

func (t *trial) exit() {
	e, wanted := t.in.evidence, t.wantedExit()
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
		want, ok = fmt.Sprintf("still running after %s", text.Duration(t.Timeout)), timedOut
	}
	if ok {
		return
	}
	got := fmt.Sprintf("exit %d", e.exit)
	if timedOut {
		got = "timed out after " + text.Duration(t.Timeout)
	}
	t.add(Mismatch{Claim: ClaimExit, Want: want, Got: got})
}

func (t *trial) text(subject, text string, want *labs.Text) {
	if want == nil {
		return
	}
	// Part of the text may be unseen: what is found is there, but nothing is known to be absent.
	unseen := ""
	switch {
	case t.in.Truncated:
		unseen = cutOutput
	case t.in.Merged && subject == "stderr":
		unseen = "a terminal's merged output, which has no stderr: use `output`"
	}
	absent := func(m Mismatch) {
		if unseen != "" {
			m = Mismatch{Claim: m.Claim, Want: m.Want, Got: unseen, Unsure: true}
		}
		t.add(m)
	}
	if want.Equals != nil {
		if wanted := trimEnd(*want.Equals); wanted != text || unseen != "" {
			absent(unequal(subject, wanted, text))
		}
	}
	for _, needle := range want.Contains {
		if !strings.Contains(text, needle) {
			absent(t.notContained(subject, needle, text))
		}
	}
	for _, needle := range want.Lacks {
		at := strings.Index(text, needle)
		if at < 0 && unseen == "" {
			continue
		}
		m := Mismatch{Claim: ClaimLacks, Want: subject + " lacks " + quote(needle)}
		if at < 0 {
			absent(m)
			continue
		}
		start := max(strings.LastIndexByte(text[:at], '\n')+1, at-maxValue/2)
		line, _, _ := strings.Cut(text[start:], "\n")
		m.Got = fmt.Sprintf("it, on line %d: %s", strings.Count(text[:at], "\n")+1, clip(strings.ToValidUTF8(line, ""), maxValue))
		t.add(m)
	}
	for _, pattern := range want.Matches {
		if !pattern.MatchString(text) {
			absent(Mismatch{Claim: ClaimMatches, Want: fmt.Sprintf("%s matches /%s/", subject, pattern), Got: nothingLike(subject, text, "no match")})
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
	m := Mismatch{Claim: ClaimEquals, Want: subject + " equals " + quote(want), Got: nothingLike(subject, got, quote(got))}
	// Long texts are compared from a little before they part.
	same := 0
	for same < len(want) && same < len(got) && want[same] == got[same] {
		same++
	}
	skip := 0
	if same > maxCompared/2 {
		skip = max(strings.LastIndexByte(want[:same-maxValue], '\n')+1, same-maxCompared/2)
	}
	m.Expected, m.Actual = clip(want[skip:], maxCompared), clip(got[skip:], maxCompared)
	return m
}

func (t *trial) notContained(subject, needle, text string) Mismatch {
	if t.quick {
		return Mismatch{Claim: ClaimContains}
	}
	m := Mismatch{Claim: ClaimContains, Want: subject + " contains " + quote(needle), Got: nothingLike(subject, text, "nothing like it")}
	text = text[:min(len(text), maxSearched)]
	if !t.in.budget.trySpend(len(text) * windowHeight(needle) / 2) {
		m.Got = "no such text"
		return m
	}
	switch near := cmp.Or(nearest(needle, text, strings.Clone), nearest(needle, text, strings.ToLower)); {
	case subject == "stdout" && strings.Contains(t.in.Stderr, needle):
		m.Got = "it on stderr, not on stdout"
	case subject == "stderr" && strings.Contains(t.in.Stdout, needle):
		m.Got = "it on stdout, not on stderr"
	case near != "":
		m.Got, m.Expected, m.Actual = "nearest: "+near, needle, near
	}
	return m
}

// windowHeight is how many lines of a text are compared with needle at a time.
func windowHeight(needle string) int { return min(strings.Count(needle, "\n")+1, 20) }

// nearest returns the lines of text that share most letter pairs with needle,
// once both are folded, or "" if none shares half of them.
func nearest(needle, text string, fold func(string) string) string {
	pairs := map[string]int{} // each pair of the needle, and the last line that had it
	folded := fold(needle)
	for i := range len(folded) - 1 {
		pairs[folded[i:i+2]] = -1
	}
	var lines []string
	// A long line is read in overlapping pieces, so that the one to show is short.
	stride := len(needle) + maxValue/2
	for line := range strings.SplitSeq(text, "\n") {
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
	return strings.ToValidUTF8(clip(best, 2*stride), "")
}

func (t *trial) assert(e *expression) {
	value, tooCostly := evaluate(e.program, &t.in)
	cut := t.in.Truncated && e.readsPrinted()
	if value == types.True && (!cut || survivesCut(e.tree.Expr())) {
		return
	}
	m := Mismatch{Claim: ClaimAssert, Want: oneLine(e.source), Unsure: true}
	_, isBool := value.(types.Bool)
	switch {
	case tooCostly:
		m.Got = "an expression too costly to finish"
	case cut:
		m.Got = cutOutput
	case e.reads["json"] && t.in.json != nil && types.IsError(t.in.json):
		m.Got, m.Unsure = nothingLike("stdout", t.in.Stdout, errNotJSON.Error()), false
	case !isBool && !types.IsError(value):
		m.Got = show(value) + ", which is neither true nor false"
	default:
		m.Unsure = false
		if !t.quick {
			m.Got, m.observed = e.explain(&t.in)
		}
	}
	t.add(m)
}

// verdictOf is Fail if any claim is known not to hold, and Error if some are only in doubt.
func verdictOf(mismatches []Mismatch) Verdict {
	verdict := Pass
	for _, m := range mismatches {
		if !m.Unsure {
			return Fail
		}
		verdict = Error
	}
	return verdict
}
