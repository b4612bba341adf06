//go:build linux

package provision

import (
	"fmt"
	"os/user"
	"strings"
	"testing"
)

func TestAdviceOnUserNamespaces(t *testing.T) {
	const hers, others = "ada:100000:65536\n", "bob:100000:65536\n# a note\neve:165536:65536"
	for _, c := range []struct {
		setup         namespaceSetup
		health        Health
		want, wantNot string
	}{
		{namespaceSetup{works: true}, Fine, "without root", "sudo"},
		{namespaceSetup{hasMapper: true, hasSudo: true, uids: hers, gids: hers}, Fine, "takes sudo", "usermod"},
		{namespaceSetup{hasMapper: true, uids: hers, gids: "1000:100000:65536"}, Warning, "lab image import", "sysctl"},
		{namespaceSetup{hasSudo: true, uids: hers, gids: hers}, Warning, "install uidmap", "usermod"},
		{namespaceSetup{hasMapper: true, uids: others, gids: hers}, Warning, "subuids 231072-296607 ", "uidmap"},
		{namespaceSetup{hasMapper: true}, Warning, "subgids 100000-165535 ", "uidmap"},
	} {
		c.setup.user = user.User{Username: "ada", Uid: "1000"}
		found := c.setup.finding()
		said := fmt.Sprint(found)
		if found.Health != c.health || !strings.Contains(said, c.want) || strings.Contains(said, c.wantNot) {
			t.Errorf("%+v: got %s", c.setup, said)
		}
	}
}
