package labs

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"
)

const everyKey = "testdata/every-key.yaml"

func TestEveryKey(t *testing.T) {
	got, err := Load(everyKey)
	if err != nil {
		t.Fatal(err)
	}
	pattern := func(source string, line int) Pattern {
		p, err := new(Patterns).Compile(source)
		if err != nil {
			t.Fatal(err)
		}
		p.Line = line
		return p
	}
	twoLines := &Text{Equals: new("two\nlines")}
	want := &Lab{
		Format: 1, ID: "every-key", Title: "2024", Text: "Before the first step.", Kubernetes: "1.30",
		Cluster: Cluster{
			FeatureGates: map[string]bool{"InPlacePodVerticalScaling": false}, KeepTaint: true,
			Addons: []string{"storage"},
		},
		Images: []Image{{Name: "busybox:1.36", Line: 7}, {"acme/web:1.5", "nginx", 7}},
		Errors: []Pattern{pattern("deprecated", 8)},
		Setup:  []Action{{Run: "kubectl proxy", Background: "proxy", Timeout: DefaultTimeout, Line: 10}},
		Steps: []Step{{
			ID: "1", Title: "All of it", Text: "Markdown.", Erratum: "The text is wrong.", Points: 0.5,
			Hints: []string{"One.", "Two."}, Line: 12,
			Do: []Action{
				{Write: "empty.txt", Timeout: DefaultTimeout, Line: 20},
				{
					Run: "vi", TTY: true, Send: []Keys{{"~", ":q\r"}, {Type: " "}}, Timeout: 90 * time.Second, Line: 21,
					Expect: &Expect{Exit: Exit{Kind: ExitTimeout}, Output: &Text{Lacks: []string{"010"}}},
				},
				{
					Run: "date", Capture: []Capture{{"year", pattern(`(\d{4})`, 27)}}, SolutionOnly: true,
					When: &Expr{"kubernetes.minor >= 35", 29}, Timeout: DefaultTimeout, Line: 26,
					Expect: &Expect{
						Exit: Exit{Kind: ExitNonzero}, Stdout: twoLines,
						Stderr: &Text{
							Contains: []string{"last line"}, Matches: []Pattern{pattern("^$", 39), pattern("a+", 39)},
						},
						Assert: []Expr{{"!stdout.contains('x')", 40}},
					},
				},
				{
					Stop: "proxy", Within: 5 * time.Second, Timeout: DefaultTimeout, Line: 41,
					Expect: &Expect{Exit: Exit{Kind: ExitAny}, Stdout: twoLines},
				},
			},
			Verify: []Action{
				{Run: "true", Holds: 500 * time.Millisecond, Invariant: true, Timeout: DefaultTimeout, Line: 45},
			},
			Ask: []Question{
				{ID: "count", Prompt: "How many?", Answer: &Answer{Text: Text{Equals: new("1.50")}}, Line: 47},
				{ID: "why", Prompt: "Why?", Line: 48},
			},
		}, {
			ID: "plain", Title: "plain", Points: 1, Line: 49,
			Do: []Action{
				{Run: "ls", Expect: &Expect{Assert: []Expr{{"exit == 0", 50}}}, Timeout: DefaultTimeout, Line: 50},
			},
		}, {
			ID: "parts", Title: "parts", Points: 1.3, Explanation: "Because.", Line: 51,
			Setup: []Action{{Run: "touch a", Timeout: DefaultTimeout, Line: 52}},
			Do: []Action{{
				Run: "rm b", Goal: "See it fail", Points: 0.1, Expect: &Expect{Exit: Exit{Code: 1}},
				Timeout: DefaultTimeout, Line: 53,
			}},
			Also:  [][]Action{{{Run: "unlink b", Timeout: DefaultTimeout, Line: 55}}},
			Wrong: [][]Action{{{Run: "rm a", Timeout: DefaultTimeout, Line: 57}}},
			Verify: []Action{{
				Run: "hostname", Goal: "It has a name", Points: 0.2, Capture: []Capture{{"node", pattern("(.+)", 58)}},
				Timeout: DefaultTimeout, Line: 58,
			}},
			Ask: []Question{
				{ID: "none", Prompt: "How many?", Points: 1, Answer: &Answer{Number: new(0.0)}, Line: 60},
				{ID: "kind", Prompt: "Which?", Choices: []string{"Pod", "2"}, Answer: &Answer{Choice: "2"}, Line: 61},
				{ID: "where", Prompt: "Where?", Answer: &Answer{Assert: []Expr{{"answer == vars.node", 62}}}, Line: 62},
			},
		}},
		Level: "beginner", Minutes: 20, Files: []string{"manifests/", "app.conf"},
		Exam: &Exam{TimeLimit: 2 * time.Hour, PassMark: 66.5},
		Teardown: []Action{
			{Run: "rm empty.txt", Expect: &Expect{Exit: Exit{Kind: ExitAny}}, Timeout: DefaultTimeout, Line: 65},
		},
		File: everyKey, Digest: got.Digest, source: got.source, KubernetesLine: 5, FilesLine: 68,
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestAWriteMayBeExpectedToFail(t *testing.T) {
	lab, err := Parse("l.yaml", []byte(action("write: /etc/x", "content: a", "expect: {exit: nonzero}")))
	if err != nil || lab.Steps[0].Do[0].Expect.Exit.Kind != ExitNonzero {
		t.Errorf("got %+v, %v", lab.Steps, err)
	}
}

func TestNoCluster(t *testing.T) {
	lab, err := Parse("l.yaml", []byte(top("cluster: {init: false}")))
	if err != nil || !lab.Cluster.None {
		t.Errorf("got %+v, %v", lab.Cluster, err)
	}
}

func TestMergeKeys(t *testing.T) {
	lab, err := Parse("l.yaml", []byte(action("&a {run: ls, within: 5s}\n  - {<<: *a, run: pwd}")))
	if err != nil {
		t.Fatal(err)
	}
	if a := lab.Steps[0].Do[1]; a.Run != "pwd" || a.Within != 5*time.Second {
		t.Errorf("got %+v", a)
	}
}

// top, step and action put text into a sound lab, on lines 3, 5 and 5.
func top(text string) string  { return "id: l\nsteps: [{id: s, do: [{run: ls}]}]\n" + text }
func step(text string) string { return "id: l\nsteps:\n- id: s\n  do: [{run: ls}]\n  " + text }
func action(lines ...string) string {
	return "id: l\nsteps:\n- id: s\n  do:\n  - " + strings.Join(lines, "\n    ")
}
func question(keys string) string { return step("ask: [{id: q, prompt: a, " + keys + "}]") }
func expect(text string) string   { return action("run: ls", "expect:", "  "+text) }

// faulty holds files with one problem each, and what must be said of it.
var faulty = []struct {
	file string
	line int
	says string
}{
	{"", 1, "holds no lab"},
	{"# Title\n\nSome prose.", 3, "`lab import`"},
	{"id: l", 1, "has no `steps`"},
	{"id: l\nsteps: []", 2, "empty list"},
	{"id: l\nsetps: [{id: s, do: [{run: ls}]}]", 2, "did you mean `steps`?"},
	{"id: ../l\nsteps: [{id: s, do: [{run: ls}]}]", 1, "cannot be"},
	{top("title: caf\xe9"), 3, "not UTF-8"},
	{top("title: \"\\e[2J\"\n\"\\e[2J\": x"), 4, `unknown key "\x1b[2J"`},
	{top("title: a\x1b"), 3, "as an escape"},
	{top("title: \x1b[32ma\x1b[0m"), 3, "colour codes"},
	{top("\x1a"), 3, "U+001A"},
	{top("\t\ntitle: a"), 3, "has a tab"},
	{top("\ufefftitle: a"), 3, "byte-order mark"},
	{top("// a note\ntitle: a"), 3, "starts with `#`"},
	{top("<<<<<<< HEAD\ntitle: a"), 3, "merge conflict"},
	{top("x-wait: &wait {within: 1s}"), 3, "an anchor goes on"},
	{top("title: !!binary YQ=="), 3, "YAML tag"},
	{"%YAML 2.0\n---\n" + top(""), 1, "`%YAML 1.2`"},
	{"{\n\t\"id\": \"a\\/b\",\n\t\"steps\": [{\"id\": \"s\", \"points\": 0}]\n}", 2, `cannot be "a/b"`},
	{top("---\nid: m"), 3, "second YAML document"},
	{top("id: m"), 3, "given twice, first on line 1"},
	{"```yaml\n" + top("```"), 1, "Markdown fence"},
	{top("title:\u00a0x"), 3, "no-break space"},
	{top("format: 2"), 3, "newer lab"},
	{top("kubernetes: v1.37.2"), 3, `such as "1.37"`},
	{top("images: [a, a]"), 3, "already on line 3"},
	{top("images: ['a b']"), 3, "image reference"},
	{top("images: nginx"), 3, "must be a list"},
	{top("cluster: {feature_gates: {'A,B': true}}"), 3, "letters and digits"},
	{top("cluster: {feature_gates: {A: yes}}"), 3, "true or false"},
	{top("cluster: {init: false, keep_taint: true}"), 3, "no cluster"},
	{top("cluster: {init: false, addons: storage}"), 3, "no cluster for `addons`"},
	{top("cluster: {addons: [storage, calico]}"), 3, "calico"},
	{top("<<: x"), 3, "only another mapping"},
	{top("cluster: &a {<<: *a}"), 3, "only another mapping"},
	{top("? [a]\n: b"), 3, "plain word"},
	{top("title: *nowhere"), 3, "unknown anchor"},
	{top("setup: &a [*a]"), 3, "must be a mapping"},
	{top("todo: |\n  pick\n  one"), 3, "still a draft: pick one"},
	{top(strings.Repeat("#", MaxSize)), 1, "larger than 4 MiB"},
	{top("level: easy"), 3, "beginner, intermediate or advanced"},
	{top("minutes: 20m"), 3, "no unit"},
	{top("minutes: 0"), 3, "from 1 to"},
	{top("files: [/etc/passwd]"), 3, "from the lab file's folder"},
	{top("files: [~/.ssh]"), 3, "from the lab file's folder"},
	{top("files: [a/../../b]"), 3, "out of the lab's folder"},
	{top("exam: true"), 3, "`time_limit` or `pass_mark`"},
	{top("exam: {pass_mark: 0.66}"), 3, "such as 66%"},
	{top("exam: {pass_mark: 101%}"), 3, "such as 66%"},
	{top("exam: {time_limit: 120}"), 3, "needs its unit"},
	{top("setup: [{run: ls, goal: x}]"), 3, "no meaning in `setup`"},
	{step("also: [{run: ls}]"), 5, "`- [{run: COMMAND}]`"},
	{step("wrong: [[]]"), 5, "has no actions"},
	{step("wrong: [[{run: ls, points: 1}]]"), 5, "no meaning in `wrong`"},
	{step("also: [[{run: ls, background: j}], [{stop: j}]]"), 5, "no job `j`"},
	{step("points: 3\n  verify: [{run: ls, points: 2}]"), 5, "come to 2"},
	{action("run: ls", "points: 1"), 6, "not graded on"},
	{question("points: 1"), 5, "no `answer`"},
	{question("answer: {}"), 5, "checks nothing"},
	{question("answer: {number: two}"), 5, "digits"},
	{question("answer: {number: NaN}"), 5, "digits"},
	{question("answer: {number: 2, contains: x}"), 5, "only key"},
	{question("answer: {choice: a}"), 5, "no `choices`"},
	{question("choices: [a]"), 5, "from 2 to 26"},
	{question("choices: [Pod, pod]"), 5, "twice"},
	{question("choices: [Pod, Node], answer: {choice: pod}"), 5, `did you mean "Pod"?`},
	{question("choices: [1, 2], answer: {number: 1}"), 5, "`choice` or `assert`"},
	{step("points: .nan"), 5, "a number from 0"},
	{step("points: NaN"), 5, "a number from 0"},
	{step("points: -1"), 5, "a number from 0"},
	{step("expect: {exit: 1}"), 5, "belongs under `setup`, `do` or `verify`"},
	{step("description: x"), 5, "did you mean `text`?"},
	{step("ask: [{id: q, prompt: a}, {id: q, prompt: b}]"), 5, "question `q` is already"},
	{step("ask: [{id: q, prompt: a, answer: 1}]"), 5, "{equals: TEXT}"},
	{step("verify: [{write: f, content: x}]"), 5, "not allowed in `verify`"},
	{step("verify: [{run: ls, solution_only: true}]"), 5, "no meaning in `verify`"},
	{step("verify: [{run: ls, expect: {exit: any}}]"), 5, "cannot fail"},
	{step("\n- id: s\n  do: [{run: ls}]"), 6, "step `s` is already on line 3"},
	{step("\n- id: t\n  text: Read."), 6, "nothing to check"},
	{step("\n- id: t\n  title: a\n  text: b\n title: x"), 9, "not valid YAML"},
	{step("\n\ttitle: x"), 6, "not tabs"},
	{action("ls"), 5, "`- run: COMMAND`"},
	{action("run:"), 5, "has no value"},
	{action("run: ' '"), 5, "is empty"},
	{action(`run: "a\0"`), 5, "NUL"},
	{action("run: ! grep x f"), 5, "YAML tag"},
	{action("run: &a ! grep x f"), 5, "YAML tag"},
	{action("run: [ -f x ]"), 5, "needs quotes"},
	{action("run: echo a: b"), 5, "needs quotes"},
	{action("rnu: ls"), 5, "did you mean `run`?"},
	{action("within: 1s"), 5, "needs one of"},
	{action("run: ls", "stop: x"), 6, "both `run` and `stop`"},
	{action("run: ls", "stdout: {contains: x}"), 6, "belongs under `expect`"},
	{action("run: ls", "hints: [x]"), 6, "key of a step"},
	{action("run: ls", "within: 30"), 6, "did you mean 30s?"},
	{action("run: ls", "timeout: 0s"), 6, "above zero"},
	{action("run: ls", "invariant: true"), 6, "no meaning in `do`"},
	{action("run: ls", "content: x"), 6, "only with `write`"},
	{action("run: ls", "send: [{type: q}]"), 6, "tty: true"},
	{action("run: ls", "tty: true", "expect: {stderr: {lacks: x}}"), 5, "use `output`"},
	{action("run: ls", "background: j", "within: 1s"), 7, "on its `stop`"},
	{action("run: ls", "capture: {a: 'x'}"), 6, "has 0 groups"},
	{action("run: ls", "capture: {a: '('}"), 6, "bad regular expression"},
	{action("run: ls", "capture: {a-b: '(x)'}"), 6, "vars.NAME"},
	{action("run: ls", "expect:"), 6, "has no value"},
	{action("run: ls", "expect: {}"), 6, "checks nothing"},
	{action("write: f"), 5, "no `content`"},
	{action("stop: j"), 5, "no job `j`"},
	{action("{run: ls, background: watch}\n  - stop: wacth"), 6, "did you mean `watch`?"},
	{action("{run: ls, background: j}\n  - {run: ls, background: j}"), 6, "already running"},
	{action("{run: ls, background: j}\n  - stop: j\n  - stop: j"), 7, "already stopped"},
	{expect("exit: 256"), 7, "0 to 255"},
	{expect("exit: non-zero"), 7, "did you mean `nonzero`?"},
	{expect("stdout:"), 7, "has no value"},
	{expect("stdout: {}"), 7, "checks nothing"},
	{expect("stdout: {contanes: x}"), 7, "did you mean `contains`?"},
	{expect("stdout: {contains: ''}"), 7, "checks nothing"},
	{expect("stdout: {lacks: []}"), 7, "empty list"},
	{expect("stdout: {equals: null}"), 7, "need quotes"},
	{expect("stdout: {contains: x, lacks: x}"), 7, "both contain and lack"},
	{expect("stdout: {matches: '^.*'}"), 7, "cannot fail"},
	{expect("stdout: {matches: 'ready|'}"), 7, "cannot fail"},
	{expect("stdout: {matches: '(?=x)'}"), 7, "RE2"},
	{expect(`stdout: {matches: "\d"}`), 7, "single quotes"},
	{expect("assert: ''"), 7, "is empty"},
	{expect("assert: !has(json.x)"), 7, "YAML tag"},
	{expect("assert: !!has(json.x) == true"), 7, "YAML tag"},
	{expect("assert: ! has(json.x)"), 7, "YAML tag"},
	{expect(`assert: !stdout.contains("x")`), 7, "as a tag"},
}

func TestAWholeRelease(t *testing.T) {
	if lab, err := Parse("l.yaml", []byte(top("kubernetes: 1.37.2"))); err != nil || lab.Kubernetes != "1.37.2" {
		t.Errorf("got %q, %v", lab.Kubernetes, err)
	}
}

func TestOneFaultIsOneProblem(t *testing.T) {
	for _, c := range faulty {
		_, err := Parse("l.yaml", []byte(c.file))
		problems, _ := errors.AsType[Problems](err)
		if len(problems) != 1 || problems[0].Line != c.line || problems[0].Hint == "" ||
			!strings.Contains(err.Error(), c.says) {
			t.Errorf("%.200q\nwant one problem on line %d that says %q, got:\n%v", c.file, c.line, c.says, err)
		}
	}
}

func TestAllProblemsAtOnceWithTheRestOfTheLab(t *testing.T) {
	lab, err := Parse("l.yaml",
		[]byte(action("run: ls", "within: soon", "expcet:", "  exit: no", "  assert: a +", "tty: 3")))
	problems, _ := errors.AsType[Problems](err)
	var lines []int
	for _, p := range problems {
		lines = append(lines, p.Line)
	}
	if want := []int{6, 7, 8, 10}; !reflect.DeepEqual(lines, want) {
		t.Errorf("problems on lines %v, want %v:\n%v", lines, want, err)
	}
	if got := lab.Steps[0].Do[0].Expect.Assert; !reflect.DeepEqual(got, []Expr{{"a +", 9}}) {
		t.Errorf("the CEL that is left to check is %v", got)
	}
}

func TestAliasBomb(t *testing.T) {
	many := func(alias string) string { return strings.Repeat(", *"+alias, 1000) }
	file := fmt.Sprintf("id: l\nsteps: [&s {id: s, do: [&a {run: ls, expect: {stdout: {contains: [&t %s%s]}}}%s]}%s]",
		strings.Repeat("x", 1000), many("t"), many("a"), many("s"))
	if _, err := Parse("l.yaml", []byte(file)); err == nil || !strings.Contains(err.Error(), "aliases expand") {
		t.Errorf("got %.300v", err)
	}
}

func FuzzParse(f *testing.F) {
	sound, err := os.ReadFile(everyKey)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(sound)
	for _, c := range faulty {
		if len(c.file) < 1000 {
			f.Add([]byte(c.file))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		lab, err := Parse("l.yaml", data)
		if err == nil {
			if lab.ID == "" || len(lab.Steps) == 0 {
				t.Fatalf("accepted %+v", lab)
			}
			return
		}
		problems, _ := errors.AsType[Problems](err)
		if len(problems) == 0 {
			t.Fatalf("the error is not Problems: %v", err)
		}
		for _, p := range problems {
			if p.Line < 1 || p.Hint == "" || strings.ContainsAny(p.Message+p.Hint, "\n\x1b") {
				t.Fatalf("unfit to show: %#v", p)
			}
		}
	})
}
