package report

import (
	"io"
	"testing"

	"example.com/lab/grader"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

func TestCheckTellsALearnerWhatIsMissing(t *testing.T) {
	lab, err := labs.Load("../../labs/first/deployment-rollback.yaml")
	if err != nil {
		t.Fatal(err)
	}
	g, err := grader.Compile(lab)
	if err != nil {
		t.Fatal(err)
	}
	// The first is what a real v1.37.2 says.
	refused := transcript.Output{Stderr: "Error from server (NotFound): deployments.apps \"update-demo\" not found\n"}
	typo := transcript.Output{Stdout: "bash: kubctl: command not found\n", Merged: true}
	tr := &transcript.Transcript{
		Header: transcript.Header{Mode: transcript.Person, LabDigest: lab.Digest},
		Records: []transcript.Record{
			{Command: &transcript.Command{Step: "refusals", Role: transcript.Do, Text: "k scale deploy update-demo " +
				"--replicas 4", Calls: []transcript.Call{
				{
					Program: "kubectl", Args: []string{"scale", "deploy", "update-demo", "--replicas", "4"},
					Output: refused, Exit: 1,
				},
			}}},
			{Command: &transcript.Command{Step: "refusals", Role: transcript.Do, Text: "kubctl edit", Output: typo}},
		},
	}
	want := "✗ 3  Carry on as the tutorial does                               0s\n" +
		"    ✓ Run `kubectl scale` as the step says\n" +
		"    ✗ Run `kubectl edit` as the step says\n" +
		"        The step asks for a `kubectl edit` that you have not run yet.\n" +
		"    ✗ Run `kubectl run` as the step says\n" +
		"        The step asks for a `kubectl run` that you have not run yet.\n" +
		"    - For your instructor, with `lab answer complaints TEXT`: Which of the three\n" +
		`      commands failed over a missing object, and which over its own command
      line?

    error  Error from server (NotFound): deployments.apps "update-demo" not found
           The API server refused the request. This step means it to happen.

    error  bash: kubctl: command not found
           This came from the command line: the shell or a program outside
           Kubernetes said it. This step does not call for it.
`
	if got := render(t, func(w io.Writer) error { return Feedback(w, g.Feedback(tr, "refusals", 0)) }); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
