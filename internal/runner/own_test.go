//go:build linux

package runner_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"example.com/lab/grader"
)

// adminConf is laid out as kubeadm writes it, after root has chosen another namespace and context in it.
const adminConf = `apiVersion: v1
clusters:
- cluster:
    server: https://solo:6443
  name: school
contexts:
- context:
    cluster: school
    namespace: elsewhere
    user: kubernetes-admin
  name: kubernetes-admin@school
current-context: elsewhere
kind: Config
users:
- name: kubernetes-admin
  user:
    client-key-data: first
`

// withAdminConf gives the rig's guest the folders that a real one has, and ~/admin.conf to install.
func (r *rig) withAdminConf() *rig {
	for _, dir := range []string{"etc/kubernetes", "var/tmp"} {
		if err := os.MkdirAll(filepath.Join(r.agent.Root, dir), 0o755); err != nil {
			r.t.Fatal(err)
		}
	}
	if err := os.WriteFile(filepath.Join(r.agent.Home, "admin.conf"), []byte(adminConf), 0o600); err != nil {
		r.t.Fatal(err)
	}
	return r
}

func TestOwnKubeconfigFollowsTheCluster(t *testing.T) {
	t.Parallel()
	lab := "setup: [{run: admin=$LAB_ROOT/etc/kubernetes/admin.conf}]\nsteps:\n"
	for i, step := range []struct{ do, key string }{
		{"cp admin.conf $admin", "first"},
		{"sed s/first/renewed/ admin.conf >$admin; touch -d tomorrow $admin", "renewed"},
		{"cp admin.conf $admin; touch -d yesterday $admin", "first"},
		{"echo spoilt >$admin", "first"},
	} {
		lab += fmt.Sprintf(`- id: s%d
  do: [{run: %q}]
  verify:
  - run: cat $KUBECONFIG; echo elsewhere >$KUBECONFIG; export KUBECONFIG=elsewhere
    expect:
      stdout:
        contains: ["key-data: %s", "current-context: kubernetes-admin@school", "{cluster: school,", "solo:6443"]
        lacks: elsewhere
`, i, step.do, step.key)
	}
	newRig(t, lab).withAdminConf().mustRun(grader.Pass)
}

func TestTeardownKeepsVariablesButNotKubectlSettings(t *testing.T) {
	t.Parallel()
	newRig(t, `steps:
- id: settle-in
  do:
  - write: bin/cat
    content: echo theirs
  - run: |
      chmod +x bin/cat; kept=yes; alias kubectl=false; function kubectl { false; }
      export PATH=~/bin:$PATH KUBECONFIG=theirs KUBERC=theirs KUBECTL_EXTERNAL_DIFF=theirs
teardown:
- run: echo $kept $KUBECONFIG $KUBERC $KUBECTL_EXTERNAL_DIFF $(type -t kubectl) | cat
  expect: {stdout: {matches: '^yes \S+/kubeconfig off( file)?$'}}
`).mustRun(grader.Pass)
}
