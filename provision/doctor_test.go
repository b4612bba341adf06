//go:build linux

package provision

import (
	"testing"
)

func TestFamily(t *testing.T) {
	for osRelease, want := range map[string]string{
		"ID=debian\n":                                  "debian",
		"ID=ubuntu\nID_LIKE=debian\n":                  "ubuntu",
		"ID=linuxmint\nID_LIKE=\"ubuntu debian\"\n":    "ubuntu",
		"ID=\"rocky\"\nID_LIKE=\"rhel centos fedora\"": "fedora",
		"BUILD_ID=debian\nID=arch\n":                   "arch",
		"ID=nixos\n":                                   "",
	} {
		if got := family(osRelease); got != want {
			t.Errorf("family(%q) = %q, want %q", osRelease, got, want)
		}
	}
}
