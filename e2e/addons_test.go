//go:build e2e && linux

package e2e

import (
	"testing"

	"example.com/lab/guest-images/addons"
)

// runsClean runs a lab, which must pass with no error shown.
func runsClean(t *testing.T, lab string) {
	l := newLearner(t, lab)
	out, status := l.host("run", l.lab, "--transcript", l.transcript)
	t.Log(out)
	if status != 0 {
		t.Fatalf("lab run gave %d", status)
	}
	l.passesWithNoError()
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
