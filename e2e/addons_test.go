//go:build e2e && linux

package e2e

import (
	"testing"

	"example.com/lab/guest-images/addons"
)

// runsToAPass runs a lab, which must pass.
func runsToAPass(t *testing.T, lab string) *learner {
	l := newLearner(t, lab)
	out, status := l.host("run", l.lab, "--transcript", l.transcript)
	t.Log(out)
	if status != 0 {
		t.Fatalf("lab run gave %d", status)
	}
	return l
}

// runsClean runs a lab, which must pass with no error but those that it names.
func runsClean(t *testing.T, lab string) {
	result, _ := runsToAPass(t, lab).grade()
	for _, e := range result.Errors {
		if !e.Expected {
			t.Errorf("an error is unexpected: %+v", e)
		}
	}
}

func TestNetworkPolicyIsEnforced(t *testing.T) {
	long(t)
	runsClean(t, "testdata/addons/policies.yaml")
}

// Each add-on has a lab of its name, which uses it as an exercise would.
func TestAddons(t *testing.T) {
	long(t)
	for _, name := range addons.Names() {
		t.Run(name, func(t *testing.T) { runsClean(t, "testdata/addons/"+name+".yaml") })
	}
}
