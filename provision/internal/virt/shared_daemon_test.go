//go:build linux

package virt

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"
	"libvirt.org/go/libvirtxml"

	"example.com/lab/internal/fault"
	"example.com/lab/provision/internal/must"
	"example.com/lab/provision/internal/store"
)

func TestConnectionsThatCannotWorkAreBadInput(t *testing.T) {
	for want, spec := range map[string]struct {
		Connect string
		Bridge  bool
	}{
		"not the URI":      {Connect: "xen:///system"},
		"is not the URI":   {Connect: "system"},
		"over the network": {Connect: "qemu+ssh://example.test/system"},
		"on this machine":  {Connect: "qemu://example.test/system"},
		`option "mode"`:    {Connect: "qemu:///system?mode=direct"},
		"make a bridge":    {Bridge: true},
		"only the system":  {Bridge: true, Connect: "qemu:///session?socket=/s"},
	} {
		err := CheckConnect(spec.Connect, spec.Bridge)
		if !fault.IsInput(err) || !strings.Contains(err.Error(), want) || fault.Hint(err) == "" {
			t.Errorf("%+v: got %v, want %q", spec, err, want)
		}
	}
}

func TestEndpoints(t *testing.T) {
	for uri, want := range map[string]string{
		"qemu:///system": "{qemu:///system [/run/libvirt/virtqemud-sock " +
			"/run/libvirt/libvirt-sock] false}",
		"qemu+unix:///session?socket=/s": "{qemu:///session [/s] false}",
	} {
		if e, err := parseEndpoint(uri); err != nil || fmt.Sprint(e) != want {
			t.Errorf("%s: got %v, %v", uri, e, err)
		}
	}
}

func TestSharedResourcesFollowLibvirtsSchema(t *testing.T) {
	shared := sharedResources{&store.SharedResources{
		UUID: uuid.New(), Name: "lab-a-01234567", PoolDir: "/pools/a & b", Bridge: "lab01234567",
	}}
	for schema, document := range map[string]libvirtxml.Document{
		"domain": shared.domain(store.NodeState{
			Machine: store.Machine{Accelerator: KVM, CPUs: 2, MemoryMiB: 4096}, Layers: []string{"top"},
		}, store.Ports{}),
		"network": shared.networkXML(),
	} {
		xml, err := document.Marshal()
		must.Work(t, err)
		must.Contain(t, xml, metadataSpace)
		path := filepath.Join(t.TempDir(), schema+".xml")
		must.Work(t, os.WriteFile(path, []byte(xml), 0o600))
		if out, err := exec.Command("virt-xml-validate", path, schema).CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", schema, err, out)
		}
	}
}

func TestStoredResources(t *testing.T) {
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
		must.Work(t, os.WriteFile(filepath.Join(dir, resourcesFile), []byte(text), 0o600))
		must.Contain(t, fmt.Sprint(endStray(dir)), want.err)
		if _, err := os.Stat(dir); want.kept != (err == nil) {
			t.Errorf("%s: its folder: %v", text, err)
		}
	}
}

func TestRoutesOfEveryTableAreSeen(t *testing.T) {
	ranges, err := routeRanges()
	must.Work(t, err)
	// The loopback's route is in the table of local addresses, and not in the main one.
	if !slices.ContainsFunc(ranges, func(r addressRange) bool { return r.prefix.String() == "127.0.0.0/8" }) {
		t.Errorf("got %v", ranges)
	}
}
