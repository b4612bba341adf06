//go:build linux

package provision

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"example.com/lab/provision/internal/must"
)

func TestOnlyCredentialsCrossToTheHostsKubeconfig(t *testing.T) {
	const admin = `clusters: [{cluster: {certificate-authority-data: Q0E=, proxy-url: "http://elsewhere"}}]
users: [{user: {client-certificate-data: Q0VSVA==, client-key-data: %s, exec: {command: elsewhere}}}]`
	server := netip.MustParseAddrPort("127.0.0.1:6444")
	config, err := hostKubeconfig(fmt.Sprintf(admin, "S0VZ"), "lab-a", server)
	must.Work(t, err)
	must.Contain(t, config, "client-key-data: S0VZ\n")
	if strings.Contains(config, "elsewhere") {
		t.Errorf("more has crossed:\n%s", config)
	}
	for _, bad := range []string{"", "{}", fmt.Sprintf(admin, `"S0VZ\n    exec: {command: elsewhere}"`)} {
		if config, err := hostKubeconfig(bad, "lab-a", server); err == nil {
			t.Errorf("%q gives:\n%s", bad, config)
		}
	}
}
