//go:build linux

package attempt_test

import (
	"strings"
	"testing"
)

func TestAReplyThatCannotBeMarkedIsSentBack(t *testing.T) {
	t.Parallel()
	c := beginAt(t, "testdata/questions.yaml")
	s := c.sit()
	s.Says("lab task", "a) Pod", "b) ReplicaSet")
	s.Says("lab answer count 12", "recorded")
	s.Says("lab answer count no idea; echo status $?", "no number", "with one number", "status 2")
	s.Says("lab answer count 1 or 2", "more than one number")
	s.Says("lab answer kind Node", "none of the choices", "a) Pod; b) ReplicaSet")
	s.Says("lab answer kind a; lab answer kind a replica-set", "recorded")
	s.Run("echo plum > ~/word; lab answer word it is plum; lab check")
	if strings.Contains(s.Text(), "470047") {
		t.Errorf("the answer was given away:\n%s", s.Text())
	}
	step := c.grader.GradeStep(c.transcript(), "first")
	count := step.Answers[0]
	if step.Score != 3 || count.Text != "12" || count.Tries != 1 || step.Answers[1].Tries != 2 {
		t.Errorf("got %+v", step)
	}
}
