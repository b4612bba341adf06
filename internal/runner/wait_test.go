package runner

import (
	"testing"
	"time"

	"example.com/lab/grader"
)

func TestWhenAWaitGoesOn(t *testing.T) {
	look := func(outlook grader.Outlook) *grader.Feedback {
		return &grader.Feedback{Outlook: outlook, Within: time.Minute}
	}
	happening, wrong := look(grader.Happening), look(grader.Wrong)
	atRest, unknown := look(grader.AtRest), look(grader.Unknown)
	unanswered := look(grader.Happening)
	unanswered.Items = []grader.Item{{Kind: grader.KindAsk, Verdict: grader.Fail}}
	for name, tc := range map[string]struct {
		Wait
		want bool
	}{
		"every probe passes":        {Wait{before: happening, Last: look("")}, false},
		"an answer is missing too":  {Wait{Last: unanswered}, false},
		"a rollout outlasts within": {Wait{before: happening, Last: happening, outOfTime: true}, true},
		"it stalls, with time left": {Wait{before: happening, Last: happening, stalled: true}, true},
		"it stalls, with none":      {Wait{before: happening, Last: happening, stalled: true, outOfTime: true}, false},
		"it ended after the probe":  {Wait{before: happening, Last: atRest, outOfTime: true}, true},
		"at rest at one look":       {Wait{Last: &grader.Feedback{Outlook: grader.AtRest}}, true},
		"at rest at two":            {Wait{before: atRest, Last: atRest}, false},
		"wrong at one look":         {Wait{Last: wrong}, true},
		"wrong at two":              {Wait{before: wrong, Last: wrong}, false},
		"no signs, and time left":   {Wait{before: unknown, Last: unknown}, true},
		"no signs, and none":        {Wait{before: unknown, Last: unknown, outOfTime: true}, false},
		"no signs, and no within":   {Wait{Last: &grader.Feedback{Outlook: grader.Unknown}}, false},
	} {
		if got := tc.GoesOn(); got != tc.want {
			t.Errorf("%s: goes on is %t", name, got)
		}
	}
}
