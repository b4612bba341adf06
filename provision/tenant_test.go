//go:build linux

package provision

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/uuid"
	"libvirt.org/go/libvirtxml"

	"example.com/lab/internal/fault"
)

func TestSitesThatCannotWorkAreBadInput(t *testing.T) {
	for want, spec := range map[string]Spec{
		"not the URI":      {Connect: "xen:///system"},
		"is not the URI":   {Connect: "system"},
		"over the network": {Connect: "qemu+ssh://example.test/system"},
		"on this machine":  {Connect: "qemu://example.test/system"},
		`option "mode"`:    {Connect: "qemu:///system?mode=direct"},
		"make a bridge":    {Bridge: true},
		"only the system":  {Bridge: true, Connect: "qemu:///session?socket=/s"},
	} {
		if err := spec.CheckSite(); !fault.IsInput(err) || !strings.Contains(err.Error(), want) || fault.Hint(err) == "" {
			t.Errorf("%+v: got %v, want %q", spec, err, want)
		}
	}
}

func TestEndpoints(t *testing.T) {
	for uri, want := range map[string]string{
		"qemu:///system":                 "{qemu:///system [/run/libvirt/virtqemud-sock /run/libvirt/libvirt-sock] false}",
		"qemu+unix:///session?socket=/s": "{qemu:///session [/s] false}",
	} {
		if e, err := parseEndpoint(uri); err != nil || fmt.Sprint(e) != want {
			t.Errorf("%s: got %v, %v", uri, e, err)
		}
	}
}

func TestTenantsFollowLibvirtsSchema(t *testing.T) {
	tenancy := &tenancy{UUID: uuid.New(), Name: "lab-a-01234567", PoolDir: "/pools/a & b", Bridge: "lab01234567"}
	for schema, document := range map[string]libvirtxml.Document{
		"domain":  tenancy.domain(contents{Machine: machine{Accelerator: KVM, CPUs: 2, MemoryMiB: 4096}, Layers: []string{"top"}}, ports{}),
		"network": tenancy.networkXML(),
	} {
		xml, err := document.Marshal()
		check(t, err)
		contains(t, xml, markSpace)
		path := filepath.Join(t.TempDir(), schema+".xml")
		check(t, os.WriteFile(path, []byte(xml), 0o600))
		if out, err := exec.Command("virt-xml-validate", path, schema).CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", schema, err, out)
		}
	}
}

func TestStoredTenancies(t *testing.T) {
	const firstRelease = `"driver": "qemu:///system", "sockets": ["/nonexistent/sock"],
		"uuid": "01234567-89ab-4def-8123-456789abcdef", "name": "lab-a-01234567", "pool_dir": "/pools/a"}`
	for text, want := range map[string]struct {
		err  string
		kept bool
	}{
		"{" + firstRelease:              {"remove lab-a-01234567 from libvirt", false},
		`{"format": 1, ` + firstRelease: {"remove lab-a-01234567 from libvirt", false},
		`{"format": 2, ` + firstRelease: {"a newer lab wrote", true},
		`{"form`:                        {"<nil>", false},
	} {
		dir := t.TempDir()
		check(t, os.WriteFile(filepath.Join(dir, tenancyFile), []byte(text), 0o600))
		contains(t, fmt.Sprint(endStray(dir)), want.err)
		if _, err := os.Stat(dir); want.kept != (err == nil) {
			t.Errorf("%s: its folder: %v", text, err)
		}
	}
}
