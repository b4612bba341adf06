//go:build unix

package jsonfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

type numbered struct {
	Format Format1 `json:"format"`
	Name   string  `json:"name"`
}

func TestRecordsAreWrittenWithTheirFormat(t *testing.T) {
	path := filepath.Join(t.TempDir(), "record.json")
	if err := Write(path, numbered{Name: "a"}); err != nil {
		t.Fatal(err)
	}
	if text, _ := os.ReadFile(path); !strings.Contains(string(text), `"format": 1,`) {
		t.Errorf("the file holds %s", text)
	}
}

func TestOnlyFormat1IsRead(t *testing.T) {
	for text, complaint := range map[string]string{
		`{"format": 1, "name": "a"}`:   "",
		`{"name": "a"}`:                "",
		`{"format": 2, "name": "a"}`:   "it has format 2, which a newer lab wrote",
		`{"name": ["a"], "format": 2}`: "it has format 2, which a newer lab wrote",
	} {
		path := filepath.Join(t.TempDir(), "record.json")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		record, err := Read[numbered](path)
		if complaint == "" && (err != nil || record.Name != "a") {
			t.Errorf("%s: got %+v, %v", text, record, err)
		}
		if complaint != "" && (err == nil || !strings.Contains(err.Error(), complaint)) {
			t.Errorf("%s: got %v, want %q", text, err, complaint)
		}
	}
}
