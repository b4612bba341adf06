package transcript

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Each turn of an attempt opens the transcript anew, and the file no longer has the credential.
func TestACredentialIsKnownAgainByALaterWriter(t *testing.T) {
	const secret, encoded = "c0izixklcxtmnze7", "YzBpeml4a2xjeHRtbnplNw=="
	key := strings.Repeat("0a", 32)
	path := filepath.Join(t.TempDir(), "t.jsonl")
	w := must[*Writer](t)(Create(path, Header{Mode: Person}))
	for _, c := range []Command{
		{Text: "k get secrets -A -o yaml >all", Calls: []Call{{Output: Output{Stdout: "token-secret: " + encoded}}}},
		{Text: "echo " + encoded + " | base64 -d", Output: Output{Stdout: secret}},
		{Text: "kubeadm init --certificate-key $k", Calls: []Call{{Args: []string{"--certificate-key", key}}}},
		{Text: "echo $k", Output: Output{Stdout: key}},
	} {
		c.Role, c.Ended = Do, Exited
		if err := w.Command(&c); err != nil {
			t.Fatal(err)
		}
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
		w = must[*Writer](t)(Append(path))
	}
	defer w.Close()
	kept := string(must[[]byte](t)(os.ReadFile(path))) + w.Redact("sudo: COMMAND=/bin/echo "+secret)
	for _, credential := range []string{secret, encoded, key} {
		if strings.Contains(kept, credential) {
			t.Errorf("%s is in\n%s", credential, kept)
		}
	}
}

// The grader finds an action's records by its text, which must not depend on what came before.
func TestAnActionsTextIsRedactedAlone(t *testing.T) {
	const text = "grep c0izixklcxtmnze7 file"
	w := must[*Writer](t)(Create(filepath.Join(t.TempDir(), "t.jsonl"), Header{}))
	defer w.Close()
	c := Command{Role: Do, Ended: Exited, Text: text, Output: Output{Stdout: "9a08jv.c0izixklcxtmnze7"}}
	if err := w.Command(&c); err != nil || c.Text != Redact(text) || c.Stdout != "[redacted token]" {
		t.Errorf("got %+v, %v", c, err)
	}
}
