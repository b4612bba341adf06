//go:build e2e && linux

package e2e

import (
	"testing"

	"example.com/lab/grader"
	"example.com/lab/internal/shell/shelltest"
)

// A breakage is something that a learner does to their own guest.
type breakage struct {
	name, line string
	// shown is a pattern for what `lab start` shows once the harm is done.
	shown string
	// mended succeeds in a guest that it has not been done to.
	mended string
}

const (
	silent  = "Wait for the guest to answer"
	left    = "The attempt is still open"
	harmed  = `harm done\n`
	sayHarm = "; echo harm' 'done"
)

var breakages = []breakage{
	{"AgentStopped", "sudo systemctl stop lab-agent", silent, "true"},
	{"SSHStopped", "sudo systemctl stop ssh; sudo pkill sshd", silent, "systemctl is-active ssh"},
	{
		"Firewall",
		`sudo nft 'add table inet wall; add chain inet wall in { type filter hook input priority 0; policy drop; }'`,
		silent, "! sudo nft list table inet wall",
	},
	{"DiskFull", "sudo fallocate -l 1T /fill; sudo cp /dev/zero /rest" + sayHarm, harmed, "test ! -e /fill"},
	{
		"NoMemory", "sudo mount -t tmpfs -o size=200% fill /mnt; sudo choom -n -1000 -- dd if=/dev/zero " +
			"of=/mnt/fill bs=4M",
		"The guest does not answer|The guest has restarted", "test ! -e /mnt/fill",
	},
	{"KubeadmReset", "sudo kubeadm reset --force" + sayHarm, harmed, "test -e /etc/kubernetes/admin.conf"},
	{
		"ExitAtStartUp", "echo exit | tee ~/.bashrc ~/.profile; exit",
		left, "! grep -x exit ~/.bashrc",
	},
}

// do leaves the window open, and its `lab start` waiting if the guest is silent.
func (b breakage) do(w *window) {
	w.t.Helper()
	w.t.Log(b.name)
	w.Type(b.line + "\r")
	w.Await(b.shown)
}

func TestRewindMendsABrokenGuest(t *testing.T) {
	some := breakages
	if testing.Short() {
		some = breakages[:1]
	}
	l := newLearner(t, "testdata/learner.yaml")
	w := l.start()
	for _, b := range some {
		b.do(w)
		if b.shown == left {
			w.exits(0)
			w = l.open()
			w.Await("start-up file")
			w.exits(3)
		}
		l.hostSays("task", 0, "Step 1 of 3")
		l.hostSays("hint", 0, "no more hints")
		l.hostSays("rewind", 0, "Step 1 of 3")
		if b.shown == left {
			w = l.start()
		} else {
			w.Await("from elsewhere(?s:.*)" + shelltest.Prompt)
		}
		w.Says("{ "+b.mended+"; } &>/dev/null && kubectl get configmap settings -o name", "configmap/settings")
	}
}

func TestBrokenGuestStopsAndFailsItsCheck(t *testing.T) {
	long(t)
	for _, b := range breakages {
		t.Run(b.name, func(t *testing.T) {
			l := newLearner(t, "testdata/learner.yaml")
			b.do(l.start())
			l.hostSays("stop", 0, "Stopped")
			l.hostSays("finish --yes", 1, "Your transcript")
			result, _ := l.grade()
			checks := result.Steps[0].Checks
			probe := checks[len(checks)-1]
			if probe.Kind != "verify" || probe.Verdict != grader.Fail || result.Verdict != grader.Fail ||
				result.HostFault {
				t.Errorf("the result is %+v", result)
			}
		})
	}
}
