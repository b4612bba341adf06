package guestimages

import (
	_ "embed"
	"strings"
)

// ChartRepository is the URL, in a guest, of its own repository of Helm charts.
const ChartRepository = "http://localhost:5709/charts"

// programNames has a line for each program in a guest's PATH. An e2e test holds it to a real guest.
//
//go:embed programs.txt
var programNames string

// HasProgram reports whether a guest has a program of that name in its PATH, or in sudo's.
func HasProgram(name string) bool {
	for line := range strings.Lines(programNames) {
		if strings.TrimSuffix(line, "\n") == name {
			return true
		}
	}
	return false
}
