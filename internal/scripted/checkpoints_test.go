//go:build linux

package scripted

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"example.com/lab/labs"
)

func TestKeysChangeWithWhatRunsBeforeTheirStep(t *testing.T) {
	dir := t.TempDir()
	keys := func(exam, given, setup string) []string {
		t.Helper()
		text := exam + "id: x\nfiles: [given]\nsteps:\n- {id: a, points: 0}\n" +
			"- {id: b, points: 0, setup: [{run: " + setup + "}]}\n- {id: c, points: 0}\n"
		lab, err := labs.Parse(filepath.Join(dir, "lab.yaml"), []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, "given"), []byte(given), 0o600); err != nil {
			t.Fatal(err)
		}
		keys, err := stepKeys("", lab)
		if err != nil {
			t.Fatal(err)
		}
		return keys
	}
	const exam = "exam: {time_limit: 1h}\n"
	for name, c := range map[string]struct {
		before, after []string
		kept          int
	}{
		"a file":          {keys("", "1", "ls"), keys("", "2", "ls"), 0},
		"a step's setup":  {keys("", "1", "ls"), keys("", "1", "id"), 2},
		"an exam's setup": {keys(exam, "1", "ls"), keys(exam, "1", "id"), 0},
	} {
		kept := slices.DeleteFunc(c.after, func(key string) bool { return !slices.Contains(c.before, key) })
		if len(kept) != c.kept {
			t.Errorf("after a change to %s, %d keys are the same, want %d", name, len(kept), c.kept)
		}
	}
}
