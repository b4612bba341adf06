//go:build linux

package store

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/internal/jsonfile"
)

// A Record is a guest as it is kept on disk.
type Record struct {
	Format jsonfile.Format1 `json:"format"`
	Info
	NodeState
	Installed time.Time `json:"installed"` // when its cluster was
	Ports     Ports     `json:"ports"`
	// Shared is nil for a guest with a libvirt daemon of its own.
	Shared *SharedResources `json:"tenancy,omitempty"`
	// NextLayer is the one that a save has asked QEMU to go on to.
	NextLayer string `json:"next_layer,omitempty"`
	// Pinned are files in use beside Layers, by a save or a restore that is under way.
	Pinned []string `json:"pinned,omitempty"`
	// MirrorImages are the names that its registry mirror answers to, beside the common ones.
	MirrorImages []guestimages.Name `json:"served,omitempty"`
	// Temporary guests end with the command that made them.
	Temporary bool `json:"temporary,omitempty"`
}

// Files are those that the guest keeps from being collected.
func (rec Record) Files() []string {
	return slices.Concat(rec.Layers, rec.Pinned, []string{rec.NextLayer})
}

// State says what can be done with a guest.
type State string

// The states of a guest.
const (
	Starting State = "starting"
	Running  State = "running"
	Stopped  State = "stopped" // saved to disk
	Dead     State = "dead"    // its QEMU has gone, or the command that was starting it has
	// Unreadable is for a guest whose record cannot be read. It is left alone, unless it is destroyed.
	Unreadable State = "unreadable"
)

// Info describes a guest.
type Info struct {
	Name        string    `json:"name"`
	State       State     `json:"state"`
	Created     time.Time `json:"created"`
	Kubernetes  string    `json:"kubernetes"`
	Variant     Variant   `json:"variant"`
	Image       string    `json:"image"`   // the image's digest
	Cluster     string    `json:"cluster"` // the same for all guests of one install
	Accelerator string    `json:"accelerator"`
	Network     string    `json:"network"`
	StandIns    []string  `json:"stand_ins"`
	// Connect is the existing libvirt that the guest runs in, if any.
	Connect string `json:"connect,omitempty"`
	// Used means that something has been done in the guest since it was clean.
	Used bool `json:"touched"`
	// AccessExported means that the user has a way in that lab does not see being used.
	AccessExported bool `json:"shared"`
	// Attempt, if set, marks a learner's unfinished work. Its meaning is the caller's.
	Attempt string `json:"attempt,omitempty"`
	// Problem says why the guest is Unreadable.
	Problem string `json:"problem,omitempty"`
}

// Clean reports whether the guest is known to be as it was installed.
func (i Info) Clean() bool {
	return i.State == Running && !i.Used && !i.AccessExported && i.Attempt == ""
}

// A Variant is how a cluster differs from the usual one.
type Variant struct {
	FeatureGates map[string]bool `json:"feature_gates,omitempty"`
	KeepTaint    bool            `json:"keep_taint,omitempty"`
	NoCluster    bool            `json:"no_cluster,omitempty"`
	// Addons are in the order of their names, and each is there once.
	Addons []string `json:"addons,omitempty"`
}

// String is empty for the usual cluster, and differs for any two variants that do.
func (v Variant) String() string {
	var differences []string
	if gates := v.Gates(); gates != "" {
		differences = append(differences, gates)
	}
	if v.KeepTaint {
		differences = append(differences, "keep_taint")
	}
	if v.NoCluster {
		differences = append(differences, "no init")
	}
	return strings.Join(append(differences, v.Addons...), ", ")
}

// Gates spells the feature gates as a component's flag takes them.
func (v Variant) Gates() string {
	var gates []string
	for _, name := range slices.Sorted(maps.Keys(v.FeatureGates)) {
		gates = append(gates, fmt.Sprintf("%s=%t", name, v.FeatureGates[name]))
	}
	return strings.Join(gates, ",")
}

// NodeState is what a snapshot keeps of a node, beside its memory.
type NodeState struct {
	Machine Machine  `json:"machine"`
	Layers  []string `json:"layers"` // the top one first
	HostKey string   `json:"host_key"`
	Agent   string   `json:"agent"`
	// AddonBuilds has the id of each add-on that it has been given, by name.
	AddonBuilds map[string]string `json:"addon_builds,omitempty"`
	// BootTime is the running time of the node's first boot, which shows how slow its host is.
	BootTime time.Duration `json:"boot_time,omitempty"`
	// ImagesReplaced means that its mirror has served another image in place of a stand-in. Until
	// then, containerd need not be asked what it holds, which takes an emulated guest a second.
	ImagesReplaced bool `json:"images_replaced,omitempty"`
}

// A Machine is all that a node's saved memory depends on: restoring needs the same one.
type Machine struct {
	Accelerator string `json:"accelerator"`
	CPUs        int    `json:"cpus"`
	MemoryMiB   int    `json:"memory_mib"`
	UUID        string `json:"uuid"`
	ImageDir    string `json:"image_dir"`
	ImageBuild  string `json:"image_build"`
	// Cmdline is the kernel's command line, which carries the user's public key.
	Cmdline string `json:"cmdline"`
}

// Image returns the one under the machine's disk layers.
func (m Machine) Image() (*guestimages.Image, error) {
	image, err := guestimages.Open(m.ImageDir)
	if err == nil && image.Build != m.ImageBuild {
		return nil, errors.New("the image under this guest has been deleted and built again")
	}
	return image, err
}

// Ports are those on the host's loopback that lead to the node.
type Ports struct {
	SSH int `json:"ssh"`
	API int `json:"api"`
}

// SharedResources are what a guest has in an existing libvirt: a transient domain, a storage pool
// and perhaps a network. The random UUID is on record before any is made, and is the only way in
// which they are looked up, so nothing else is touched. The pool and the network have it as their
// own. The domain has it in its metadata, since saved memory fixes a domain's name and UUID.
type SharedResources struct {
	Endpoint
	UUID    uuid.UUID `json:"uuid"`
	Name    string    `json:"name"`
	PoolDir string    `json:"pool_dir"`
	Bridge  string    `json:"bridge,omitempty"` // the host's interface
}

// An Endpoint is how an existing libvirt on this machine is reached.
type Endpoint struct {
	Driver string `json:"driver"`
	// Sockets are tried in order: a modular daemon's, then the whole libvirtd's.
	Sockets []string `json:"sockets"`
	// OnDemand is set for the user's own daemon, which its clients start and which ends when idle.
	OnDemand bool `json:"on_demand,omitempty"`
}
