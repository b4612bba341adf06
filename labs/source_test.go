package labs

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"unicode/utf16"

	"example.com/lab/internal/fault"
)

func TestBundledLabsLoad(t *testing.T) {
	if len(Bundled()) == 0 {
		t.Fatal("no labs are bundled")
	}
	for _, id := range Bundled() {
		lab, err := Load(id)
		if err != nil {
			t.Errorf("%s:\n%v", id, err)
		} else if lab.ID != id {
			t.Errorf("%s.yaml has the id %s", id, lab.ID)
		}
	}
}

func TestLoadSuggestsAnID(t *testing.T) {
	_, err := Load("deploymnt-rollback")
	if !fault.IsInput(err) || fault.Hint(err) != "did you mean `deployment-rollback`?" {
		t.Errorf("got %v, with the hint %q", err, fault.Hint(err))
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "id: a\ntitle: Größe ✓\nsteps:\n  - id: s\n    do:\n      - run: |\n          echo é\n" +
		"          echo b\n"
	wide := func(order binary.AppendByteOrder) string {
		var data []byte
		for _, unit := range utf16.Encode([]rune("\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"))) {
			data = order.AppendUint16(data, unit)
		}
		return string(data)
	}
	path := filepath.Join(t.TempDir(), "übung 1.yaml")
	load := func(text string) *Lab {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		lab, err := Load(path)
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		return lab
	}
	want := load(clean)
	for name, text := range map[string]string{
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"BOM":              "\ufeff" + clean,
		"UTF-16LE":         wide(binary.LittleEndian),
		"UTF-16BE":         wide(binary.BigEndian),
		"no final newline": strings.TrimSuffix(clean, "\n"),
		"blank last lines": clean + "\n\n",
	} {
		if got := load(text); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
	if load(clean+"          echo c\n").Digest == want.Digest {
		t.Error("a changed lab kept its digest")
	}
}
