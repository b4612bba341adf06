package grader

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/lab/internal/bash"
	"example.com/lab/internal/costtest"
	"example.com/lab/internal/transcript"
)

// numbered repeats a format that takes one number.
func numbered(format string, times int) string {
	var out strings.Builder
	for i := range times {
		fmt.Fprintf(&out, format, i)
	}
	return out.String()
}

func asserting(expression string) string {
	return fmt.Sprintf("verify: [{run: v, expect: {assert: %q}}]", expression)
}

func TestACostlyAssertStopsBeforeItsWork(t *testing.T) {
	text := strings.Repeat("a", 40_000)
	shared := "[1]" + strings.Repeat(".map(x, [x, x, x, x])", 14)
	for name, tc := range map[string]struct{ assert, stdout string }{
		"replace":        {"stdout.replace('a', stdout) == ''", text},
		"join":           {"stdout.split('').join(stdout) == ''", text},
		"format":         {"'%s'.format([lists.range(20000).map(i, stdout)]) == ''", text},
		"indexOf":        {"stdout.indexOf(stdout.substring(20000) + 'b') == 0", text},
		"size in a loop": {"lists.range(10000).all(i, size(stdout) > 0)", text},
		"doubled text":   {"[dyn(stdout)]" + strings.Repeat(".map(x, dyn(x + x))", 15) + " == []", text},
		"doubled list":   {"[[1]]" + strings.Repeat(".map(x, x + x)", 28) + "[0].reverse() == []", ""},
		"flatten":        {shared + ".flatten(20) == []", ""},
		"equality":       {shared + ".all(y, y == y)", ""},
		"distinct":       {"lists.range(100000).distinct() == []", ""},
		"hasAll":         {"lists.range(100000).hasAll(lists.range(100000))", ""},
		"a read pattern": {"stdout.matches(stdout)", strings.Repeat(".{1000}", 2000)},
		"a wide table":   {"size(rows) == 0", numbered("C%d  ", 3000) + strings.Repeat("\n a", 30_000)},
		"dense JSON":     {"size(json) == 0", "[" + strings.Repeat(`{"a":0},`, 500_000) + "1]"},
	} {
		t.Run(name, func(t *testing.T) {
			p := scripted(t, asserting(tc.assert))
			p.tries(transcript.Verify, "v", tc.stdout)
			costtest.AtMost(t, 200, func() {
				check := p.Grade(&p.Transcript).Steps[0].Checks[0]
				if check.Verdict != Error || !strings.Contains(check.Mismatches[0].Got, "too costly") {
					t.Errorf("got %.300v", fmt.Sprint(check))
				}
			})
		})
	}
}

func TestGuardedCallsKeepTheirMeaning(t *testing.T) {
	for _, assert := range []string{
		"'aXa'.replace('a', 'bb') == 'bbXbb' && 'aa'.replace('a', 'b', 1) == 'ba'",
		"json.s.split(',').join('-') == 'a-b' && json.s.split(',', 1).join() == 'a,b'",
		"'%s %d'.format([json.s, 2]) == 'a,b 2' && json.s.indexOf('b') == 2 && json.s.lastIndexOf('a', 1) == 0",
		"[[2], [1]].flatten().sort() == [1, 2] && json.l.sortBy(n, -n) == [2, 1, 1] && json.l.distinct() == [1, 2]",
		"2 in json.l && 's' in json && !(3 in json.l) && json.l != [1] && json.l[0] == 1.0 && json.l.hasAll([2])",
		"json.s.matches('^a,') && matches(json.s, json.s) && !json.s.matches('x' + json.s)",
		"(json.none == 1 || true) && (json.l.matches('a') || true) && (1 in json.s || true)",
		"size(lists.range(50000).map(i, i).filter(i, i >= 0)) == 50000",
	} {
		p := scripted(t, asserting(assert))
		p.tries(transcript.Verify, "v", `{"s": "a,b", "l": [1, 2, 1]}`)
		if check := p.Grade(&p.Transcript).Steps[0].Checks[0]; check.Verdict != Pass {
			t.Errorf("%s: %+v", assert, check)
		}
	}
}

func TestCELThatIsCostlyToCompileIsRefused(t *testing.T) {
	for want, assert := range map[string]string{
		"250000 instructions": "stdout.matches('" + strings.Repeat(".{1000}", 2000) + "')",
		"a computed key":      "[1]" + strings.Repeat(".map(x, {x: x})", 12) + " == []",
		"optional values":     strings.Repeat("[optional.of(", 100) + "exit" + strings.Repeat(")]", 100) + " == []",
		"256 KiB":             "stdout == '" + strings.Repeat("a", maxCEL) + "'",
	} {
		if _, err := Compile(parse(t, "", asserting(assert))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAStepPastTheBudgetIsAnErrorAndSparesTheNext(t *testing.T) {
	slow := `verify: [{run: v, expect: {stdout: {matches: '` + strings.Repeat("a{0,1000}", 20) + `b'}}}]`
	p := scripted(t, slow,
		"verify: ["+numbered(`{run: v, expect: {assert: "size(lists.range(900000)) > %d"}},`, 40)+"]",
		asserting("stdout == 'yes'"))
	p.tries(transcript.Verify, "v", strings.Repeat("a", 500_000))
	p.step = "s2"
	for range 40 {
		p.tries(transcript.Verify, "v", "")
	}
	p.step = "s3"
	p.tries(transcript.Verify, "v", "yes")
	p.want(t, "error 1: error error pass")
}

func TestAResultIsInStepWithItsTranscript(t *testing.T) {
	long := strings.Repeat("x", 130_000)
	p := person(t, "points: 0")
	p.typed("cat <<EOF\n"+long+"\nEOF", numbered("error: %d\n", 2000))
	p.typed(long, numbered("error: %d\n", 2))
	p.step = long
	p.typed("y", numbered("error: %d\n", maxErrors+7))
	result := p.Grade(&p.Transcript)
	ofShortenedStep := func(e CapturedError) bool { return e.Command == "y" && len(e.Step) < 300 }
	result.Errors = slices.DeleteFunc(result.Errors, ofShortenedStep)
	encoded, err := json.Marshal(result)
	if err != nil || len(encoded) > 1<<20 || len(result.Errors) != 2002 || result.ErrorsLeftOut != 7 {
		t.Errorf("%d bytes, %d errors and %d left out: %v", len(encoded), len(result.Errors), result.ErrorsLeftOut, err)
	}
}

func TestALongStepIsGradedInLinearSpace(t *testing.T) {
	const piped = `do: [{run: "kubectl get rs | grep x", expect: {stdout: {contains: a needle}}}]`
	for name, record := range map[string]func(p *tape){
		"commands and events": func(p *tape) {
			for range 10_000 {
				p.do("true", "")
			}
			p.tries(transcript.Observe, "errors", numbered(`{"object": "o%d", "message": "m"}`+"\n", 10_000))
		},
		"failing calls in one line": func(p *tape) {
			calls := slices.Repeat([]transcript.Call{call("kubectl get rs", 1, "", notFound)}, 5000)
			p.typed("kubectl get rs | grep x", strings.Repeat(notFound, 5000), calls...)
		},
		"messages of many lines": func(p *tape) {
			message := strings.Repeat("e\n", 4000) + "\n"
			p.typed("kubectl get rs", "", call("kubectl get rs", 1, "", strings.Repeat(message, 50)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := person(t, piped)
			record(p)
			costtest.AtMost(t, 100, func() { p.want(t, "fail 1: fail") })
		})
	}
}

func TestDeepBashIsNotParsed(t *testing.T) {
	for _, level := range [][2]string{{"( ", ")"}, {"{ ", "; }"}, {"a $(", ")"}, {"a | ", ""}} {
		nested := func(depth int) string {
			return strings.Repeat(level[0], depth) + "a" + strings.Repeat(level[1], depth)
		}
		if _, err := bash.Parse(nested(50)); err != nil {
			t.Errorf("%q 50 deep: %v", level, err)
		}
		if _, err := bash.Parse(nested(10_000)); err == nil {
			t.Errorf("%q 10,000 deep was parsed", level)
		}
	}
}

func TestWhatTheClusterSaidIsRememberedUpToALimit(t *testing.T) {
	p := scripted(t, "points: 0")
	p.step = "" // before setup, so that none is an error
	p.tries(transcript.Observe, "errors", numbered(`{"uid": "%d", "message": "m"}`+"\n", maxReported+3))
	if got := p.Grade(&p.Transcript).ErrorsLeftOut; got != 3 {
		t.Errorf("%d left out, want 3", got)
	}
}
