//go:build linux

package replay

import (
	"slices"
	"testing"
)

func TestLinesAreReadAsBashReadsThem(t *testing.T) {
	for name, test := range map[string]struct {
		is      func(script) bool
		yes, no []string
	}{
		"starts a job": {
			script.startsJob,
			[]string{"kubectl proxy &", "{ a; b; } & c", "bash -c 'a &'"},
			[]string{`curl "x?a=1&b=2"`, "a && b", "a 2>&1", "a &>f", "cat <<E\na & b\nE", "a # &"},
		},
		"watches": {
			script.watches,
			[]string{"watch -n1 k get po", "cd; sudo top"},
			[]string{"kubectl top po", "echo 'a; watch b'"},
		},
		"reboots": {
			script.reboots,
			[]string{"sudo reboot", "sync; sudo systemctl --force poweroff", "sudo /sbin/shutdown -r now"},
			[]string{"echo 'a; reboot now'", "systemctl status reboot"},
		},
		"changes in place": {
			script.changesInPlace,
			[]string{"echo a >>f", "sed -Ei s/a/b/ f", "a | sudo tee -a f", "sudo sh -c 'echo a >>f'"},
			[]string{"echo '>>' >f", "sed s/a/b/ f | grep -i b", "a | tee f"},
		},
		"is no work": {
			script.isNoWork,
			[]string{"", "# a", "exit 1", "lab task | less", "lab answer x 'a; b & c'"},
			[]string{"# a\nls", "lab check; ls", "a=1", "if then"},
		},
		"opens a shell": {
			script.opensShell,
			[]string{"sudo -i", "sudo -iu root", "sudo -u zain -s", "sudo su -", "su ana", "cd; exec /bin/bash -l"},
			[]string{"bash a.sh", "bash --version", "a | bash", "su -c id", "sudo -i ls", "sudo -u root id", "echo su"},
		},
		"takes keys": {
			script.takesKeys,
			[]string{
				"cat > f", "sudo tee f", "sudo vi f", "python3", "k exec -it p -- sh", "k exec -i -t p -- /bin/bash",
			},
			[]string{"cat a > f", "cat >f <<E\na\nE", "a | tee f", "vi f", "python3 a.py", "k exec -it p -- sh -c ls"},
		},
		"only looks": {
			script.onlyLooks,
			[]string{"k -n a get po 2>&1 | grep 'a>b'", "kubectl rollout history deploy/a", `curl -s "x?a=1&b=2"`},
			[]string{
				"k get po >f", "k get po -o name | xargs k delete", "k get po; rm f", "curl -X POST x", "k logs p &",
			},
		},
	} {
		for _, line := range slices.Concat(test.yes, test.no) {
			if want := slices.Contains(test.yes, line); test.is(parse(line)) != want {
				t.Errorf("%s: %q: want %t", name, line, want)
			}
		}
	}
	got := parse(`echo 'a; vi b'; vim +3 "dir/my file"; nano`).edited()
	if want := []string{"my file", ""}; !slices.Equal(got, want) {
		t.Errorf("edited: got %q, want %q", got, want)
	}
}
