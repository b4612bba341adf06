//go:build linux

package shim

import (
	"slices"
	"strings"
	"testing"
)

func TestALaunchersCommandIsFoundAmongItsOptions(t *testing.T) {
	for _, line := range []string{
		"sudo COMMAND get", "sudo -E COMMAND", "sudo -u root COMMAND", "sudo -uroot COMMAND",
		"sudo -Eu root -- COMMAND", "sudo -ualice COMMAND", "sudo --user root COMMAND", "sudo --user=root -i COMMAND",
		"sudo KUBECONFIG=/a/b COMMAND -l x", "env -i -u A B=c COMMAND", "timeout -k 1 5s COMMAND",
		"watch -n 1 -d COMMAND", "xargs -I {} COMMAND", "nice -5 COMMAND",
		"sudo -l /bin/kubectl", "sudo -e /bin/kubectl", "sudo -i", "sudo -u", "timeout 5",
	} {
		words := strings.Fields(line)
		got := launchers[words[0]].command(words[1:])
		if want := slices.Index(words[1:], "COMMAND"); got != want {
			t.Errorf("%s: the command is at %d, want %d", line, got, want)
		}
	}
}
