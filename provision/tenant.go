//go:build linux

package provision

import (
	"context"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/digitalocean/go-libvirt"
	"github.com/google/uuid"
	"libvirt.org/go/libvirtxml"

	"example.com/lab/internal/fault"
	"example.com/lab/internal/jsonfile"
)

// A tenancy is what a guest has in an existing libvirt: a transient domain, a storage pool
// and perhaps a network. Its random UUID is on record before any is made, and is the only way
// in which they are looked up, so nothing else is touched. The pool and the network have it
// as their own. The domain has it in its mark, since saved memory fixes a domain's name and UUID.
type tenancy struct {
	endpoint
	UUID    uuid.UUID `json:"uuid"`
	Name    string    `json:"name"`
	PoolDir string    `json:"pool_dir"`
	Bridge  string    `json:"bridge,omitempty"` // the host's interface
}

// tenancyFile is a copy in the guest's run folder, for when the state folder is deleted.
const tenancyFile = "tenancy.json"

type storedTenancy struct {
	Format jsonfile.Format1 `json:"format"`
	tenancy
}

// errTaken is why one libvirt cannot run saved memory twice at once.
var errTaken = errors.New("another domain in that libvirt has the saved one's name")

// planTenancy is nil for a guest with a daemon of its own. It changes nothing in libvirt.
func planTenancy(ctx context.Context, spec Spec) (*tenancy, error) {
	if err := spec.CheckSite(); err != nil || spec.Connect == "" {
		return nil, err
	}
	e, err := parseEndpoint(spec.Connect)
	if err != nil {
		return nil, err
	}
	t := &tenancy{endpoint: e, UUID: uuid.New()}
	id := t.UUID.String()[:8]
	t.Name = "lab-" + spec.Name + "-" + id
	if spec.Bridge {
		t.Bridge = "lab" + id
	}
	pools, err := e.poolsDir()
	if err != nil {
		return nil, err
	}
	t.PoolDir = filepath.Join(pools, t.Name)
	return t, t.call(ctx, func(l *libvirt.Libvirt) error {
		if _, err := l.ConnectNumOfStoragePools(); err != nil {
			return fault.WithHint(fmt.Errorf("%s has no storage: %w", spec.Connect, err),
				"install libvirt's storage driver, and where its daemons are modular run `sudo systemctl start virtstoraged.socket`")
		}
		return t.checkSubnet(l)
	})
}

// CheckSite refuses a Connect, or a Bridge, that could not work on any host.
func (s Spec) CheckSite() error {
	var e endpoint
	if s.Connect != "" {
		var err error
		if e, err = parseEndpoint(s.Connect); err != nil {
			return err
		}
	}
	if s.Bridge && e.Driver != libvirt.QEMUSystem {
		return fault.WithHint(fault.Inputf("only the system's libvirt can make a bridge"), "add --connect qemu:///system")
	}
	return nil
}

const markSpace = "https://example.com/lab/guest/1"

// mark goes in the <metadata> of the domain and the network. Pools and volumes can have none.
func (t *tenancy) mark() string {
	text, _ := xml.Marshal(struct { // these types cannot fail
		XMLName xml.Name  `xml:"lab:guest"`
		Space   string    `xml:"xmlns:lab,attr"`
		Name    string    `xml:"name,attr"`
		UUID    uuid.UUID `xml:"uuid,attr"`
		Owner   int       `xml:"uid,attr"`
	}{Space: markSpace, Name: t.Name, UUID: t.UUID, Owner: os.Geteuid()})
	return string(text)
}

func tenantName(domainUUID string) string { return "lab-" + short(domainUUID) }

func (t *tenancy) find(l *libvirt.Libvirt) (libvirt.Domain, error) {
	domains, _, err := l.ConnectListAllDomains(1, 0)
	if err != nil {
		return libvirt.Domain{}, err
	}
	for _, domain := range domains {
		if domain.Name != tenantName(uuid.UUID(domain.UUID).String()) { // a clone would have the mark too
			continue
		}
		mark, err := l.DomainGetMetadata(domain, int32(libvirt.DomainMetadataElement), libvirt.OptString{markSpace}, 0)
		if err := unlessAbsent(err); err != nil || strings.Contains(mark, t.UUID.String()) {
			return domain, err
		}
	}
	return libvirt.Domain{}, libvirt.Error{Code: uint32(libvirt.ErrNoDomain), Message: t.Name + " has no domain"}
}

func (t *tenancy) checkVacant(ctx context.Context, m machine) error {
	return t.call(ctx, func(l *libvirt.Libvirt) error {
		own, err := t.find(l)
		if err := unlessAbsent(err); err != nil || own.Name == tenantName(m.UUID) {
			return err
		}
		if _, err := l.DomainLookupByName(tenantName(m.UUID)); err != nil {
			return unlessAbsent(err)
		}
		return fault.WithHint(errTaken, "another guest of the same saved cluster is up (`lab status` lists them): `lab stop` it or tear it down, and try again")
	})
}

func (t *tenancy) inspect(do func(*libvirt.Libvirt, libvirt.Domain) error) error {
	return t.ask(onDomain(t.find, do))
}

func (t *tenancy) running() bool {
	// Without the bridge, the guest's address would lead to some other machine.
	return !t.bridgeGone() && !absent(t.inspect(func(*libvirt.Libvirt, libvirt.Domain) error { return nil }))
}

// endDomain ends the domain and its network, both of which libvirt then forgets.
func (t *tenancy) endDomain(l *libvirt.Libvirt) error {
	if err := unlessAbsent(onDomain(t.find, (*libvirt.Libvirt).DomainDestroy)(l)); err != nil {
		return err
	}
	return t.endNetwork(l)
}

// evict deletes all that the tenancy has.
func (t *tenancy) evict() error {
	// What a killed command asked of libvirt may still be under way.
	return poll(context.Background(), "remove "+t.Name+" from libvirt", 45*time.Second, 200*time.Millisecond, func(ctx context.Context) error {
		err := t.call(ctx, func(l *libvirt.Libvirt) error {
			if err := t.endDomain(l); err != nil {
				return err
			}
			return t.deletePool(l)
		})
		// The second is virtqemud's word for a virtstoraged that is down.
		if errors.As(err, new(unreachableError)) || err != nil && strings.Contains(err.Error(), "Failed to connect socket") {
			return permanent(err)
		}
		return err
	})
}

// register makes a new run folder that stands for the tenancy.
func (t *tenancy) register(h *Host, name string) error {
	d, err := h.makeRunDir(name)
	if err != nil {
		return err
	}
	path := filepath.Join(d.dir, tenancyFile)
	if err := jsonfile.Write(path, storedTenancy{tenancy: *t}); err != nil {
		return err
	}
	// No process holds this folder, and systemd-tmpfiles spares a sticky file however old.
	return os.Chmod(path, 0o600|os.ModeSticky)
}

// endStray ends what a run folder stands for. A libvirt that cannot be reached is reported
// once, with the name to look for, since it may never be back.
func endStray(dir string) error {
	t, err := jsonfile.Read[storedTenancy](filepath.Join(dir, tenancyFile))
	// Without the file it had a daemon of its own, and a damaged one names nothing.
	if errors.Is(err, fs.ErrNotExist) || errors.As(err, new(*json.SyntaxError)) {
		return daemon{dir}.stop()
	}
	if err != nil {
		return fault.WithHint(err, "tear the guest down with the lab that brought it up")
	}
	evictErr := t.evict()
	return errors.Join(evictErr, daemon{dir}.stop())
}

// tenant is the site of a guest in an existing libvirt.
type tenant struct {
	*tenancy
	g *Guest
}

// renew ends the guest's processes, its proxy among them, and leaves it a new run folder.
func (t tenant) renew(ctx context.Context) error {
	if err := t.register(t.g.host, t.g.name); err != nil {
		return err
	}
	return t.call(ctx, t.endDomain)
}

func (t tenant) prepare(ctx context.Context) error {
	if err := t.renew(ctx); err != nil {
		return err
	}
	return t.call(ctx, func(l *libvirt.Libvirt) error {
		if err := t.emptyConsole(l); err != nil {
			return err
		}
		return t.startNetwork(l)
	})
}

func (t tenant) describe() (*libvirtxml.Domain, error) {
	rec := t.g.record()
	return t.domain(rec.contents, rec.Ports), nil
}

func (t *tenancy) domain(c contents, p ports) *libvirtxml.Domain {
	kernel, initrd, disk := imageVolumes(c.Machine)
	domain := newDomain(c.Machine, chain(t.path, c.Layers, t.path(disk)), p, t.path(consoleVolume))
	domain.OS.Kernel, domain.OS.Initrd = t.path(kernel), t.path(initrd)
	domain.Name, domain.Title, domain.Metadata = tenantName(c.Machine.UUID), t.Name, &libvirtxml.DomainMetadata{XML: t.mark()}
	// The pool's files cannot be flushed from here, so the guest's own flushes must count.
	domain.Devices.Disks[0].Driver.Cache = "writeback"
	if t.Bridge != "" {
		domain.QEMUCommandline.Args, domain.Devices.Interfaces = nil, []libvirtxml.DomainInterface{t.interfaceXML()}
	}
	return domain
}

func (t tenant) halt() error { return t.renew(context.Background()) }

func (t tenant) remove() error {
	if err := t.evict(); err != nil {
		return fault.WithHint(err, "%s", strings.TrimPrefix(
			fmt.Sprintf("%s; if that libvirt is gone for good, delete %s", fault.Hint(err), t.g.path()), "; "))
	}
	return t.g.host.stopDaemon(t.g.name)
}
