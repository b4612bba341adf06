//go:build linux

package virt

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

	guestimages "example.com/lab/guest-images"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/jsonfile"
	"example.com/lab/internal/wait"
	"example.com/lab/provision/internal/store"
)

// sharedResources acts on what one guest has in an existing libvirt.
type sharedResources struct{ *store.SharedResources }

// resourcesFile is a copy in the guest's run folder, for when the state folder is deleted.
const resourcesFile = "tenancy.json"

type storedResources struct {
	Format jsonfile.Format1 `json:"format"`
	store.SharedResources
}

// ErrTaken is why one libvirt cannot run saved memory twice at once.
var ErrTaken = errors.New("another domain in that libvirt has the saved one's name")

// PlanShared is nil for a guest with a daemon of its own. It changes nothing in libvirt.
func PlanShared(ctx context.Context, name, connect string, bridge bool) (*store.SharedResources, error) {
	if err := CheckConnect(connect, bridge); err != nil || connect == "" {
		return nil, err
	}
	e, err := parseEndpoint(connect)
	if err != nil {
		return nil, err
	}
	s := sharedResources{&store.SharedResources{Endpoint: store.Endpoint(e), UUID: uuid.New()}}
	id := s.UUID.String()[:8]
	s.Name = "lab-" + name + "-" + id
	if bridge {
		s.Bridge = "lab" + id
	}
	pools, err := e.poolsDir()
	if err != nil {
		return nil, err
	}
	s.PoolDir = filepath.Join(pools, s.Name)
	return s.SharedResources, s.call(ctx, func(l *libvirt.Libvirt) error {
		if _, err := l.ConnectNumOfStoragePools(); err != nil {
			return fault.WithHint(fmt.Errorf("%s has no storage: %w", connect, err),
				"install libvirt's storage driver, and where its daemons are modular run `sudo systemctl start "+
					"virtstoraged.socket`")
		}
		return s.checkSubnet(l)
	})
}

// CheckConnect refuses a libvirt's URI, or a bridge in it, that could not work on any host.
func CheckConnect(connect string, bridge bool) error {
	e, err := parseEndpoint(connect)
	if connect != "" && err != nil {
		return err
	}
	if bridge && !e.isSystem() {
		return fault.WithHint(fault.Inputf("only the system's libvirt can make a bridge"),
			"add --connect qemu:///system")
	}
	return nil
}

const metadataSpace = "https://example.com/lab/guest/1"

// metadata marks as lab's the domain and the network. Pools and volumes can have none.
func (s sharedResources) metadata() string {
	text, _ := xml.Marshal(struct { // these types cannot fail
		XMLName xml.Name  `xml:"lab:guest"`
		Space   string    `xml:"xmlns:lab,attr"`
		Name    string    `xml:"name,attr"`
		UUID    uuid.UUID `xml:"uuid,attr"`
		Owner   int       `xml:"uid,attr"`
	}{Space: metadataSpace, Name: s.Name, UUID: s.UUID, Owner: os.Geteuid()})
	return string(text)
}

func sharedDomainName(domainUUID string) string { return "lab-" + store.ShortHash(domainUUID) }

func (s sharedResources) find(l *libvirt.Libvirt) (libvirt.Domain, error) {
	domains, _, err := l.ConnectListAllDomains(1, 0)
	if err != nil {
		return libvirt.Domain{}, err
	}
	for _, domain := range domains {
		if domain.Name != sharedDomainName(uuid.UUID(domain.UUID).String()) { // a clone would have the metadata too
			continue
		}
		metadata, err := l.DomainGetMetadata(domain, int32(libvirt.DomainMetadataElement),
			libvirt.OptString{metadataSpace}, 0)
		if err := unlessAbsent(err); err != nil || strings.Contains(metadata, s.UUID.String()) {
			return domain, err
		}
	}
	return libvirt.Domain{}, libvirt.Error{Code: uint32(libvirt.ErrNoDomain), Message: s.Name + " has no domain"}
}

func (s sharedResources) checkVacant(ctx context.Context, m store.Machine) error {
	return s.call(ctx, func(l *libvirt.Libvirt) error {
		own, err := s.find(l)
		if err := unlessAbsent(err); err != nil || own.Name == sharedDomainName(m.UUID) {
			return err
		}
		if _, err := l.DomainLookupByName(sharedDomainName(m.UUID)); err != nil {
			return unlessAbsent(err)
		}
		return fault.WithHint(ErrTaken,
			"another guest of the same saved cluster is up (`lab status` lists them): `lab stop` it or tear it "+
				"down, and try again")
	})
}

func (s sharedResources) running() bool {
	exists := onDomain(s.find, func(*libvirt.Libvirt, libvirt.Domain) error { return nil })
	// Without the bridge, the guest's address would lead to some other machine.
	return !s.bridgeGone() && !absent(s.ask(exists))
}

// endDomain ends the domain and its network, both of which libvirt then forgets.
func (s sharedResources) endDomain(l *libvirt.Libvirt) error {
	if err := unlessAbsent(onDomain(s.find, (*libvirt.Libvirt).DomainDestroy)(l)); err != nil {
		return err
	}
	return s.endNetwork(l)
}

// evict deletes them all.
func (s sharedResources) evict() error {
	// What a killed command asked of libvirt may still be under way.
	poll := wait.Poll{What: "remove " + s.Name + " from libvirt", Limit: 45 * time.Second, Gap: 200 * time.Millisecond}
	return poll.Until(context.Background(), func(ctx context.Context) error {
		err := s.call(ctx, func(l *libvirt.Libvirt) error {
			if err := s.endDomain(l); err != nil {
				return err
			}
			return s.deletePool(l)
		})
		// The second is virtqemud's word for a virtstoraged that is down.
		if errors.As(err, new(dialError)) || err != nil && strings.Contains(err.Error(), "Failed to connect socket") {
			return wait.Permanent(err)
		}
		return err
	})
}

// register makes a new run folder that stands for them.
func (s sharedResources) register(h Host, name string) error {
	d, err := h.makeRunDir(name)
	if err != nil {
		return err
	}
	path := filepath.Join(d.dir, resourcesFile)
	if err := jsonfile.Write(path, storedResources{SharedResources: *s.SharedResources}); err != nil {
		return err
	}
	// No process holds this folder, and systemd-tmpfiles spares a sticky file however old.
	return os.Chmod(path, 0o600|os.ModeSticky)
}

// endStray ends what a run folder stands for. A libvirt that cannot be reached is reported
// once, with the name to look for, since it may never be back.
func endStray(dir string) error {
	stored, err := jsonfile.Read[storedResources](filepath.Join(dir, resourcesFile))
	// Without the file it had a daemon of its own, and a damaged one names nothing.
	if errors.Is(err, fs.ErrNotExist) || errors.As(err, new(*json.SyntaxError)) {
		return daemon{dir}.stop()
	}
	if err != nil {
		return fault.WithHint(err, "tear the guest down with the lab that brought it up")
	}
	evictErr := sharedResources{&stored.SharedResources}.evict()
	stopErr := daemon{dir}.stop()
	return errors.Join(evictErr, stopErr)
}

// sharedDaemon is the backend of a guest in an existing libvirt.
type sharedDaemon struct {
	sharedResources
	vm *VM
}

// renew ends the guest's processes, its proxy among them, and leaves it a new run folder.
func (s sharedDaemon) renew(ctx context.Context) error {
	if err := s.register(s.vm.host, s.vm.guest.Name); err != nil {
		return err
	}
	return s.call(ctx, s.endDomain)
}

func (s sharedDaemon) prepare(ctx context.Context) error {
	if err := s.renew(ctx); err != nil {
		return err
	}
	return s.call(ctx, func(l *libvirt.Libvirt) error {
		if err := s.emptyConsole(l); err != nil {
			return err
		}
		return s.startNetwork(l)
	})
}

func (s sharedDaemon) describe(rec store.Record, _ *guestimages.Image) *libvirtxml.Domain {
	return s.domain(rec.NodeState, rec.Ports)
}

func (s sharedResources) domain(c store.NodeState, p store.Ports) *libvirtxml.Domain {
	kernel, initrd, disk := imageVolumes(c.Machine)
	domain := newDomain(c.Machine, chain(s.path, c.Layers, s.path(disk)), p, s.path(consoleVolume))
	domain.OS.Kernel, domain.OS.Initrd = s.path(kernel), s.path(initrd)
	domain.Name, domain.Title = sharedDomainName(c.Machine.UUID), s.Name
	domain.Metadata = &libvirtxml.DomainMetadata{XML: s.metadata()}
	// The pool's files cannot be flushed from here, so the guest's own flushes must count.
	domain.Devices.Disks[0].Driver.Cache = "writeback"
	if s.Bridge != "" {
		domain.QEMUCommandline.Args, domain.Devices.Interfaces = nil, []libvirtxml.DomainInterface{s.interfaceXML()}
	}
	return domain
}

func (s sharedDaemon) halt() error { return s.renew(context.Background()) }

func (s sharedDaemon) remove() error {
	if err := s.evict(); err != nil {
		return fault.WithHint(err, "%s", strings.TrimPrefix(
			fmt.Sprintf("%s; if that libvirt is gone for good, delete %s", fault.Hint(err), s.vm.guest.Path()), "; "))
	}
	return s.vm.host.stopDaemon(s.vm.guest.Name)
}
