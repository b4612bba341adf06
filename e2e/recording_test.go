//go:build e2e && linux

package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"example.com/lab/internal/shell/shelltest"
	"example.com/lab/internal/transcript"
)

// TestRecording uses one guest for all of its parts.
func TestRecording(t *testing.T) {
	l := newLearner(t, "testdata/recording.yaml")
	w := l.start()
	t.Log("a command left running")
	recordsWhatIsLeftRunning(l, w)
	t.Log("history settings")
	recordsWhateverTheHistory(l, w)
	t.Log("sudo")
	recordsUnderSudo(l, w)
	t.Log("an unknown terminal")
	recordsInAnUnknownTerminal(l)
	t.Log("credentials")
	recordsNoCredentials(l, w)
	if out, status := l.host("finish"); status != 0 {
		t.Errorf("lab finish gave %d: %s", status, out)
	}
}

// recorded types a line and returns its record.
func (l *learner) recorded(w *window, text string) *transcript.Command {
	l.t.Helper()
	w.Run(text)
	var found *transcript.Command
	shelltest.Eventually(l.t, text+" is recorded", func() bool {
		lines := l.records()
		if len(lines) > 0 {
			found = lines[len(lines)-1]
		}
		return found != nil && found.Text == text
	})
	return found
}

// wantCall types a line, which must be recorded with one call that prints want.
func (l *learner) wantCall(w *window, text, want string) {
	l.t.Helper()
	line := l.recorded(w, text)
	if len(line.Calls) != 1 || !strings.Contains(line.Calls[0].Stdout, want) || !strings.Contains(line.Stdout, want) {
		l.t.Errorf("%s was recorded as %+v", text, line)
	}
}

func recordsWhatIsLeftRunning(l *learner, w *window) {
	second := l.start()
	second.Type("kubectl get configmaps -w\r")
	second.Await("kube-root-ca.crt")
	w.Says("lab next", "✓ 1", "[2/2 root]")
	line := l.line("kubectl get configmaps -w")
	if line.Ended != transcript.Running || len(line.Calls) != 1 || !line.Calls[0].Running {
		l.t.Errorf("the watch was recorded as %+v", line)
	}
}

func recordsWhateverTheHistory(l *learner, w *window) {
	for _, setting := range []string{
		"HISTSIZE=0", "set +o history", "HISTCONTROL=ignoreboth", "HISTIGNORE='*'", "history -c",
		"unset PROMPT_COMMAND",
	} {
		w.Run(setting)
		l.recorded(w, " echo after "+strings.Fields(setting)[0])
	}
	w.Paste("HISTSIZE=0\recho pasted")
	l.recorded(w, "true")
	l.line("echo pasted")
}

func recordsUnderSudo(l *learner, w *window) {
	l.wantCall(w, "sudo /usr/local/bin/kubectl version --client", "Client Version")
	l.wantCall(w, "sudo KUBECONFIG=/etc/kubernetes/admin.conf timeout 60 /usr/local/bin/kubectl get nodes", "solo")
	l.wantCall(w, "/usr/bin/sudo -iu root /usr/local/bin/crictl version", "containerd")
	w.Says("sudo stat -c %F /usr/local/bin/kubectl", "regular file")
	for _, way := range []string{"sudo -i", "sudo su", "sudo su -", "sudo -s"} {
		l.recorded(w, way)
		w.Says("whoami", "root", "[2/2 root] root@solo")
		l.wantCall(w, "crictl version # "+way, "containerd")
		l.wantCall(w, "/usr/local/bin/kubectl --kubeconfig /etc/kubernetes/admin.conf get nodes # "+way, "solo")
		l.wantCall(w, "kubectl get nodes # "+way, "solo")
		w.Says("lab check", "✓ 2")
		if line := l.recorded(w, "exit 7"); line.Exit != 7 {
			l.t.Errorf("leaving %s was recorded as %+v", way, line)
		}
		w.Says("whoami", "zain")
	}
}

func recordsInAnUnknownTerminal(l *learner) {
	l.terminal = "no-such-terminal"
	w := l.start()
	w.Says("echo $TERM; tput colors", "xterm-256color 256")
	w.Type("vi note\r")
	w.Await(`"note"`)
	w.Run("iwritten\x1b:wq")
	if line := l.recorded(w, "cat note"); line.Stdout != "written\n" {
		l.t.Errorf("what vi wrote was recorded as %+v", line)
	}
}

func recordsNoCredentials(l *learner, w *window) {
	var credentials []string
	shown := func(text, pattern string) []string {
		l.t.Helper()
		found := regexp.MustCompile(pattern).FindStringSubmatch(w.Run(text))
		if found == nil {
			l.t.Fatalf("%s showed nothing like /%s/", text, pattern)
		}
		credentials = append(credentials, found[len(found)-1])
		return found
	}
	// The token that kubeadm made at the install has not been printed whole.
	encoded := shown("kubectl -n kube-system get secrets -o yaml", `token-secret: (\w+)==`)[1]
	shown("echo "+encoded+"== | base64 -d; echo", `\n([a-z0-9]{16})\n`)
	key := shown("kubeadm certs certificate-key", `\n([0-9a-f]{64})\n`)[1]
	shown("sudo kubeadm token create --print-join-command --certificate-key "+key, `--token \w{6}\.(\w{16})`)
	shown("base64 ~/.kube/config | tail -n 3", `\n([\w+/]{76})\n`)
	shown("sudo openssl pkey -in /etc/kubernetes/pki/ca.key -text -noout", `(?:priv|prime1):\s+([0-9a-f:]{40})`)
	l.wantCall(w, "kubectl create secret generic mine --from-literal=p=mysecretpassword -o yaml",
		"bXlzZWNyZXRwYXNzd29yZA==")

	file, err := os.ReadFile(l.transcript)
	if err != nil {
		l.t.Fatal(err)
	}
	for _, credential := range credentials {
		if strings.Contains(string(file), credential) {
			l.t.Errorf("the transcript holds %s", credential)
		}
	}
}
