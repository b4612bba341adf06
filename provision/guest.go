//go:build linux

package provision

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/jsonfile"
	"example.com/lab/internal/remote"
)

// DefaultName is the guest that commands mean when they name none.
const DefaultName = "default"

const recordFile = "guest.json"

// State says what can be done with a guest.
type State string

// The states of a guest.
const (
	Starting State = "starting"
	Running  State = "running"
	Stopped  State = "stopped" // saved to disk by Stop
	Dead     State = "dead"    // its QEMU has gone, or the command that was starting it has
	// Unreadable is for a guest whose record cannot be read. It is left alone, unless it is destroyed.
	Unreadable State = "unreadable"
)

// A Variant is how a cluster differs from the usual one.
type Variant struct {
	FeatureGates map[string]bool `json:"feature_gates,omitempty"`
	KeepTaint    bool            `json:"keep_taint,omitempty"`
	NoCluster    bool            `json:"no_cluster,omitempty"`
}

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
	// Touched means that something has been done in the guest since it was clean.
	Touched bool `json:"touched"`
	// Shared means that the user has a way in that lab does not see being used.
	Shared bool `json:"shared"`
	// Attempt, if set, marks a learner's unfinished work. Its meaning is the caller's.
	Attempt string `json:"attempt,omitempty"`
	// Problem says why the guest is Unreadable.
	Problem string `json:"problem,omitempty"`
}

// Clean reports whether the guest is known to be as it was installed.
func (i Info) Clean() bool { return i.State == Running && !i.Touched && !i.Shared && i.Attempt == "" }

// A record is a guest as it is kept on disk.
type record struct {
	Format jsonfile.Format1 `json:"format"`
	Info
	contents
	Installed time.Time `json:"installed"` // when its cluster was
	Ports     ports     `json:"ports"`
	Tenancy   *tenancy  `json:"tenancy,omitempty"`
	// NextLayer is the one that a save has asked QEMU to go on to.
	NextLayer string `json:"next_layer,omitempty"`
	// Pinned are files of the store in use beside Layers, by a save or a restore that is under way.
	Pinned []string           `json:"pinned,omitempty"`
	Served []guestimages.Name `json:"served,omitempty"`
	// Temporary guests end with the command that made them.
	Temporary bool `json:"temporary,omitempty"`
}

// files are those of the store that the guest keeps.
func (rec record) files() []string {
	return slices.Concat(rec.Layers, rec.Pinned, []string{rec.NextLayer})
}

// contents are what a snapshot keeps of a guest, beside its memory.
type contents struct {
	Machine machine  `json:"machine"`
	Layers  []string `json:"layers"` // files of the store, the top one first
	HostKey string   `json:"host_key"`
	Agent   string   `json:"agent"`
	// BootTime is the running time of the guest's first boot, which shows how slow its host is.
	BootTime time.Duration `json:"boot_time,omitempty"`
}

// A Guest is a handle on one guest, which other processes may have too. Its connections
// are safe for concurrent use; the calls that change its life are made one at a time.
type Guest struct {
	host *Host
	name string
	// held is set while this handle has the guest to itself.
	held atomic.Pointer[flock.Flock]
	// lastQEMU is the process that was last found to run the guest in an existing libvirt.
	lastQEMU atomic.Int64

	mu     sync.Mutex
	rec    record
	client *remote.Client
}

// ErrNoGuest is what Find's error wraps when there is no guest of that name.
var ErrNoGuest = errors.New("no guest")

// ErrBusy is wrapped by the error for a guest that another command is starting, saving or
// running a lab in.
var ErrBusy = errors.New("in use by another lab command")

// CheckName refuses what cannot be a guest's name.
func CheckName(name string) error {
	if !regexp.MustCompile(`^[A-Za-z0-9][\w.-]*$`).MatchString(name) || len(name) > 63 {
		return fault.WithHint(fault.Inputf("%q cannot be a guest's name", name), "use up to 63 letters, digits, dots, dashes and underscores")
	}
	return nil
}

// Find returns the guest of that name, whatever its state, if its record can be read.
func (h *Host) Find(name string) (*Guest, error) {
	if err := CheckName(name); err != nil {
		return nil, err
	}
	g := &Guest{host: h, name: name}
	err := g.reload()
	if errors.Is(err, errTornDown) {
		return nil, fault.WithHint(fmt.Errorf("%w named %s is up", ErrNoGuest, name), "`lab up` starts one, and `lab status` lists them")
	} else if err != nil {
		return nil, err
	}
	return g, nil
}

// Guests returns all the user's guests, by name, Unreadable ones included.
func (h *Host) Guests() []*Guest {
	names, _ := h.entries("guests") // whatever deletes anything checks for itself
	var guests []*Guest
	for _, name := range names {
		g := &Guest{host: h, name: name}
		err := g.reload()
		if errors.Is(err, errTornDown) {
			continue
		} else if err != nil {
			g.remember(record{Info: Info{Name: name, State: Unreadable, Problem: err.Error()}})
		}
		guests = append(guests, g)
	}
	return guests
}

func (g *Guest) path(file ...string) string {
	return g.host.path(append([]string{"guests", g.name}, file...)...)
}

// Dir returns a private folder that lasts as long as the guest.
func (g *Guest) Dir() string { return g.path() }

// Disk returns the file that takes the guest's writes until it is next saved or restored.
func (g *Guest) Disk() (string, error) {
	rec := g.record()
	if len(rec.Layers) == 0 || rec.Tenancy != nil {
		return "", fmt.Errorf("the guest %s writes to no disk in the state folder", g.name)
	}
	return g.host.stored(rec.Layers[0]), nil
}

func (g *Guest) console() string { return g.path("console.log") }

func (g *Guest) daemon() daemon { return daemon{g.host.runDir(g.name)} }

func (g *Guest) record() record {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.rec
}

func (g *Guest) remember(rec record) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.rec = rec
}

var errTornDown = errors.New("has been torn down")

func (g *Guest) exists() bool {
	_, err := os.Lstat(g.path())
	return !errors.Is(err, fs.ErrNotExist)
}

// reload takes in what other processes have changed. A later guest of the same name is another guest.
func (g *Guest) reload() error {
	tornDown := fmt.Errorf("the guest %s %w", g.name, errTornDown)
	if !g.exists() {
		return tornDown
	}
	rec, err := readRecord[record](g.path(recordFile))
	created := g.record().Created
	switch {
	case err != nil && !g.exists():
		return tornDown
	case err != nil:
		return fault.WithHint(fmt.Errorf("the record of the guest %s cannot be read: %w", g.name, err),
			"its disk is kept: upgrade lab or repair that file, or give the guest up with `lab teardown --force --name %s`", g.name)
	case !created.IsZero() && !created.Equal(rec.Created):
		return tornDown
	}
	g.remember(rec)
	return nil
}

// update changes the record under the store's lock.
func (g *Guest) update(change func(*record) error) error {
	return g.host.locked(func() error {
		if err := g.reload(); err != nil {
			return err
		}
		rec := g.record()
		if err := change(&rec); err != nil {
			return err
		}
		if err := jsonfile.Write(g.path(recordFile), rec); err != nil {
			return err
		}
		g.remember(rec)
		return nil
	})
}

// set is update for a change that cannot fail.
func (g *Guest) set(change func(*record)) error {
	return g.update(func(rec *record) error { change(rec); return nil })
}

// Info describes the guest as it was last seen, with its state as it is now.
func (g *Guest) Info() Info {
	info := g.record().Info
	if info.State == Running && !g.site().running() || info.State == Starting && g.held.Load() == nil && !g.Busy() {
		info.State = Dead
	}
	return info
}

// State reads the guest's record again, since another command may have changed it.
func (g *Guest) State() State {
	err := g.reload()
	if errors.Is(err, errTornDown) {
		return Dead
	} else if err != nil {
		return Unreadable
	}
	return g.Info().State
}

// Busy reports whether another command has the guest to itself.
func (g *Guest) Busy() bool {
	if g.held.Load() != nil {
		return false
	}
	lock := g.host.lock("guest-" + g.name)
	defer lock.Close()
	got, err := lock.TryRLock()
	return err == nil && !got
}

// Hold keeps other commands from resetting, saving or tearing down the guest until
// release is called, and takes in what they have done to it so far. It may be nested.
func (g *Guest) Hold() (release func(), err error) {
	release, err = g.lock()
	if err != nil {
		return nil, err
	}
	if err := g.reload(); err != nil {
		release()
		return nil, err
	}
	return release, nil
}

// lock is Hold for a guest that may have no record.
func (g *Guest) lock() (release func(), err error) {
	if g.held.Load() != nil {
		return func() {}, nil
	}
	if err := g.host.makeDirs(); err != nil {
		return nil, err
	}
	lock := g.host.lock("guest-" + g.name)
	// A few tries, since Busy holds the lock for an instant.
	for range 5 {
		if got, err := lock.TryLock(); err != nil {
			return nil, err
		} else if got {
			g.held.Store(lock)
			return g.release, nil
		}
		time.Sleep(5 * time.Millisecond)
	}
	return nil, fault.WithHint(fmt.Errorf("the guest %s is %w", g.name, ErrBusy), "wait for it, or pick another guest with --name")
}

func (g *Guest) release() {
	if lock := g.held.Swap(nil); lock != nil {
		lock.Close()
	}
}

// Close lets go of the guest and leaves it as it is.
func (g *Guest) Close() {
	g.disconnect()
	g.release()
}

// Keep lets a temporary guest outlive this command, and lets go of it.
func (g *Guest) Keep() error {
	defer g.Close()
	return g.set(func(rec *record) { rec.Temporary = false })
}

// Claim marks the guest as touched, and reports whether it was clean until then.
func (g *Guest) Claim() (wasClean bool, err error) {
	err = g.set(func(rec *record) { wasClean, rec.Touched = rec.Clean(), true })
	return wasClean, err
}

// SetAttempt marks a learner's unfinished attempt, or with "" its end.
func (g *Guest) SetAttempt(attempt string) error {
	return g.set(func(rec *record) { rec.Attempt, rec.Touched = attempt, true })
}

// Suits reports whether the guest is of the kind that spec asks for.
func (g *Guest) Suits(spec Spec) bool {
	rec := g.record()
	release := spec.Kubernetes
	if release != guestimages.Plain {
		release, _ = guestimages.Release(release) // no guest has an unknown version
	}
	return rec.Kubernetes == release && rec.Variant.key() == spec.Variant.key() && rec.Network == spec.network() &&
		(spec.Connect == "" || spec.Connect == rec.Connect) && (spec.Accelerator == "" || spec.Accelerator == rec.Accelerator)
}

// String is empty for the usual cluster.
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
	return strings.Join(differences, ", ")
}

// Gates spells the feature gates as a component's flag takes them.
func (v Variant) Gates() string {
	var gates []string
	for _, name := range slices.Sorted(maps.Keys(v.FeatureGates)) {
		gates = append(gates, fmt.Sprintf("%s=%t", name, v.FeatureGates[name]))
	}
	return strings.Join(gates, ",")
}

func (v Variant) key() string { return fmt.Sprint(v.FeatureGates, v.KeepTaint, v.NoCluster) }
