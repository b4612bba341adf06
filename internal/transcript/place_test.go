package transcript

import (
	"os"
	"strings"
	"testing"
)

func TestCheckPlaceAgreesWithCreate(t *testing.T) {
	for path, usable := range map[string]bool{
		"new.jsonl": true, "a/b/new.jsonl": true,
		"": false, "file": false, "file/new.jsonl": false, "file/a/new.jsonl": false, "folder/": false,
		"dangling": false, "dangling/new.jsonl": false, strings.Repeat("n", 300): false, "/dev/null/new.jsonl": false,
	} {
		t.Chdir(t.TempDir())
		for _, err := range []error{
			os.WriteFile("file", nil, 0o600), os.WriteFile(DefaultDir, nil, 0o600), os.Symlink("nowhere", "dangling"),
		} {
			if err != nil {
				t.Fatal(err)
			}
		}
		checkErr := CheckPlace(path)
		if entries, _ := os.ReadDir("."); len(entries) != 3 {
			t.Errorf("checking %.20q left %v", path, entries)
		}
		w, err := Create(path, Header{Lab: "lab"})
		if err == nil {
			w.Close()
		}
		if (checkErr == nil) != usable || (err == nil) != usable {
			t.Errorf("%.20q: the check gave %v, and Create %v", path, checkErr, err)
		}
	}
}
