package handin

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestOwners(t *testing.T) {
	for path, want := range map[string]Owner{
		"smithbob_340934_208490284_run-1.jsonl":                    {Canvas, "smithbob", "340934", false},
		"dl/smith--bob_late_34_2084_a_1_234_b.jsonl":               {Canvas, "smith--bob", "34", true},
		"smithbob_LATE_34_text.html":                               {Canvas, "smithbob", "34", true},
		"smithbob_34_2084_Ana_7_assignsubmission_file_t.jsonl":     {Canvas, "smithbob", "34", false},
		"Ana de Sá_7_assignsubmission_file_/bob_34_2084_t.jsonl":   {Moodle, "Ana de Sá", "7", false},
		"Ana_7_assignsubmission_file_bob_34_2084_t.jsonl":          {Moodle, "Ana", "7", false},
		"cs_101_2027_spring/Participant_8_assignsubmission_file/t": {Moodle, "Participant", "8", false},
		"Default group_assignsubmission_file/t":                    {Moodle, "Default group", "", false},
		"run_20270102_103917_ana.jsonl":                            {},
		"lab_2027_01_02.jsonl":                                     {},
		"deployment-rollback-20270102-103917-ca4wx2.jsonl":         {},
	} {
		if got := ownerOf(path); got != want {
			t.Errorf("%s: got %v, want %v", path, got, want)
		}
	}
}

func zipped(t *testing.T, namesAndContents ...string) string {
	var data bytes.Buffer
	z := zip.NewWriter(&data)
	for pair := range slices.Chunk(namesAndContents, 2) {
		w, err := z.Create(pair[0])
		if err == nil {
			_, err = io.WriteString(w, pair[1])
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	z.Close()
	return data.String()
}

// list gives each file of a zip with its owner, and its content or why it has none.
func list(t *testing.T, content string) []string { return listAs(t, "cs_101_2027_spring.ZIP", content) }

func listAs(t *testing.T, name, content string) []string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	b, err := Find(path)
	if err != nil {
		t.Fatal(err)
	}
	defer b.Close()
	var lines []string
	for _, f := range b.Files {
		r, err := f.Open()
		var data []byte
		if err == nil {
			data, err = io.ReadAll(r)
		}
		if err != nil {
			data = []byte(err.Error())
		}
		lines = append(lines, fmt.Sprintf("%s|%s|%.60s", f.Short, f.Owner.Name, data))
	}
	if left, _ := os.ReadDir(filepath.Dir(path)); len(left) != 1 {
		t.Errorf("something was unpacked: %v", left)
	}
	return lines
}

func TestZips(t *testing.T) {
	var crowd []string
	for i := range MaxInnerFiles + 1 {
		crowd = append(crowd, fmt.Sprint(i), "")
	}
	got := list(t, zipped(t,
		"../up.jsonl", "up", "__MACOSX/._a", "", "folder/", "", `Ana_1_assignsubmission_file\t.jsonl`, "windows",
		"ben_2_200_mine.zip", zipped(t, "cy_3_300_t.jsonl", "inner", ".DS_Store", "", "z.zip", "deeper"),
		"di_4_400_big.jsonl", strings.Repeat("\n", freeSize+1),
		"eve_5_500_bad.zip", "no zip", "fay_6_600_many.zip", zipped(t, crowd...)))
	want := []string{
		"../up.jsonl||up", "Ana_1_assignsubmission_file/t.jsonl|Ana|windows",
		"ben_2_200_mine.zip/cy_3_300_t.jsonl|ben|inner",
		"ben_2_200_mine.zip/z.zip|ben|an archive inside a learner's archive, which is not opened: ",
		"di_4_400_big.jsonl|di|unpacks to more than 200 times its size, the limit for a zip",
		"eve_5_500_bad.zip|eve|zip: not a valid zip file",
		"fay_6_600_many.zip|fay|more than 100 files, the limit for this archive",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestFilesThatExplodeTogetherLeaveTheRest(t *testing.T) {
	half := strings.Repeat("\n", freeSize/2+1)
	got := list(t, zipped(t, "a", half, "b", half, "c", "honest"))
	if len(got) != 3 || !strings.Contains(got[0], "200 times") || got[2] != "c||honest" {
		t.Errorf("%q", got)
	}
}

func TestNamesFromWindows(t *testing.T) {
	got := list(t, zipped(t, "J\x94rg Wei\xe1_8_assignsubmission_file/t", "a", "S\x9bren.jsonl", "b", "山田.jsonl", "c"))
	want := []string{"Jörg Weiß_8_assignsubmission_file/t|Jörg Weiß|a", "Søren.jsonl||b", "山田.jsonl||c"}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func tarred(t *testing.T, namesAndContents ...string) string {
	var data bytes.Buffer
	w := tar.NewWriter(&data)
	if err := w.WriteHeader(&tar.Header{Name: "link", Typeflag: tar.TypeSymlink, Linkname: "elsewhere"}); err != nil {
		t.Fatal(err)
	}
	for pair := range slices.Chunk(namesAndContents, 2) {
		err := w.WriteHeader(&tar.Header{Name: pair[0], Size: int64(len(pair[1]))})
		if err == nil {
			_, err = io.WriteString(w, pair[1])
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	w.Close()
	return data.String()
}

func gzipped(content string) string {
	var data bytes.Buffer
	w, _ := gzip.NewWriterLevel(&data, gzip.BestSpeed)
	_, _ = io.WriteString(w, content) // into memory
	w.Close()
	return data.String()
}

func TestOtherArchives(t *testing.T) {
	work := tarred(t, "./t/a.jsonl", "one", "./t/._a.jsonl", "", "b.jsonl", "two")
	got := list(t, zipped(t,
		"a_1_100_w.tar-1.gz", gzipped(work), "b.tar", tarred(t, "t", "plain"), "c.jsonl.gz", gzipped("alone"),
		"d.7z", "7z",
		"e.tgz", gzipped(work)[:60], "f.gz", gzipped(strings.Repeat("\n", MaxInnerSize+1))))
	want := []string{
		"a_1_100_w.tar-1.gz/b.jsonl|a|two", "a_1_100_w.tar-1.gz/t/a.jsonl|a|one", "b.tar/t||plain",
		"c.jsonl.gz/c.jsonl||alone",
		"d.7z||an archive of a kind that is not opened: unpack it, or use z",
		"e.tgz||a damaged archive: unexpected EOF",
		"f.gz||larger than 32 MiB, the limit for a learner's archive",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestTheNameOfAClassesTarSaysNothingOfItsFiles(t *testing.T) {
	got := listAs(t, "cs_101_2027_spring.tgz", gzipped(tarred(t, "ana_1_100_t", "one", "ben.jsonl", "two")))
	if want := []string{"ana_1_100_t|ana|one", "ben.jsonl||two"}; !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}
