package transcript

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
)

// An Activity is what a cluster was busy with. It is the last line of the observe record that follows a person's
// check, unless the cluster could not be read or the guest's agent is an older one.
type Activity struct {
	Kind  string   `json:"kind"`            // "activity"
	Nodes []string `json:"nodes,omitempty"` // those that run pods
	Signs []Sign   `json:"signs,omitempty"`
}

// ActivityOf returns the Activity in the output of an observe record, if it has one.
func ActivityOf(stdout string) (Activity, bool) {
	stdout = strings.TrimSpace(stdout)
	var a Activity
	err := json.Unmarshal([]byte(stdout[strings.LastIndexByte(stdout, '\n')+1:]), &a)
	return a, err == nil && a.Kind == "activity"
}

// IsMoving reports whether anything is on its way.
func (a Activity) IsMoving() bool {
	return slices.ContainsFunc(a.Signs, func(s Sign) bool { return s.State == Moving })
}

// A Sign is one thing that is under way in a cluster, or is held up.
type Sign struct {
	// Object is named as in an Observation. A pod's sign is under the workload that made it, if any.
	Object string    `json:"object"`
	State  SignState `json:"state"`
	Reason string    `json:"reason"`
	// Detail is the pod's name, or how far a rollout has come.
	Detail string `json:"detail,omitempty"`
	// Seconds is how long it is at least until a Timed thing happens.
	Seconds int `json:"seconds,omitempty"`
}

// A SignState says what is to be expected of the object of a Sign.
type SignState string

// The states of a sign.
const (
	Moving   SignState = "moving"   // it is on its way, as a pod that is starting is
	Retrying SignState = "retrying" // it is failing and may yet come right, as a pod that waits for a ConfigMap may
	Timed    SignState = "timed"    // it is well and may change by itself, as a CronJob or a deadline does
	Stuck    SignState = "stuck"    // it stays as it is until somebody acts, as a paused rollout does
)
