//go:build e2e && linux

package e2e

import (
	"slices"
	"strings"
	"testing"

	"example.com/lab/grader"
	"example.com/lab/guest-images/agent/capture"
	"example.com/lab/internal/shell/shelltest"
	"example.com/lab/internal/transcript"
)

func TestLearnerShellIsLikeAnyLogin(t *testing.T) {
	l := newLearner(t, "testdata/learner.yaml")
	w := l.start()
	w.Says("whoami; echo $from_setup", "zain yes", "[1/3 edit]")
	w.Type("k get configm\t")
	w.Await("configmaps")
	w.Says(" settings", "NAME DATA AGE")

	w.Resize(30, 90)
	shelltest.Eventually(t, "the guest has the new size", func() bool {
		return strings.Contains(w.Run("stty size"), "30 90")
	})

	w.Says("echo blue containerd; lab check", "✗")
	w.Type("kubectl edit configmap settings\r")
	w.Await("colour: red")
	w.Says(":%s/colour: red/colour: blue/\r:wq", "configmap/settings edited")
	w.Type("watch -n 0.5 kubectl get configmap settings\r")
	w.Await(`settings +1`)
	w.Type("\x03")
	w.Await(shelltest.Prompt)
	w.Type("kubectl get configmap -w\r")
	w.Await(`settings +1`)
	w.Type("\x1a")
	w.Await(`Stopped(?s:.*)` + shelltest.Prompt)
	w.Run("kill %1; wait")
	w.Paste("kubectl apply -f - <<EOF\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: pasted}\nEOF")
	w.Says("lab check", "✓ 1") // the solution's look at crictl is not asked for
	w.Says("sudo crictl version | wc -l")

	w.Type("tmux\r")
	w.Await(`zain@solo`)
	w.Type("kubectl get configmap in-tmux; exit\r")
	w.Await(`exited(?s:.*)` + shelltest.Prompt)
	w.Says("lab next", "[2/3 create]")

	edit := l.line("kubectl edit")
	if edit.Stdout != capture.FullScreenNote+"configmap/settings edited\n" || edit.Calls[0].Stdout != edit.Stdout {
		t.Errorf("an edit was recorded as %+v", edit)
	}
	if calls := l.line("sudo crictl").Calls; len(calls) != 1 || !strings.Contains(calls[0].Stdout, "containerd") {
		t.Errorf("the calls under sudo are %+v", calls)
	}
	files := l.line("kubectl apply").Calls[0].Files
	if len(files) != 1 || !strings.Contains(files[0].Content, "name: pasted") {
		t.Errorf("a heredoc was recorded as %+v", files)
	}
	if calls := l.line("tmux").Calls; len(calls) != 1 || !strings.Contains(calls[0].Stderr, `"in-tmux" not found`) {
		t.Errorf("the calls under tmux are %+v", calls)
	}
	for _, line := range l.records() {
		if strings.ContainsAny(line.Stdout, "\x1b\r") || slices.ContainsFunc(line.Calls, func(c transcript.Call) bool {
			return strings.Contains(c.Args[0], "complet")
		}) {
			t.Errorf("control codes or the Tab key's calls are in %+v", line)
		}
	}
}

func TestLearnerLosesNothing(t *testing.T) {
	l := newLearner(t, "testdata/learner.yaml")
	w := l.start()
	w.Run(`kubectl patch cm settings -p '{"data":{"colour":"blue"}}'; sudo crictl version; kept=1; sleep 6000 &`)
	w.Says("lab next", "[2/3 create]")

	t.Log("Ctrl-C while lab next waits")
	w.Type("lab next\r")
	w.Await("Ctrl-C stops waiting")
	w.Type("\x03")
	w.Await(shelltest.Prompt)

	t.Log("a second terminal")
	second := l.start()
	second.Says("kubectl create configmap extra", "[2/3 create]")
	w.Says("kept=2; lab next", "[3/3 last]")

	t.Log("rewind")
	w.Says("lab rewind 2", "Step 2 of 3", "[2/3 create]")
	w.Says("kubectl get configmap extra; echo kept=$kept; jobs", "not found", "kept=1", "sleep 6000")
	second.Await("from elsewhere(?s:.*)" + shelltest.Prompt)
	second.Close()
	second.exits(130)

	t.Log("a killed lab")
	w.Type("echo begun; sleep 2; echo ended\r")
	w.Await("begun\n")
	_ = w.cmd.Process.Kill() // exits checks it
	w.exits(-1)
	w = l.start()
	w.Says("kept=3; echo kept=$kept", "kept=3", "[2/3 create]")

	t.Log("stop and resume")
	w.Type("lab stop\r")
	w.exits(0)
	if out, status := l.host("teardown"); status != 2 || !strings.Contains(out, "unfinished attempt") {
		t.Errorf("teardown gave %d: %s", status, out)
	}
	w = l.start()
	w.Says("echo resumed=$kept", "resumed=3", "[2/3 create]")

	t.Log("a guest that goes down")
	w.Run("kubectl create configmap extra")
	shelltest.Eventually(t, "the line is written", func() bool {
		lines := l.records()
		return lines[len(lines)-1].Text == "kubectl create configmap extra"
	})
	l.crash()
	w.exits(3)
	w = l.open()
	w.Await(`Go back to the start of step 2\? \[y/N\] `)
	w.Says("y", "[2/3 create]")
	w.Says("echo restored=$kept; kubectl create configmap extra", "restored=1", "created")

	t.Log("from the host")
	for _, args := range [][]string{{"check"}, {"next"}, {"answer", "sum", "2"}, {"finish"}} {
		if out, status := l.host(args...); status != 0 {
			t.Fatalf("lab %s gave %d: %s", args, status, out)
		}
	}
	w.exits(0)
	result, _ := l.grade()
	if result.Verdict != grader.Pass || result.Steps[1].Rewinds != 2 || result.Learner != "e2e" {
		t.Errorf("the result is %+v", result)
	}
	if line := l.line("echo begun"); line.Stdout != "begun\nended\n" {
		t.Errorf("the line under which lab was killed is %+v", line)
	}
	l.line("kubectl patch")
}

func TestLearnerGoesOnAfterABootFromDisk(t *testing.T) {
	long(t)
	l := newLearner(t, "testdata/learner.yaml")
	w := l.start()
	w.Run("kubectl run box --image=busybox -- sleep 6000; kubectl wait pod/box --for=condition=Ready --timeout=2m")
	w.Type("kubectl exec -it box -- sh\r")
	w.Await(`# `)
	w.Type("tty; exit 4\r")
	w.Await(`/dev/pts/(?s:.*)` + shelltest.Prompt)
	w.Says(`kubectl patch cm settings -p '{"data":{"colour":"blue"}}'; sudo crictl version; sync; lab check`, "✓ 1")
	call := l.line("kubectl exec").Calls[0]
	if call.Exit != 4 || !call.Merged || !strings.Contains(call.Stdout, "/dev/pts/") {
		t.Errorf("exec -it was recorded as %+v", call)
	}

	l.crash()
	w.exits(3)
	w = l.open()
	w.Await(`\[y/N\] `)
	w.Says("n", "booted from its disk", "[1/3 edit]")
	w.Run("echo after the boot")
	w.Says("lab next", "✓ 1", "[2/3 create]")
	l.line("echo after")
	l.line("kubectl patch")
}
