package author

import (
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/lab/grader"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

// The outputs are from a real run of Kubernetes 1.37.2: one table at two moments.
const (
	setsEarlier = `NAME                     DESIRED   CURRENT   READY   AGE
update-demo-5c5f8cc7f    2         2         0       41s
update-demo-68767f84f6   3         3         3       67s
`
	setsLater = `NAME                     DESIRED   CURRENT   READY   AGE
update-demo-5c5f8cc7f    2         2         0       48s
update-demo-68767f84f6   3         3         3       74s
`
	setsUnsettled = `NAME                     DESIRED   CURRENT   READY   AGE
update-demo-5c5f8cc7f    1         1         0       2s
update-demo-68767f84f6   3         4         4       28s
`
	notFound = `Error from server (NotFound): deployments.apps "update-demo" not found` + "\n"
)

func recorded(sets string) *transcript.Transcript {
	t := &transcript.Transcript{
		Header: transcript.Header{
			Format: transcript.Format, Mode: transcript.Scripted, Lab: "demo", Kubernetes: "1.37.2",
		},
		End: &transcript.End{Outcome: transcript.Finished},
	}
	now := time.Unix(0, 0)
	for _, c := range []transcript.Command{
		{Text: "kubectl proxy", Job: "proxy", Ended: transcript.Started},
		{
			Text: "kubectl scale deployment/update-demo --replicas=4", Exit: 1,
			Output: transcript.Output{Stderr: notFound},
		},
		{Text: "kubectl get rs", Output: transcript.Output{Stdout: setsUnsettled}},
		{Text: "kubectl get rs", Try: 2, Output: transcript.Output{Stdout: sets}},
		{
			Text: "stop proxy", Job: "proxy", Ended: transcript.Stopped, Exit: 143,
			Output: transcript.Output{Stdout: "Starting to serve on 127.0.0.1:8001\n"},
		},
		{Text: "true", Role: transcript.Probe},
	} {
		c.Step, c.Try, c.Start, c.Finish = "one", max(c.Try, 1), now, now.Add(15*time.Second)
		if now = c.Finish; c.Role == "" {
			c.Role = transcript.Do
		}
		if c.Ended == "" {
			c.Ended = transcript.Exited
		}
		t.Records = append(t.Records, transcript.Record{Command: &c})
	}
	return t
}

func TestDraftFromARunJudgesOtherRuns(t *testing.T) {
	lab, err := FromTranscript(recorded(setsEarlier))
	if err != nil {
		t.Fatal(err)
	}
	do := lab.Steps[0].Do
	if len(do) != 4 || do[0].Background != "proxy" || do[1].Expect.Exit != (labs.Exit{Code: 1}) ||
		!slices.Equal(do[1].Expect.Stderr.Contains, []string{strings.TrimSpace(notFound)}) ||
		do[2].Within != 2*time.Minute || do[3].Stop != "proxy" {
		t.Fatalf("got:\n%s", marshal(t, lab))
	}
	g := settle(t, lab)
	renamed := strings.NewReplacer("5c5f8cc7f ", "6479ffc59b", "68767f84f6", "76d58d77b7").Replace(setsLater)
	for sets, want := range map[string]grader.Verdict{
		setsEarlier: grader.Pass, renamed: grader.Pass, setsUnsettled: grader.Fail,
	} {
		if got := g.GradeStep(recorded(sets), "one").Verdict; got != want {
			t.Errorf("%s for:\n%s", got, sets)
		}
	}
}

func TestAPersonsOwnLabCommandsAreLeftOut(t *testing.T) {
	run := recorded(setsEarlier)
	run.Header.Mode = transcript.Person
	run.Records = run.Records[1:2]
	run.Records[0].Command.Text = "lab check"
	if lab, err := FromTranscript(run); err == nil {
		t.Errorf("got:\n%s", marshal(t, lab))
	}
}

func TestJSONIsClaimedByItsLastingFields(t *testing.T) {
	var got []string
	for _, e := range suggestAsserts(`{"items": [1, 2],
		"metadata": {"name": "web-5c5f8cc7f", "uid": "u", "labels": {"a": "b"}},
		"spec": {"paused": true, "a-b": 1, "note": "it's", "in": 1, "x": null},
		"status": {"phase": "Running", "observedGeneration": 2, "replicas": 3}}`) {
		got = append(got, e.Source)
	}
	want := []string{
		"json.status.replicas == 3", "json.status.phase == 'Running'", "json.spec.paused == true",
		"size(json.items) == 2",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := suggestAsserts("3\n"); got != nil {
		t.Errorf("got %v for a number", got)
	}
}
