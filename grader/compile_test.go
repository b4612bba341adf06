package grader

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"example.com/lab/labs"
)

func TestCompileReportsEveryProblem(t *testing.T) {
	cases := []struct{ keys, message, hint string }{
		{
			`do: [{run: x, capture: {first: (a)}, expect: {assert: "stdot == 'a'"}}]`,
			"undeclared reference to 'stdot'", "did you mean stdout?",
		},
		{`do: [{run: x, expect: {assert: "size(rows)"}}]`, "gives int, not true or false", "compare"},
		{`do: [{run: x, expect: {assert: "size(rows) = 1"}}]`, "Syntax error", "=="},
		{`do: [{run: x, expect: {assert: "rows[0].READY == 1"}}]`, "no matching overload", "int(…)"},
		{`do: [{run: x, expect: {assert: "stdout.matches('(')"}}]`, "matches", "RE2"},
		{
			`do: [{run: x, expect: {assert: "vars.frist == 'a'"}}]`, "vars.frist is not captured",
			"did you mean vars.first?",
		},
		{
			`do: [{run: x, expect: {assert: "vars['late'] == 'a'"}}, {run: x, capture: {late: (a)}}]`,
			"vars.late is not captured before", "earlier",
		},
		{`verify: [{run: x, expect: {assert: "vars.first == 'a'"}}]`, "which only a `do` captures", "`setup`"},
		{`do: [{run: x, when: "exit == 0"}]`, "undeclared reference to 'exit'", "only kubernetes"},
		{`do: [{run: x, when: "kubernetes.miner > 1"}]`, "no field miner", "minor"},
	}
	var steps []string
	for _, tc := range cases {
		steps = append(steps, tc.keys)
	}
	lab := parse(t, "", steps...)
	_, err := Compile(lab)
	problems, _ := errors.AsType[labs.Problems](err)
	if len(problems) != len(cases) {
		t.Fatalf("got %v", err)
	}
	for i, tc := range cases {
		if p := problems[i]; p.File != "demo.yaml" || p.Line != lab.Steps[i].Line ||
			!strings.Contains(p.Message, tc.message) || !strings.Contains(p.Hint, tc.hint) {
			t.Errorf("%s: got %+v", tc.keys, p)
		}
	}
}

func TestCallsOfAScript(t *testing.T) {
	for text, want := range map[string]string{
		"kubectl --context c -n x rollout -v=8 undo deploy/a": "kubectl rollout undo",
		"k -nx -A get pods":                                    "kubectl get",
		"kubectl top pods; kubectl set image a":                "kubectl top pod, kubectl set image",
		"cat <<E | sudo -u root env A=1 kubectl apply -f -\nE": "kubectl apply",
		"kubectl logs $(kubectl get pods -o name)":             "kubectl logs",
		`test "$(kubectl get pods)" = x`:                       "kubectl get",
		"timeout 5 /usr/bin/curl -s x | jq .":                  "curl",
		"sudo crictl -r unix://x ps -a":                        "crictl ps",
		"sudo systemctl --no-pager status kubelet":             "systemctl status",
		"bash -c 'kubectl exec a -- ls -h'":                    "kubectl exec",
		"for v in get; do kubectl $v pods; done":               "kubectl",
		"f() { kubectl get pods; }; f":                         "",
		"echo kubectl get pods; printf x; cat y; ./z.sh; $cmd": "",
		"command -v kubectl":                                   "",
		"kubectl get 'open":                                    "",
	} {
		var got []string
		for _, s := range parseScript(text, map[string]bool{}).calls {
			got = append(got, s.String())
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestAsked(t *testing.T) {
	p := scripted(t,
		`do: [{run: "curl x | grep y", expect: &e {exit: 0}}, {run: wget x, capture: {n: (a)}}, {run: wget x, `+
			`within: 1s, expect: *e}, `+
			`{run: wget x, holds: 1s, expect: *e}, {run: wget x, solution_only: true, expect: *e}, {run: echo x, `+
			`expect: *e}, `+
			`{run: wget x, expect: {assert: "stdout == vars.n"}}], verify: [{run: wget x, expect: *e}]`)
	for i, a := range p.lab.Steps[0].Do {
		if p.Asked(&a) != (i == 0) {
			t.Errorf("action %d: asked is %t", i, p.Asked(&a))
		}
	}
	if got := p.Programs(); !slices.Equal(got, []string{"curl", "kubectl"}) {
		t.Errorf("programs %q", got)
	}
}

func TestWeaknesses(t *testing.T) {
	for keys, want := range map[string]string{
		`do: [{run: kubectl get pods}]`:                                           "asks nothing",
		`verify: [{run: kubectl get pod a, invariant: true}]`:                     "asks nothing",
		`verify: [{run: kubectl get pod a || true}]`:                              "cannot fail",
		`verify: [{run: kubectl get pod a | head -1}]`:                            "cannot fail",
		`verify: [{run: x, expect: {assert: "size(rows) >= 0"}}]`:                 "cannot fail",
		`verify: [{run: x, expect: {assert: "exit == 1 || 1 < 2"}}]`:              "cannot fail",
		`verify: [{run: x, expect: {assert: "json.a == json.a"}}]`:                "cannot fail",
		`verify: [{run: kubectl get pod a}, {run: "kubectl get po | grep a"}]`:    "",
		`verify: [{run: "x || true", expect: {stdout: {matches: '^$'}}}]`:         "",
		`verify: [{run: x, expect: {assert: "kubernetes.minor < 35 || exit>0"}}]`: "",
	} {
		got := labs.Problems(scripted(t, keys).Weaknesses()).Error()
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", keys, got, want)
		}
	}
}
