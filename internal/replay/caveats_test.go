//go:build linux

package replay

import (
	"strings"
	"testing"

	"example.com/lab/grader"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
	"example.com/lab/provision"
)

func TestAGuestUnlikeTheReplaysIsACaveat(t *testing.T) {
	const nginx, busybox = "docker.io/library/nginx:latest", "docker.io/library/busybox:latest"
	lab, err := labs.Parse("l.yaml", []byte(twoFiles))
	if err != nil {
		t.Fatal(err)
	}
	both := []string{busybox, nginx}
	for name, tc := range map[string]struct {
		network          string
		theirs, replayed []string
		want             string
	}{
		"alike":                        {provision.Restricted, both, both, ""},
		"online":                       {provision.Online, both, both, "online"},
		"online on a bridge":           {provision.BridgedOnline, both, both, "online"},
		"on a bridge":                  {provision.Bridged, both, both, "bridge"},
		"they had the real image":      {provision.Restricted, []string{busybox}, both, "stand-in in the replay"},
		"the replay has the real one":  {provision.Restricted, both, []string{busybox}, "stand-in when the work"},
		"a real image that is no part": {provision.Restricted, []string{nginx}, both, ""},
	} {
		work := claimed(lab, typed("kubectl run web --image=nginx"))
		work.Header = transcript.Header{Network: tc.network, StandIns: tc.theirs}
		got := guestCaveats(lab, work, &grader.Result{StandIns: tc.replayed})
		if len(got) != min(len(tc.want), 1) || len(got) == 1 && !strings.Contains(got[0].why, tc.want) {
			t.Errorf("%s: got %v, want %q", name, got, tc.want)
		}
	}
}
