package guestimages

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"example.com/lab/guest-images/oci"
	"example.com/lab/internal/fault"
)

// standIns are the container images made here in place of the upstream ones, each with the
// name under which the guest's containerd already holds it.
var standIns = map[string]string{
	"pause":   "registry.k8s.io/pause:3.10",
	"agnhost": "registry.k8s.io/e2e-test-images/agnhost:2.53",
	"busybox": "docker.io/library/busybox:1.36",
	"nginx":   "docker.io/library/nginx:latest",
}

// StandInNames lists the stand-ins, as a lab's `from` names them.
func StandInNames() []string { return slices.Sorted(maps.Keys(standIns)) }

// StandInFor returns the stand-in that a lab gets by listing a reference with no `from`.
func StandInFor(reference string) (name string, ok bool) {
	name = oci.BaseName(reference)
	if _, ok := standIns[name]; !ok || strings.Contains(reference, "@") {
		return "", false
	}
	return name, true
}

// CommonNames lists the container images that every guest's mirror serves.
func CommonNames() []string {
	names := append(slices.Collect(maps.Values(standIns)), "docker.io/library/busybox:latest")
	slices.Sort(names)
	return names
}

// A Name is a reference to a container image, for a guest's mirror to answer to.
type Name struct {
	Name string `json:"name"`
	From string `json:"from,omitempty"` // what to serve under it; Name itself if empty
}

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

// A source is the container image that is served under a name.
type source struct {
	as     string     // the whole name that pods use
	own    string     // its own whole name
	pulled *oci.Image // nil for a stand-in
}

// standsInForOldBusybox picks out the version that tutorials ask for because its nslookup,
// unlike later ones, tries the search domains on a name that has a dot.
func (s source) standsInForOldBusybox() bool {
	return s.pulled == nil && s.own == standIns["busybox"] && strings.HasPrefix(path.Base(s.as), "busybox:1.28")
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
		return source{as, own, &found}, nil
	}
	if name, ok := StandInFor(own); ok {
		return source{as, standIns[name], nil}, nil
	}
	return source{}, fault.WithHint(fault.Inputf("there is no image to serve as %s", n.Name),
		"fetch it with `lab image pull %s`, or give a tag and `from:` one of %s",
		wanted, strings.Join(StandInNames(), ", "))
}
