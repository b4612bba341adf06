package sheet

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func read(t *testing.T, text string) (*Sheet, error) {
	path := filepath.Join(t.TempDir(), "a.csv")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Read(path, func(h Header) bool { return h.Column("Full name") >= 0 })
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	encoder := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	utf16, err := encoder.String("Full name\tID\r\nSá, Ana\t7\r\n")
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{
		"Full name,ID\n\"Sá, Ana\",7\n", "\uFEFF\"FULL_NAME\";id\r\n\r\nSá, Ana ; 7\r\n;\r\n",
		"sep=;\rSpring class\rFull name;ID\rSá, Ana;7", utf16,
		"Full name,ID\r\n\"S\xe1, Ana\",7\r\n",
	} {
		if s, err := read(t, text); err != nil || len(s.Rows) != 1 ||
			!slices.Equal(s.Rows[0].Cells, []string{"Sá, Ana", "7"}) {
			t.Errorf("%q: %v, %v", text, s, err)
		}
	}
	for text, want := range map[string]string{
		"PK\x03\x04\x00": "a workbook", "a,b\n": "no header", "Full name,ID\nSá, Ana,7\n": ":2: 3 cells",
		"Full name,ID\n\"Ana,7\nBen,8\n": "line 2",
	} {
		if _, err := read(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %s", text, err, want)
		}
	}
}

func TestNoFormulas(t *testing.T) {
	cells := []string{"=1+1", "+A1", "-2+3", "@SUM(A1)", "a;=1", "-2.5", "-", `say "hi"`}
	var text strings.Builder
	if err := Write(&text, [][]string{append([]string{"Full name"}, make([]string, 7)...), cells}); err != nil {
		t.Fatal(err)
	}
	want := `'=1+1,'+A1,'-2+3,'@SUM(A1),"a;=1",-2.5,-,"say ""hi"""` + "\r\n"
	if !strings.HasSuffix(text.String(), want) {
		t.Errorf("got %q", text.String())
	}
	if s, err := read(t, text.String()); err != nil || !slices.Equal(s.Rows[0].Cells, cells) {
		t.Errorf("read back as %v, %v", s, err)
	}
}

func TestNumbersAsEachLMSWritesThem(t *testing.T) {
	for cell, want := range map[string]float64{
		"20.00": 20, "10,00": 10, "1,000.00": 1000, "1.000,50": 1000.5, "1\u00a0000,00": 1000, "1\u202f000": 1000,
		"1'250.5": 1250.5, "1 000,125": 1000.125, "0,125": 0.125, "1.000": 1, "−2": -2, "7٫5": 7.5, "１０": 10,
	} {
		if got, err := ParseNumber(cell); err != nil || got != want {
			t.Errorf("%q: %v, %v, want %v", cell, got, err, want)
		}
	}
	for _, cell := range []string{"1,000", "1,00.0", "1 2", "50%", "1/2", "EX", "Inf", ""} {
		if got, err := ParseNumber(cell); err == nil {
			t.Errorf("%q is read as %v", cell, got)
		}
	}
}
