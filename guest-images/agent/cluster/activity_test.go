package cluster

import (
	"encoding/json"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"time"
)

// signsOf returns the signs of a state in testdata, a time after it was taken from a real cluster. A state has
// each list as the API server gave it, less its managedFields.
// The lists of the resources that are gone are left empty.
func signsOf(t *testing.T, state string, later time.Duration, gone ...string) []string {
	t.Helper()
	data, err := os.ReadFile("testdata/" + state + ".json")
	if err != nil {
		t.Fatal(err)
	}
	var taken struct {
		Now   time.Time
		Lists map[string]json.RawMessage
	}
	if err := json.Unmarshal(data, &taken); err != nil {
		t.Fatal(err)
	}
	var c contents
	for _, r := range c.activityRequests() {
		resource, _, _ := strings.Cut(path.Base(r.path), "?")
		if slices.Contains(gone, resource) {
			continue
		}
		if err := json.Unmarshal(taken.Lists[resource], r.list); err != nil {
			t.Fatalf("%s: %v", resource, err)
		}
	}
	var signs []string
	for _, s := range c.activity(taken.Now.Add(later)).Signs {
		if s.State != timed || !strings.HasPrefix(s.Object, "kube-system/") {
			signs = append(signs, s.State+" "+strings.TrimPrefix(s.Object, "default/")+" "+s.Reason)
		}
	}
	return slices.Compact(signs)
}

func TestSigns(t *testing.T) {
	for state, want := range map[string][]string{
		"settled": nil,
		"troubled": {
			"moving deployment/ripening RollingOut", // its pod is ready, and minReadySeconds is 300
			"moving pod/leaving Terminating",
			"moving statefulset/db RollingOut",
			"moving statefulset/db Starting", // its probe has an initial delay of 300 seconds
			"retrying deployment/unready NotReady",
			"retrying pod/big Unschedulable",
			"retrying pod/crash CrashLoopBackOff",
			"retrying pod/mount FailedMount",
			"retrying full/deployment/refused FailedCreate",
			"timed cronjob/yearly Schedule",
			"timed deployment/ripening ProgressDeadline",
			"timed deployment/unready ProgressDeadline",
			"timed pod/once Running",
			"timed full/deployment/refused ProgressDeadline",
			"stuck daemonset/agent ImagePullBackOff",
			"stuck deployment/late ImagePullBackOff",
			"stuck deployment/late ProgressDeadlineExceeded",
			"stuck deployment/web Paused",
		},
		"rolling": {
			"moving deployment/web RollingOut", "moving deployment/web Starting",
			"timed deployment/web ProgressDeadline",
		},
	} {
		if got := signsOf(t, state, 0); !slices.Equal(got, want) {
			t.Errorf("%s:\n%s\nwant\n%s", state, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	}
}

func TestNoPodIsOnItsWayForEver(t *testing.T) {
	got := signsOf(t, "troubled", time.Hour)
	for _, want := range []string{"retrying pod/leaving NotDeleted", "retrying statefulset/db NotReady"} {
		if !slices.Contains(got, want) {
			t.Errorf("an hour later there is no %q among\n%s", want, strings.Join(got, "\n"))
		}
	}
}

func TestWhatADeletedWorkloadLeavesIsOnItsWayOut(t *testing.T) {
	for _, gone := range [][]string{{"deployments"}, {"deployments", "replicasets"}} {
		got := signsOf(t, "settled", 0, gone...)
		isLeaving := func(sign string) bool {
			return strings.HasPrefix(sign, "moving ") && strings.HasSuffix(sign, " Terminating") &&
				!strings.Contains(sign, "kube-system/")
		}
		if !slices.ContainsFunc(got, isLeaving) {
			t.Errorf("with no %q the signs are %q", gone, got)
		}
	}
}
