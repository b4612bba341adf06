package guestimages

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"example.com/lab/guest-images/oci"
	"example.com/lab/internal/fault"
)

// CommonNames lists the container images that every guest's mirror serves.
func CommonNames() []string {
	names := append(preloadedNames(), "docker.io/library/busybox:latest")
	slices.Sort(names)
	return names
}

// A Name is a reference to a container image, for a guest's mirror to answer to.
type Name struct {
	Name string `json:"name"`
	From string `json:"from,omitempty"` // what to serve under it; Name itself if empty
}

// AnyTag, among the names of a guest with no lab, has its mirror answer to every plausible name of a stand-in.
// One that is built on first need must be among the names too.
var AnyTag = Name{Name: "*"}

// A Workload is a container image that labs can use.
type Workload struct {
	Name    string `json:"name"`
	StandIn bool   `json:"stand_in"`
	Digest  string `json:"digest,omitempty"` // of a pulled one
	Size    int64  `json:"size,omitempty"`
}

// WorkloadsOf describes container images that were pulled or loaded, in the order of their names.
func WorkloadsOf(pulled oci.Images) []Workload {
	var list []Workload
	for _, whole := range slices.Sorted(maps.Keys(pulled)) {
		one := pulled[whole]
		list = append(list, Workload{Name: whole, Digest: one.Top.Digest.String(), Size: one.Size()})
	}
	return list
}

// Workloads lists what was pulled or loaded, and the stand-ins under the common names that are left.
func (c *Cache) Workloads() ([]Workload, error) {
	pulled, err := c.Containers.List()
	list := WorkloadsOf(pulled)
	for _, common := range CommonNames() {
		if _, replaced := pulled[common]; !replaced {
			list = append(list, Workload{Name: common, StandIn: true})
		}
	}
	return list, err
}

// CheckName says why no guest could serve n, if so.
func (c *Cache) CheckName(n Name) error {
	pulled, err := c.Containers.List()
	if err != nil {
		return err
	}
	_, err = sourceOf(n, pulled)
	return err
}

// NamesOf checks references that a user has typed. Among them, "all" means every stand-in.
func (c *Cache) NamesOf(references []string) (names []Name, err error) {
	if slices.Contains(references, "all") {
		references = slices.Concat(references, StandInNames())
	}
	for _, reference := range references {
		if reference == "all" {
			continue
		}
		name := Name{Name: reference}
		if err := c.CheckName(name); err != nil {
			return nil, fault.WithHint(err, "the stand-ins are %s; `lab image pull` fetches other images",
				strings.Join(StandInNames(), ", "))
		}
		names = append(names, name)
	}
	return names, nil
}

// A source is the container image that is served under a name.
type source struct {
	as  string // the whole name that pods use
	own string // its own whole name
	// It is one of these.
	pulled  *oci.Image
	standIn *standIn
}

// sourceOf prefers what was pulled or loaded to a stand-in.
func sourceOf(n Name, pulled oci.Images) (source, error) {
	as, err := oci.WholeName(n.Name)
	if err != nil {
		return source{}, err
	}
	wanted := cmp.Or(n.From, n.Name)
	own, err := oci.WholeName(wanted)
	if err != nil {
		return source{}, err
	}
	if strings.Contains(as, "@") && own != as {
		err := fault.Inputf("%s names one image by its digest, so no other can be served as it", n.Name)
		return source{}, fault.WithHint(err, "give it a tag, or leave `from` out")
	}
	if found, ok := pulled.Find(own); ok {
		return source{as: as, own: own, pulled: &found}, nil
	}
	if s := standInFor(own); s != nil {
		return source{as: as, own: own, standIn: s}, nil
	}
	return source{}, fault.WithHint(fault.Inputf("there is no image to serve as %s", n.Name),
		"fetch it with `lab image pull %s`, or give a tag and `from:` one of %s",
		wanted, strings.Join(StandInNames(), ", "))
}
