//go:build linux

package provision

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strings"

	"gopkg.in/yaml.v3"

	"example.com/lab/internal/lazyregexp"
	"example.com/lab/provision/internal/store"
	"example.com/lab/provision/internal/virt"
)

// exportAccess notes that the user now has a way into the guest that lab cannot watch.
func (n *Node) exportAccess(context.Context) error {
	return n.guest.Set(func(rec *store.Record) { rec.AccessExported = true })
}

// SSHConfig returns a block for OpenSSH with which the guest's fixed address works on the host.
func (n *Node) SSHConfig(ctx context.Context) (string, error) {
	if err := inOrder(n.connect, n.exportAccess, n.updateKnownHosts)(ctx); err != nil {
		return "", err
	}
	at := n.vm.Reach(virt.SSHPort)
	quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`, `%`, `%%`).Replace
	key, knownHosts := quoted(n.host.store.KeyFile()), quoted(n.guest.Path("known_hosts"))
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
`, Address, at.Addr(), at.Port(), User, key, virt.HostName, knownHosts), nil
}

// updateKnownHosts keeps a block from SSHConfig working when the guest's host key changes.
func (n *Node) updateKnownHosts(context.Context) error {
	rec := n.guest.Record()
	if !rec.AccessExported {
		return nil
	}
	return os.WriteFile(n.guest.Path("known_hosts"), []byte(virt.HostName+" "+rec.HostKey+"\n"), 0o600)
}

// adminConf is all that is read of the node's kubeconfig. One can name programs for kubectl to
// run, and whatever ran in the guest could have written this one.
type adminConf struct {
	Clusters []struct {
		Cluster struct {
			Authority string `yaml:"certificate-authority-data"`
		}
	}
	Users []struct {
		User struct {
			Certificate string `yaml:"client-certificate-data"`
			Key         string `yaml:"client-key-data"`
		}
	}
}

// Kubeconfig returns the cluster administrator's kubeconfig, for a kubectl on the host.
func (n *Node) Kubeconfig(ctx context.Context) (string, error) {
	admin, err := n.Run(ctx, "sudo cat /etc/kubernetes/admin.conf", nil)
	if err != nil {
		return "", err
	}
	config, err := hostKubeconfig(admin, "lab-"+n.guest.Name, n.vm.Reach(virt.APIPort))
	if err != nil {
		return "", fmt.Errorf("the guest's admin.conf: %w", err)
	}
	return config, n.exportAccess(ctx)
}

func hostKubeconfig(admin, name string, server netip.AddrPort) (string, error) {
	var conf adminConf
	if err := yaml.Unmarshal([]byte(admin), &conf); err != nil {
		return "", err
	}
	if len(conf.Clusters) == 0 || len(conf.Users) == 0 {
		return "", errors.New("it has no cluster, or no user")
	}
	authority, user := conf.Clusters[0].Cluster.Authority, conf.Users[0].User
	for _, data := range []string{authority, user.Certificate, user.Key} {
		if !base64Line().MatchString(data) {
			return "", errors.New("it lacks a certificate or a key")
		}
	}
	return fmt.Sprintf(`apiVersion: v1
kind: Config
current-context: %[1]s
contexts:
- name: %[1]s
  context: {cluster: %[1]s, user: %[1]s}
clusters:
- name: %[1]s
  cluster:
    server: https://%[2]s
    tls-server-name: kubernetes
    certificate-authority-data: %[3]s
users:
- name: %[1]s
  user:
    client-certificate-data: %[4]s
    client-key-data: %[5]s
`, name, server, authority, user.Certificate, user.Key), nil
}

var base64Line = lazyregexp.New(`^[A-Za-z0-9+/=]+$`)
