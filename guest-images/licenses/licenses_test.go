//go:build linux

package licenses

import (
	"slices"
	"testing"
)

func TestLicenseNames(t *testing.T) {
	for notice, want := range map[string][]string{
		"Format: x\n\nFiles: *\nLicense: GPL-2+ or Artistic\n\nLicense: GPL-2+\n text\n": {"Artistic", "GPL-2+"},
		"See /usr/share/common-licenses/LGPL-2.1.":                                       {"LGPL-2.1"},
		"Permission is hereby granted,\n  free of charge":                                {"MIT"},
		"All rights reserved.":                                                           {},
	} {
		if got := debianLicenses(notice); !slices.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", notice, got, want)
		}
	}
}
