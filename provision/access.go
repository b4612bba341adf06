//go:build linux

package provision

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"
)

// share notes that the user now has a way into the guest that lab cannot watch.
func (g *Guest) share() error { return g.set(func(rec *record) { rec.Shared = true }) }

// SSHConfig returns a block for OpenSSH with which the guest's fixed address works on the host.
func (g *Guest) SSHConfig(ctx context.Context) (string, error) {
	if _, err := g.SSH(ctx); err != nil {
		return "", err
	}
	if err := g.share(); err != nil {
		return "", err
	}
	if err := g.writeKnownHosts(); err != nil {
		return "", err
	}
	at := g.record().reach(sshPort, g.record().Ports.SSH)
	quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`, `%`, `%%`).Replace
	return fmt.Sprintf(`Host %s
  HostName %s
  Port %d
  User %s
  IdentityFile "%s"
  IdentitiesOnly yes
  HostKeyAlias %s
  UserKnownHostsFile "%s"
  StrictHostKeyChecking yes
  UpdateHostKeys no
`, Address, at.Addr(), at.Port(), User, quoted(g.host.keyFile()), HostName, quoted(g.path("known_hosts"))), nil
}

// updateKnownHosts keeps a block from SSHConfig working when the guest's host key changes.
func (g *Guest) updateKnownHosts() error {
	if !g.record().Shared {
		return nil
	}
	return g.writeKnownHosts()
}

func (g *Guest) writeKnownHosts() error {
	return os.WriteFile(g.path("known_hosts"), []byte(HostName+" "+g.record().HostKey+"\n"), 0o600)
}

// Kubeconfig returns the cluster administrator's kubeconfig, for a kubectl on the host.
func (g *Guest) Kubeconfig(ctx context.Context) (string, error) {
	admin, err := g.Run(ctx, "sudo cat /etc/kubernetes/admin.conf", nil)
	if err != nil {
		return "", err
	}
	// A kubeconfig can name programs for kubectl to run, and whatever ran in the guest
	// could have written this one. So only its three credentials cross to the host.
	var data []any
	for _, key := range []string{"certificate-authority-data", "client-certificate-data", "client-key-data"} {
		match := regexp.MustCompile(`(?m)^\s+` + key + `: ([A-Za-z0-9+/=]+)$`).FindStringSubmatch(admin)
		if match == nil {
			return "", fmt.Errorf("the guest's admin.conf has no %s", key)
		}
		data = append(data, match[1])
	}
	return fmt.Sprintf(`apiVersion: v1
kind: Config
current-context: lab-%[4]s
contexts:
- name: lab-%[4]s
  context: {cluster: lab-%[4]s, user: lab-%[4]s}
clusters:
- name: lab-%[4]s
  cluster:
    server: https://%[5]s
    tls-server-name: kubernetes
    certificate-authority-data: %[1]s
users:
- name: lab-%[4]s
  user:
    client-certificate-data: %[2]s
    client-key-data: %[3]s
`, append(data, g.name, g.record().reach(apiPort, g.record().Ports.API))...), g.share()
}
