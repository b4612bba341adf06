//go:build linux

package provision

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/internal/jsonfile"
)

// storeSnapshot writes a snapshot whose memory file has its key for a name.
func (r *rig) storeSnapshot(t *testing.T, s snapshot) {
	t.Helper()
	s.Memory = s.Key
	check(t, r.makeDirs())
	check(t, jsonfile.Write(r.snapshotFile(s.Key), s))
	for _, file := range s.files() {
		check(t, os.WriteFile(r.stored(file), []byte("x"), 0o600))
	}
}

// storeStoppedAttempt writes what `lab stop` leaves, and returns a handle on it.
func (r *rig) storeStoppedAttempt(t *testing.T) *Guest {
	t.Helper()
	g := &Guest{host: r.Host, name: "learner"}
	disk := contents{Layers: []string{"layer"}}
	check(t, g.writeFirstRecord(record{Info: Info{Name: g.name, State: Stopped, Attempt: "work"}, contents: disk}))
	r.storeSnapshot(t, snapshot{Mark: Mark{Key: g.stopKey()}, contents: disk, Owner: g.name, Kept: true})
	return g
}

func TestUnreadableRecordsLoseNothing(t *testing.T) {
	replace := func(old, replacement string) func(string) string {
		return func(text string) string { return strings.Replace(text, old, replacement, 1) }
	}
	damages := map[string]func(string) string{
		"another type":  replace(`"layers":`, `"layers":7,"was":`),
		"later format":  replace(`"format":`, `"format":2,"was":`),
		"cut short":     func(text string) string { return text[:len(text)/2] },
		"empty":         func(string) string { return "" },
		"another thing": func(string) string { return "{}" },
	}
	for name, damage := range damages {
		for _, of := range []string{"guest", "snapshot"} {
			t.Run(of+", "+name, func(t *testing.T) {
				r := newRig(t)
				r.Images = &guestimages.Cache{Dir: t.TempDir(), Log: r.Log}
				g := r.storeStoppedAttempt(t)
				path := map[string]string{"guest": g.path(recordFile), "snapshot": r.snapshotFile(g.stopKey())}[of]
				whole, err := os.ReadFile(path)
				check(t, err)
				check(t, os.WriteFile(path, []byte(damage(string(whole))), 0o600))

				r.sweep()
				_, err = r.EndStrays()
				check(t, err)
				check(t, r.DropCheckpoints(""))
				_, err = r.Prune(true)
				contains(t, fmt.Sprint(err), path)
				if of == "guest" {
					assertLeftAlone(t, r)
				}

				check(t, os.WriteFile(path, whole, 0o600))
				s, err := r.readSnapshot(g.stopKey())
				check(t, err)
				if size := r.sizeOf(s.files()); size != 2 || g.State() != Stopped {
					t.Errorf("once repaired, the guest is %s and has %d of its 2 files", g.State(), size)
				}
			})
		}
	}
}

func assertLeftAlone(t *testing.T, r *rig) {
	t.Helper()
	listed := r.Guests()[0]
	if info := listed.Info(); info.State != Unreadable || info.Clean() {
		t.Errorf("it is listed as %+v", info)
	}
	if err := listed.Teardown(); !errors.As(err, new(unreadableError)) {
		t.Errorf("teardown: %v", err)
	}
	if _, err := r.Up(t.Context(), plain(listed.name)); !errors.Is(err, ErrExists) {
		t.Errorf("a new guest of its name: %v", err)
	}
}

func TestDestroyGivesUpAnUnreadableGuest(t *testing.T) {
	r := newRig(t)
	g := r.storeStoppedAttempt(t)
	check(t, os.WriteFile(g.path(recordFile), []byte("{"), 0o600))
	check(t, r.Guests()[0].Destroy())
	r.assertNothingLeft(t)
}

func TestEachOwnerHasItsOwnCheckpointBudget(t *testing.T) {
	r := newRig(t)
	start := time.Now()
	for i, key := range []string{"bob 1", " 1", "ada 1", "ada 2", "ada 3", "bob 2", "huge 1"} {
		owner, _, _ := strings.Cut(key, " ")
		size := int64(checkpointBudget / 3)
		if owner == "huge" {
			size = 2 * checkpointBudget
		}
		r.storeSnapshot(t, snapshot{
			Mark: Mark{Key: key}, Owner: owner, Saved: start.Add(time.Duration(i)), Seals: map[string]seal{key: {Size: size}},
		})
	}
	left := func() (keys string) {
		for _, s := range r.snapshots() {
			keys += s.Key + ","
		}
		return keys
	}
	check(t, r.makeRoom("ada"))
	check(t, r.makeRoom("huge"))
	if got, want := left(), "bob 1, 1,ada 2,ada 3,bob 2,huge 1,"; got != want {
		t.Errorf("over the budget: left %q, want %q", got, want)
	}
	const moreThanAnyDisk = 1 << 60
	check(t, r.freeDisk(moreThanAnyDisk, r.checkpointsOf("")))
	if got, want := left(), "bob 1,ada 2,ada 3,bob 2,huge 1,"; got != want {
		t.Errorf("short of disk: left %q, want %q", got, want)
	}
}
