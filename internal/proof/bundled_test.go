package proof

import (
	"slices"
	"strings"
	"testing"

	"example.com/lab/grader"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

// These need no guest. `lab test --all` tries the rest of the ways.

func eachBundledLab(t *testing.T, test func(*testing.T, *grader.Grader)) {
	for _, id := range labs.Bundled() {
		t.Run(id, func(t *testing.T) {
			lab, err := labs.Load(id)
			if err != nil {
				t.Fatal(err)
			}
			g, err := grader.Compile(lab)
			if err != nil {
				t.Fatal(err)
			}
			test(t, g)
		})
	}
}

func TestBundledStepsAreComplete(t *testing.T) {
	eachBundledLab(t, func(t *testing.T, g *grader.Grader) {
		lab := g.Lab()
		if problems := g.Weaknesses(); len(problems) > 0 || lab.Level == "" || lab.Minutes == 0 {
			t.Errorf("level %q, %d minutes, weaknesses %v", lab.Level, lab.Minutes, problems)
		}
		for _, step := range lab.Steps {
			if len(step.Also) < 2 || len(step.Wrong) < 2 || len(step.Hints) == 0 || step.Explanation == "" {
				t.Errorf("step %s lacks two `also`, two `wrong`, a hint or an explanation", step.ID)
			}
			asked := slices.DeleteFunc(slices.Clone(step.Do), func(a labs.Action) bool { return !g.Asked(&a) })
			for _, check := range slices.Concat(asked, step.Verify) {
				if check.Goal == "" {
					t.Errorf("the check on line %d has no goal", check.Line)
				}
			}
		}
	})
}

func TestBundledAnswersAreMarkedAsTheirWaysSay(t *testing.T) {
	eachBundledLab(t, func(t *testing.T, g *grader.Grader) {
		marked := 0
		for i := range g.Lab().Steps {
			answering, working := otherWays(&g.Lab().Steps[i])
			for _, way := range slices.Concat(answering, working) {
				for _, a := range way.Actions {
					verdict, isPlain := markAnswer(g, way.Step, a.Run)
					if !isPlain {
						continue
					}
					marked++
					if way.isRight() != (verdict == grader.Pass) {
						t.Errorf("line %d, in %s: `%s` is marked %s", a.Line, way, a.Run, verdict)
					}
				}
			}
		}
		if marked == 0 {
			t.Error("no way gives an answer")
		}
	})
}

// markAnswer grades a line that is a `lab answer`, unless that takes a shell or a probe's capture.
func markAnswer(g *grader.Grader, step *labs.Step, line string) (verdict grader.Verdict, isPlain bool) {
	rest, isAnswer := strings.CutPrefix(line, "lab answer ")
	id, reply, _ := strings.Cut(rest, " ")
	i := slices.IndexFunc(step.Ask, func(q labs.Question) bool { return q.ID == id })
	if !isAnswer || strings.Contains(reply, "$") || len(step.Ask[i].Answer.Assert) > 0 {
		return "", false
	}
	attempt := &transcript.Transcript{
		Header: transcript.Header{Mode: transcript.Person, LabDigest: g.Lab().Digest},
		Records: []transcript.Record{
			{Event: &transcript.Event{Kind: transcript.Answer, Step: step.ID, Question: id, Text: reply}},
		},
	}
	return g.GradeStep(attempt, step.ID).Answers[i].Verdict, true
}
