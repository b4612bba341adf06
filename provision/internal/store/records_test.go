//go:build linux

package store

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"example.com/lab/internal/jsonfile"
	"example.com/lab/internal/progress"
	"example.com/lab/provision/internal/must"
)

func newStore(t *testing.T) Store {
	t.Helper()
	s := New(t.TempDir(), progress.New(io.Discard))
	must.Work(t, s.MakeDirs())
	return s
}

// put writes a snapshot whose memory file has its key for a name.
func put(t *testing.T, s Store, snap Snapshot) {
	t.Helper()
	snap.Memory = snap.Key
	must.Work(t, jsonfile.Write(s.snapshotFile(snap.Key), snap))
	for _, file := range snap.Files() {
		must.Work(t, os.WriteFile(s.File(file), []byte("x"), 0o600))
	}
}

func create(t *testing.T, s Store, layers ...string) *Guest {
	t.Helper()
	g := s.Guest("learner")
	info := Info{Name: g.Name, State: Stopped, Created: time.Now()}
	must.Work(t, g.Create(Record{Info: info, NodeState: NodeState{Layers: layers}}))
	return g
}

func TestEachOwnerHasItsOwnCheckpointBudget(t *testing.T) {
	s := newStore(t)
	start := time.Now()
	for i, key := range []string{"bob 1", " 1", "ada 1", "ada 2", "ada 3", "bob 2", "huge 1"} {
		owner, _, _ := strings.Cut(key, " ")
		size := int64(checkpointBudget / 3)
		if owner == "huge" {
			size = 2 * checkpointBudget
		}
		put(t, s, Snapshot{
			Key: key, Owner: owner, Saved: start.Add(time.Duration(i)),
			Checksums: map[string]Checksum{key: {Size: size}},
		})
	}
	left := func() (keys string) {
		for _, snap := range s.Snapshots() {
			keys += snap.Key + ","
		}
		return keys
	}
	must.Work(t, s.MakeRoom(&Snapshot{Owner: "ada"}))
	must.Work(t, s.MakeRoom(&Snapshot{Owner: "huge"}))
	if got, want := left(), "bob 1, 1,ada 2,ada 3,bob 2,huge 1,"; got != want {
		t.Errorf("over the budget: left %q, want %q", got, want)
	}
	const moreThanAnyDisk = 1 << 60
	must.Work(t, s.freeDisk(moreThanAnyDisk, s.checkpointsOf("")))
	if got, want := left(), "bob 1,ada 2,ada 3,bob 2,huge 1,"; got != want {
		t.Errorf("short of disk: left %q, want %q", got, want)
	}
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
				s := newStore(t)
				g := create(t, s, "layer")
				put(t, s, Snapshot{Key: "memory", Owner: g.Name})
				path := map[string]string{"guest": g.Path(recordFile), "snapshot": s.snapshotFile("memory")}[of]
				whole, err := os.ReadFile(path)
				must.Work(t, err)
				must.Work(t, os.WriteFile(s.File("layer"), []byte("x"), 0o600))
				must.Work(t, os.WriteFile(path, []byte(damage(string(whole))), 0o600))

				must.Work(t, s.Collect())
				if _, err := s.References(); !IsUnreadable(err) || !strings.Contains(err.Error(), path) {
					t.Errorf("the records are read with %v", err)
				}
				if size := s.SizeOf("layer", "memory"); size != 2 {
					t.Errorf("%d of its 2 files are left", size)
				}
			})
		}
	}
}

func TestFilesLastAsLongAsARecordNamesThem(t *testing.T) {
	s := newStore(t)
	g := create(t, s)
	put(t, s, Snapshot{Key: "memory", NodeState: NodeState{Layers: []string{"layer"}}})
	_, err := g.Pin("memory")
	must.Work(t, err)
	must.Work(t, s.DropSnapshot("memory"))
	if size := s.SizeOf("layer", "memory"); size != 2 {
		t.Errorf("%d of 2 pinned files are left", size)
	}
	must.Work(t, g.Delete())
	if size := s.SizeOf("layer", "memory"); size != 0 {
		t.Errorf("%d files outlast their records", size)
	}
}

func TestHandlesShareOneRecordAndOneLock(t *testing.T) {
	s := newStore(t)
	first, second := create(t, s), s.Guest("learner")
	must.Work(t, second.Set(func(rec *Record) { rec.NextLayer = "second's" }))
	must.Work(t, first.Set(func(rec *Record) { rec.Used = true }))
	if first.Record().NextLayer != "second's" {
		t.Error("a handle wrote back an old record")
	}
	unlock, err := first.Lock()
	must.Work(t, err)
	if _, err := second.Lock(); !errors.Is(err, ErrBusy) || !second.Busy() || first.Busy() {
		t.Errorf("a second lock: %v", err)
	}
	unlock()
	must.Work(t, second.Delete())
	create(t, s)
	if err := first.Reload(); !errors.Is(err, ErrTornDown) {
		t.Errorf("a later guest of the same name: %v", err)
	}
}

func TestVerifyFindsChangedAndMissingFiles(t *testing.T) {
	s := newStore(t)
	must.Work(t, os.WriteFile(s.File("a.memory"), []byte("x"), 0o600))
	must.Work(t, s.Commit(Snapshot{Key: "a", Memory: "a.memory"}))
	snap, err := s.Snapshot("a")
	must.Work(t, err)
	must.Work(t, s.Verify(snap))
	must.Work(t, os.WriteFile(s.File("a.memory"), []byte("y"), 0o600))
	changed := s.Verify(snap)
	must.Work(t, os.Remove(s.File("a.memory")))
	if missing := s.Verify(snap); FlawIn(changed) != Damaged || FlawIn(missing) != Damaged {
		t.Errorf("changed: %v; missing: %v", changed, missing)
	}
}

func TestStaleness(t *testing.T) {
	now := Requirements{Image: "i", QEMU: "q", CPU: "c", Install: "n"}
	day := 24 * time.Hour
	for want, change := range map[string]func(*Snapshot){
		"":                    func(s *Snapshot) { s.Installed = time.Now().Add(-29 * day) },
		"more than 30 days":   func(s *Snapshot) { s.Installed = time.Now().Add(-31 * day) },
		"after the host's":    func(s *Snapshot) { s.Installed = time.Now().Add(day) },
		"another guest image": func(s *Snapshot) { s.Requires.Image = "other" },
		"another QEMU":        func(s *Snapshot) { s.Requires.QEMU = "other" },
		"other processors":    func(s *Snapshot) { s.Requires.CPU = "other" },
		"other settings":      func(s *Snapshot) { s.Requires.Install = "other" },
	} {
		s := Snapshot{Requires: now, Installed: time.Now()}
		change(&s)
		err := s.CheckFresh(now)
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
