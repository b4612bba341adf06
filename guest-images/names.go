package guestimages

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"example.com/lab/internal/fault"
	"example.com/lab/internal/jsonfile"
	"example.com/lab/internal/userdir"
)

// standIns are the workload images made here in place of the upstream ones, each with the
// name under which the guest's containerd already holds it.
var standIns = map[string]string{
	"pause":   "registry.k8s.io/pause:3.10",
	"agnhost": "registry.k8s.io/e2e-test-images/agnhost:2.53",
	"busybox": "docker.io/library/busybox:1.36",
	"nginx":   "docker.io/library/nginx:latest",
}

// CommonNames lists the workload images that every guest's mirror serves.
func CommonNames() []string {
	names := append(slices.Collect(maps.Values(standIns)), "docker.io/library/busybox:latest")
	slices.Sort(names)
	return names
}

// A Name is an image reference for a guest's mirror to answer to.
type Name struct {
	Name string `json:"name"`
	From string `json:"from,omitempty"` // what to serve under it; Name's own image if empty
}

func parseReference(reference string) (name.Reference, error) {
	ref, err := name.ParseReference(reference)
	if err != nil {
		return nil, fault.Inputf("%q is not an image reference", reference)
	}
	return ref, nil
}

// canonical spells a reference as containerd does.
func canonical(reference string) (string, error) {
	ref, err := parseReference(reference)
	if err != nil {
		return "", err
	}
	if rest, ok := strings.CutPrefix(ref.Name(), name.DefaultRegistry+"/"); ok {
		return "docker.io/" + rest, nil
	}
	return ref.Name(), nil
}

// baseName returns "nginx" for "docker.io/library/nginx:1.24".
func baseName(reference string) string {
	base, _, _ := strings.Cut(path.Base(reference), ":")
	return base
}

// A pulledImage is a container image that the user has pulled or loaded.
type pulledImage struct {
	Format jsonfile.Format1 `json:"format"`
	// Top is what its name points to: Manifest, or an index that leads to it.
	Top      v1.Descriptor `json:"top"`
	Manifest v1.Descriptor `json:"manifest"` // for linux/amd64
	// Blobs are all that it takes to serve it, these two included.
	Blobs []v1.Descriptor `json:"blobs"`
}

func (p pulledImage) size() (size int64) {
	for _, blob := range p.Blobs {
		size += blob.Size
	}
	return size
}

// pulledImages are keyed by their whole names.
type pulledImages map[string]pulledImage

// pulledID names the folder of pulled images' blobs, and its locks.
const (
	pulledID   = "pulled"
	pulledFile = "pulled.json"
)

func blobPath(dir string, digest v1.Hash) string { return filepath.Join(dir, pulledID, digest.Hex) }

func readPulled(dir string) (pulledImages, error) {
	pulled := pulledImages{}
	if err := readCached(dir, pulledFile, &pulled); !errors.Is(err, fs.ErrNotExist) {
		return pulled, err
	}
	return pulled, nil
}

// find takes a whole name. One with a digest finds that image under whatever name it came.
func (all pulledImages) find(whole string) (pulledImage, bool) {
	_, digest, byDigest := strings.Cut(whole, "@")
	if image, ok := all[whole]; ok || !byDigest {
		return image, ok
	}
	for _, image := range all {
		if digest == image.Manifest.Digest.String() {
			image.Top = image.Manifest
		}
		if digest == image.Top.Digest.String() {
			return image, true
		}
	}
	return pulledImage{}, false
}

// A source is what is served under a name.
type source struct {
	as     string       // the whole name that pods use
	own    string       // the image's own whole name
	pulled *pulledImage // nil for a stand-in
}

// standsInForOldBusybox picks out the version that tutorials ask for because its nslookup,
// unlike later ones, tries the search domains on a name that has a dot.
func (s source) standsInForOldBusybox() bool {
	return s.pulled == nil && s.own == standIns["busybox"] && strings.HasPrefix(path.Base(s.as), "busybox:1.28")
}

// sourceOf prefers a pulled image to a stand-in.
func (all pulledImages) sourceOf(n Name) (source, error) {
	wanted := cmp.Or(n.From, n.Name)
	as, err1 := canonical(n.Name)
	own, err2 := canonical(wanted)
	if err := cmp.Or(err1, err2); err != nil {
		return source{}, err
	}
	if strings.Contains(as, "@") && own != as {
		return source{}, fault.WithHint(fault.Inputf("%s names one image by its digest, so no other can be served as it", n.Name),
			"give it a tag, or leave `from` out")
	}
	if image, ok := all.find(own); ok {
		return source{as, own, &image}, nil
	}
	if standIn, ok := standIns[baseName(own)]; ok && !strings.Contains(own, "@") {
		return source{as, standIn, nil}, nil
	}
	return source{}, fault.WithHint(fault.Inputf("there is no image to serve as %s", n.Name),
		"fetch it with `lab image pull %s`, or give a tag and `from:` one of %s",
		wanted, strings.Join(slices.Sorted(maps.Keys(standIns)), ", "))
}

// CheckName says why none of the user's guests could serve n, if so.
func CheckName(n Name) error {
	dir, _ := userdir.Cache() // without one, there are the stand-ins
	pulled, err := readPulled(dir)
	if err == nil {
		_, err = pulled.sourceOf(n)
	}
	return err
}
