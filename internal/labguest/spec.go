//go:build linux

package labguest

import (
	"errors"
	"slices"

	"example.com/lab/grader"
	guestimages "example.com/lab/guest-images"
	"example.com/lab/guest-images/addons"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
	"example.com/lab/provision"
)

// Spec adds what a lab needs to what the user has asked for, and checks the whole. The lab may be nil.
// The user's Kubernetes version replaces the lab's, which then need not be a known one.
func Spec(asked provision.Spec, lab *labs.Lab) (provision.Spec, error) {
	spec := asked
	if lab != nil {
		needed := *lab
		if asked.Kubernetes == "" {
			spec.Kubernetes = lab.Kubernetes
		} else {
			needed.Kubernetes = ""
		}
		if err := CheckNeeds(&needed); err != nil {
			return spec, fault.Input(err)
		}
		spec.Images = append(imageNames(lab), asked.Images...)
		spec.Variant = provision.Variant{
			FeatureGates: lab.Cluster.FeatureGates,
			KeepTaint:    lab.Cluster.KeepTaint,
			NoCluster:    lab.Cluster.None,
			Addons:       slices.Concat(lab.Cluster.Addons, asked.Variant.Addons),
		}
	}
	if lab == nil {
		spec.Images = append([]guestimages.Name{guestimages.AnyTag}, asked.Images...)
	}
	spec.Variant.Addons = slices.Compact(slices.Sorted(slices.Values(spec.Variant.Addons)))
	if err := checkAddons(spec); err != nil {
		return spec, err
	}
	var versionErr error
	if lab != nil || spec.Kubernetes != guestimages.Plain {
		_, versionErr = UserCache().Releases.Find(spec.Kubernetes)
	}
	return spec, errors.Join(versionErr, provision.CheckName(spec.Name))
}

func checkAddons(spec provision.Spec) error {
	if len(spec.Variant.Addons) > 0 && (spec.Variant.NoCluster || spec.Kubernetes == guestimages.Plain) {
		return fault.Inputf("this guest would have no cluster for add-ons")
	}
	return addons.Check(spec.Variant.Addons...)
}

// Header starts the transcript of a lab that is done in a guest.
func Header(g *grader.Grader, guest provision.Info, mode transcript.Mode) transcript.Header {
	h := g.NewHeader(guest.Kubernetes)
	h.Mode, h.Image, h.Cluster = mode, guest.Image, guest.Cluster
	h.Accelerator, h.Network, h.StandIns = guest.Accelerator, guest.Network, guest.StandIns
	h.Addons = guest.Variant.Addons
	files, _ := g.Lab().ReadFiles() // if they cannot be read, the setup says so
	h.Files = labs.FilesDigest(files)
	return h
}

// NameArgument is what a suggested command needs in order to mean the guest of that name.
func NameArgument(name string) string {
	if name == provision.DefaultName {
		return ""
	}
	return " --name " + name
}
