package grader

import (
	"fmt"
	"strings"
	"testing"

	"example.com/lab/internal/transcript"
)

const getDeployment = "kubectl get deployment update-demo -o json"

// brokenRollout returns the real Deployment of the fixture's step `break`: 4 replicas, of which 2 are updated to
// an image that does not exist.
func brokenRollout(t *testing.T) string {
	_, data := fixture(t)
	var stdout string
	for _, c := range transcript.Commands(read(t, data).Records, transcript.Verify) {
		if c.Step == "break" {
			stdout = c.Stdout
		}
	}
	return stdout
}

// details joins those of the first item of the first step's feedback.
func (p *tape) details() string {
	return strings.Join(p.Feedback(&p.Transcript, "s1", 0).Items[0].Details, " | ")
}

func TestFindingsOfAsserts(t *testing.T) {
	const image = "json.spec.template.spec.containers[0].image"
	outputs := map[string]string{
		getDeployment: brokenRollout(t), "kubectl get rs": stalled,
		"kubectl rollout history deploy/update-demo": history,
	}
	outputs["kubectl get deploy update-demo -o yaml"] = outputs[getDeployment] // JSON is YAML
	outputs["kubectl get deploy x"] = strings.Replace(outputs[getDeployment], `"generation": `, `"generation": 1`, 1)
	for run, claims := range map[string]map[string]string{
		"kubectl get deploy x": {
			"json.status.observedGeneration == json.metadata.generation": "the controller has not yet acted on " +
				"the latest change",
		},
		"kubectl get deploy update-demo -o yaml": {"yaml.spec.replicas == 3": "spec.replicas is 4; wanted 3"},
		getDeployment: {
			"quantity(string(json.spec.replicas)) > quantity('1Ki')": "spec.replicas is 4; wanted more than 1Ki",
			"json.spec.replicas == 3":                                "spec.replicas is 4; wanted 3",
			"5 <= json.spec.replicas":                                "spec.replicas is 4; wanted at least 5",
			"json.spec.replicas in [1, 2]":                           "spec.replicas is 4; wanted one of [1, 2]",
			"json.spec.paused":                                       "spec.paused is not set; wanted true",
			"has(json.spec.minReadySeconds)":                         "spec.minReadySeconds is not set",
			"json.spec.?minReadySeconds.orValue(0) == 5":             "spec.minReadySeconds is 0; wanted 5",
			"json.status.noReplicas == 2":                            "status.noReplicas is 0; wanted 2",
			"json.spec.replicas == 4 && json.kind == 'Pod'":          "kind is Deployment; wanted Pod",
			"kubernetes.minor < 35 || json.spec.replicas == 1":       "spec.replicas is 4; wanted 1",
			"json.spec.selector.matchLabels == {'name': 'web'}": "spec.selector.matchLabels is {name: update-demo}; " +
				"wanted {name: web}",

			"json.spec.replicas != 4":         "spec.replicas is 4; wanted something other than 4",
			"json.spec.replicas == '4'":       "spec.replicas is 4; wanted 4, as a value of type string",
			"json.kind == 'deployment'":       "kind is Deployment; wanted deployment (mind the capitals)",
			"json.spec.replicas * 2 == 6":     "spec.replicas is 4, which is not what the step asks for",
			"!json.spec.?replicas.hasValue()": "spec.replicas is 4, which is not what the step asks for",
			"json.spec.replicas == 1 || json.spec.paused": "spec.replicas is 4; wanted 1 | " +
				"or else: spec.paused is not set; wanted true",
			"!has(json.spec.strategy.rollingUpdate)": "spec.strategy.rollingUpdate is {maxSurge: 25%, " +
				"maxUnavailable: 25%}; wanted it not to be set",
			"json.status.updatedReplicas == json.spec.replicas": "status.updatedReplicas is 2; " +
				"wanted the same as spec.replicas, which is 4",
			"int(json.metadata.annotations['deployment.kubernetes.io/revision']) >= 6": `metadata.annotations[` +
				`"deployment.kubernetes.io/revision"] is 2; wanted at least 6`,
			image + ".endsWith(':2.53')": "spec.template.spec.containers[0].image is " +
				"registry.k8s.io/e2e-test-images/agnhost:kitty; wanted text ending in :2.53",
			"json.status.conditions.exists(c, c.type == 'Progressing' && c.status == 'False')": "no item of " +
				"status.conditions has type Progressing and status False; there are: type Available, status True; " +
				"type Progressing, status True",
			"json.spec.template.spec.containers.all(c, c.ports.exists(p, p.containerPort == 80))": "not every item " +
				"of spec.template.spec.containers has an item of ports with containerPort 80; the others have: [8080]",
			"json.spec.template.spec.volumes.exists(v, v.name == 'data')": "spec.template.spec.volumes is not set; " +
				"wanted an item with name data",
		},
		"kubectl get rs": {
			"rows.exists(r, r.READY == '4')":            "no row has READY 4; there are: 0; 3",
			"!rows.exists(r, r.READY == '0')":           "no row should have READY 0; there are: 0",
			"rows.all(r, int(r.READY) > 0)":             "not every row has READY more than 0; the others have: 0",
			"size(rows) == 1":                           "the number of rows is 2; wanted 1",
			"rows.exists_one(r, r.DESIRED != '0')":      "more than one row has DESIRED other than 0; they are: 2; 3",
			"size(rows.filter(r, r.READY == '0')) == 0": "the number of rows with READY 0 is 1; wanted 0",

			"rows.filter(r, r.DESIRED == '2')[0].READY == '2'": "READY of the first row with DESIRED 2 is 0; wanted 2",
			"rows.all(r, r.READY == r.DESIRED)": "not every row has READY the same as DESIRED; the others have: " +
				"READY 0, DESIRED 2",
			"rows.filter(r, r.DESIRED != '0').map(r, [r.DESIRED, r.READY]) == [['4', '4']]": "[DESIRED, READY] of " +
				"the rows with DESIRED other than 0 is [[2, 0], [3, 3]]; wanted [[4, 4]]",
		},
		"kubectl rollout history deploy/update-demo": {
			"rows[size(rows) - 1]['CHANGE-CAUSE'] == 'new image'": `CHANGE-CAUSE of the last row is <none>; ` +
				`wanted "new image"`,
			"rows[0].REVISION == '1'":        "REVISION of row 1 is 2; wanted 1",
			"'1' in rows.map(r, r.REVISION)": "REVISION of the rows is [2, 3]; wanted something containing 1",
		},
	} {
		for claim, want := range claims {
			p := person(t, fmt.Sprintf(`verify: [{run: %s, expect: {assert: %q}}]`, run, claim))
			p.tries(transcript.Verify, run, outputs[run])
			if got := p.details(); got != want {
				t.Errorf("%s:\n got %s\nwant %s", claim, got, want)
			}
		}
	}
}

func TestFindingsOfTextAndStatus(t *testing.T) {
	const replicas = "kubectl get deploy web -o jsonpath='{.spec.replicas}'"
	for _, tc := range []struct {
		run, expect    string
		exit           int
		stdout, stderr string
		want           string
	}{
		{replicas, `stdout: {equals: "3"}`, 0, "2", "", "spec.replicas is 2; wanted 3"},
		{replicas, `stdout: {equals: "3"}`, 0, "", "", "spec.replicas is empty; wanted 3"},
		{"curl -s x", `stdout: {equals: "a\nb"}`, 0, "a\nc", "", "line 2 of the output is c; wanted b"},
		{"curl -s x", `stdout: {contains: up}`, 7, "", "", "the output is empty; wanted text containing up"},
		{"curl -s x", `stdout: {matches: '^\d+$'}`, 0, "x", "", `the output is x; wanted text that matches /^\d+$/`},
		{"kubectl get rs", `stdout: {lacks: demo}`, 0, stalled, "", "the output has demo in it, and should not"},
		{"curl -s x", `assert: json.n == 1`, 0, "<p>", "", "the output is <p>, which is not JSON"},
		{"kubectl auth can-i get po", `exit: 0`, 1, "no", "", "the output is no, which is " + notAsAsked},
		{getDeployment, `exit: 0`, 1, "", notFound, `there is no deployment "update-demo"`},
		{getDeployment + " -n x", `exit: 0`, 1, "", notFound, `there is no deployment "update-demo" in namespace x`},
		{"kubectl get po x --ignore-not-found", `stdout: {equals: ""}`, 0, "pod/x", "", `pod "x" is still there`},
		{getDeployment, `exit: 1`, 0, "{}", "", `deployment "update-demo" is still there`},
		{
			"kubectl get po -lapp=x", `assert: size(rows) == 1`, 0, "", "No resources found in default namespace.",
			"there are no pods with the label app=x",
		},
		// What is to be written in a file is told only if the step's text, "Use kubectl scale.", has it.
		{"cat ~/x", `stdout: {equals: scale}`, 0, "a", "", "the text of ~/x is a; wanted scale"},
		{"cat ~/x", `stdout: {equals: web-7}`, 0, "a", "", "the text of ~/x is a, which is not what the step asks for"},
	} {
		p := person(t, fmt.Sprintf(`verify: [{run: %q, expect: {%s}}]`, tc.run, tc.expect))
		p.add(transcript.Verify, tc.run, 1, tc.exit, tc.stdout, tc.stderr)
		if got := p.details(); got != tc.want {
			t.Errorf("%s, %s:\n got %s\nwant %s", tc.run, tc.expect, got, tc.want)
		}
	}
}

func TestFindingsKeepAnswersBack(t *testing.T) {
	deployment := brokenRollout(t)
	const name = `{run: kubectl get deploy -o name, capture: {name: '/(.+)'}}`
	for _, tc := range []struct{ claim, answer, reply, hidden, shown string }{
		{
			"json.status.replicas == 6", "answer: {number: 6}", "6",
			"status.replicas is 5, which is not what the step asks for", "status.replicas is 5; wanted 6",
		},
		{
			"json.status.updatedReplicas == 4", `answer: {matches: '^(2|two)\b'}`, "two",
			"status.updatedReplicas is not what the step asks for; wanted 4", "status.updatedReplicas is 2; wanted 4",
		},
		{
			"json.spec.strategy.type == 'Recreate'", "choices: [Recreate, Other], answer: {choice: Recreate}",
			"Recreate", "spec.strategy.type is RollingUpdate, which is not what the step asks for",
			"spec.strategy.type is RollingUpdate; wanted Recreate",
		},
		{
			"json.metadata.name == 'x'", "answer: {assert: answer == vars.name}", "update-demo",
			"metadata.name is not what the step asks for", "metadata.name is update-demo; wanted x",
		},
		{
			"json.status.replicas == 6", "answer: {assert: number == size(vars.name)}", "11",
			"status.replicas is 5, which is not what the step asks for", "status.replicas is 5; wanted 6",
		},
		{
			"json.kind == vars.name", "answer: {number: 1}", "1",
			"kind is Deployment, which is not what the step asks for",
			"kind is Deployment, which is not what the step asks for",
		},
	} {
		p := person(t, fmt.Sprintf(`verify: [%s, {run: %s, expect: {assert: %q}}], ask: [{id: q, prompt: Q, %s}]`,
			name, getDeployment, tc.claim, tc.answer))
		p.tries(transcript.Verify, "kubectl get deploy -o name", "deployment.apps/update-demo")
		p.tries(transcript.Verify, getDeployment, deployment)
		if got := p.details(); got != tc.hidden {
			t.Errorf("%s, with the question open:\n got %s\nwant %s", tc.claim, got, tc.hidden)
		}
		p.event(transcript.Answer, "q", tc.reply)
		if got := p.details(); got != tc.shown {
			t.Errorf("%s, once it is answered:\n got %s\nwant %s", tc.claim, got, tc.shown)
		}
	}
}

func TestFindingsKeepALaterStepsAnswerBack(t *testing.T) {
	p := person(t,
		`verify: [{run: `+getDeployment+`, `+
			`expect: {assert: ["json.spec.strategy.type == 'x'", json.spec.replicas == 3]}}]`,
		`ask: [{id: a, prompt: Q, answer: {equals: RollingUpdate}}, {id: b, prompt: Q, answer: {number: 3}}]`)
	p.tries(transcript.Verify, getDeployment, brokenRollout(t))
	const want = "spec.strategy.type is not what the step asks for; wanted x | spec.replicas is 4; wanted 3"
	if got := p.details(); got != want {
		t.Errorf("got %s", got)
	}
}
