//go:build linux

package labguest_test

import (
	"reflect"
	"strings"
	"testing"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/guest-images/releases"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/labguest"
	"example.com/lab/labs"
	"example.com/lab/provision"
)

func TestSpecJoinsTheLabsNeedsToTheUsersFlags(t *testing.T) {
	t.Setenv("LAB_CACHE_DIR", t.TempDir())
	lab := &labs.Lab{Kubernetes: releases.Default, Images: []labs.Image{{Name: "busybox"}}}
	lab.Cluster.KeepTaint = true
	got, err := labguest.Spec(provision.Spec{Name: "a", Online: true}, lab)
	want := provision.Spec{
		Name: "a", Online: true, Kubernetes: releases.Default,
		Images: []guestimages.Name{{Name: "busybox"}}, Variant: provision.Variant{KeepTaint: true},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

func TestWhichKubernetesVersionCounts(t *testing.T) {
	t.Setenv("LAB_CACHE_DIR", t.TempDir())
	ancient := &labs.Lab{File: "ancient.yaml", Kubernetes: "1.2", KubernetesLine: 3}
	for _, test := range []struct {
		name, asked string
		lab         *labs.Lab
		refusal     string
	}{
		{"the lab's unknown one", "", ancient, "ancient.yaml:3"},
		{"the user's in its place", releases.Default, ancient, ""},
		{"the user's unknown one", "1.3", ancient, "1.3"},
		{"none, with no lab", guestimages.Plain, nil, ""},
		{"none, for a lab", guestimages.Plain, &labs.Lab{}, guestimages.Plain},
	} {
		spec, err := labguest.Spec(provision.Spec{Name: "a", Kubernetes: test.asked}, test.lab)
		if test.refusal == "" && (err != nil || spec.Kubernetes != test.asked) {
			t.Errorf("%s: got %q, %v", test.name, spec.Kubernetes, err)
		}
		if test.refusal != "" && (!fault.IsInput(err) || !strings.Contains(err.Error(), test.refusal)) {
			t.Errorf("%s: got %v, want a refusal with %q", test.name, err, test.refusal)
		}
	}
	if ancient.Kubernetes != "1.2" {
		t.Errorf("the lab's own version has become %q", ancient.Kubernetes)
	}
}

func TestAnAddonThatIsAskedForTwiceCountsOnce(t *testing.T) {
	t.Setenv("LAB_CACHE_DIR", t.TempDir())
	lab := &labs.Lab{Cluster: labs.Cluster{Addons: []string{"storage"}}}
	asked := provision.Spec{Name: "a", Variant: provision.Variant{Addons: []string{"storage"}}}
	got, err := labguest.Spec(asked, lab)
	if err != nil || got.Variant.String() != "storage" {
		t.Errorf("got %q, %v", got.Variant, err)
	}
}
