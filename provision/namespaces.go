//go:build linux

package provision

import (
	"fmt"
	"os"
	"os/user"
	"strconv"
	"strings"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/internal/program"
)

// A namespaceSetup is what decides whether a user's image builds run in a user namespace.
type namespaceSetup struct {
	works      bool
	hasMapper  bool // newuidmap
	hasSudo    bool
	user       user.User
	uids, gids string // the text of /etc/subuid and /etc/subgid
}

func readNamespaceSetup() namespaceSetup {
	_, noMapper := program.Find("newuidmap")
	_, noSudo := program.Find("sudo")
	uids, _ := os.ReadFile("/etc/subuid") // without the files, nobody has any
	gids, _ := os.ReadFile("/etc/subgid")
	s := namespaceSetup{
		works: !guestimages.NeedsSudo(), hasMapper: noMapper == nil, hasSudo: noSudo == nil,
		user: user.User{Uid: strconv.Itoa(os.Geteuid())}, uids: string(uids), gids: string(gids),
	}
	if me, err := user.Current(); err == nil {
		s.user = *me
	}
	return s
}

// finding names the one part that is missing. It never advises lifting a host's own restriction.
func (s namespaceSetup) finding() Finding {
	f := Finding{Check: "user namespaces", Health: Warning}
	hasUIDs, freeUID := s.subordinateIDs(s.uids)
	hasGIDs, freeGID := s.subordinateIDs(s.gids)
	switch {
	case s.works:
		f.Health, f.Detail = Fine, "images are built without root"
		return f
	case !s.hasMapper:
		f.Detail, f.Fixes = "newuidmap is not installed", installing("uidmap", "shadow-utils", "shadow")
	case !hasUIDs || !hasGIDs:
		first := max(freeUID, freeGID)
		f.Detail = "you have no subordinate ids"
		f.Fix = fmt.Sprintf("sudo usermod --add-subuids %[1]d-%[2]d --add-subgids %[1]d-%[2]d $USER", first,
			first+65535)
	case s.hasSudo:
		f.Health, f.Detail = Fine, "this host restricts them"
	default:
		f.Detail, f.Fix = "this host restricts them", "bring an image here with `lab image import`"
	}
	if s.hasSudo {
		f.Detail += ", so building an image takes sudo, which works as well"
	} else {
		f.Detail += ", and without sudo no image can be built"
	}
	return f
}

// subordinateIDs reads a table of them. From firstFree on, no id is anyone's.
func (s namespaceSetup) subordinateIDs(table string) (userHasSome bool, firstFree int) {
	firstFree = 100000
	for line := range strings.Lines(table) {
		var owner string
		var first, count int
		if _, err := fmt.Sscan(strings.ReplaceAll(line, ":", " "), &owner, &first, &count); err != nil {
			continue
		}
		userHasSome = userHasSome || owner == s.user.Username || owner == s.user.Uid
		firstFree = max(firstFree, first+count)
	}
	return userHasSome, firstFree
}
