// Package volatile knows the text that differs between two runs of one lab: generated names, hashes, UIDs,
// addresses, ports, times and ages.
package volatile

import (
	"strings"

	"example.com/lab/internal/lazyregexp"
)

// Kubernetes draws generated names from an alphabet with no vowels, and writes
// a pod template's hash in ten letters of it.
const (
	suffixAlphabet = "bcdfghjklmnpqrstvwxz2456789"
	hashAlphabet   = "456789bcdf"
	digits         = "0123456789"
	hexDigits      = "0123456789abcdef"
)

// only reports whether s is one or more letters of an alphabet.
func only(s, alphabet string) bool { return s != "" && strings.Trim(s, alphabet) == "" }

// IsPodName reports whether a name ends as those do that Kubernetes makes up for pods.
func IsPodName(name string) bool {
	dash := len(name) - len("-xxxxx")
	return dash > 0 && name[dash] == '-' && only(name[dash+1:], suffixAlphabet)
}

var inCommand = lazyregexp.New(strings.Join([]string{
	`-[` + suffixAlphabet + `]{5,10}\b`, // a pod or a ReplicaSet
	`-\d{8,}\b`,                         // a CronJob's job
	`=[` + hashAlphabet + `]{8,10}\b`,   // a selector on a pod template's hash
	`\b10\.\d+\.\d+\.\d+`,               // a pod's or a service's address
	`[0-9a-f]{8}-[0-9a-f]{4}`,           // a UID
	`\b[0-9a-f]{12,}\b`,                 // a container
	`:3\d{4}\b`,                         // a node port
	`/tmp/tmp\.`,                        // what mktemp made
}, "|"))

// InCommand reports whether a command line names something that is called otherwise in each guest.
// Unlike Mask, it passes over times, ages and fixed addresses, which mean the same in any guest.
func InCommand(line string) bool { return inCommand().MatchString(line) }
