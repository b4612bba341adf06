package outfile

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/lab/internal/class/roster"
	"example.com/lab/internal/class/sheet"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/lazyregexp"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

// A Kind is what a command writes, as far as that decides what it may replace.
type Kind int

// The kinds of output.
const (
	Report     Kind = iota
	Import          // a file for an LMS, which looks much like the roster that it is made from
	Autograder      // a zip for Gradescope
	Bundle          // images, from lab image export
	Handout         // a lab for learners
)

// headSize is how much of a file is looked at to tell what it is.
const headSize = 64 << 10

// Check refuses a path at which writing would destroy an input, a learner's work or someone's marks.
// Inputs are files and folders, and need not exist yet. Its errors are marked as bad input.
func Check(path string, kind Kind, inputs ...string) error {
	if slices.ContainsFunc(inputs, func(input string) bool { return Same(path, input) }) {
		return refuse(path, "would overwrite an input")
	}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return fault.Input(err)
	case info.IsDir():
		return refuse(path, "is a folder")
	case !info.Mode().IsRegular():
		return nil
	case info.Mode().Perm()&0o200 == 0:
		return refuse(path, "is read-only")
	}
	head, err := Head(path)
	if err != nil {
		return fault.Input(err)
	}
	switch {
	case isEarlier(path, head, kind):
		return nil
	case isTranscript(head):
		return refuse(path, "is a transcript, and a transcript is never overwritten")
	case slices.ContainsFunc(inputs, func(input string) bool { return isBelow(path, input) }):
		return refuse(path, "is among the files that were handed in")
	case len(head) == 0:
		return nil
	case kind == Autograder || kind == Bundle || kind == Handout || isBinary(head):
		return refuse(path, "exists, and is not what this command writes")
	case isSheet(path):
		return refuse(path, "is a roster or another sheet, and may hold your marks")
	case isLab(path, head):
		return refuse(path, "is a lab or other YAML file")
	}
	return nil
}

func refuse(path, why string) error {
	return fault.WithHint(fault.Inputf("the output %s %s", path, why), "name another file")
}

// Same reports whether two paths name one file, which need not exist.
func Same(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA == nil || errB == nil {
		return os.SameFile(infoA, infoB)
	}
	if a == "" || b == "" || filepath.Base(a) != filepath.Base(b) {
		return false
	}
	return filepath.Clean(a) == filepath.Clean(b) || Same(filepath.Dir(a), filepath.Dir(b))
}

// isBelow reports whether a file, or what it links to, is anywhere in a folder.
func isBelow(path, folder string) bool {
	target, _ := filepath.EvalSymlinks(path)
	for _, name := range []string{path, target} {
		name, _ = filepath.Abs(name)
		for ; name != filepath.Dir(name); name = filepath.Dir(name) {
			if Same(filepath.Dir(name), folder) {
				return true
			}
		}
	}
	return false
}

// Head returns the start of a file.
func Head(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, headSize))
}

// isEarlier reports whether a file is what a command of this kind wrote before.
func isEarlier(path string, head []byte, kind Kind) bool {
	switch kind {
	case Bundle:
		const zstdMagic = "\x28\xb5\x2f\xfd"
		return bytes.HasPrefix(head, []byte(zstdMagic))
	case Handout:
		return isHandout(path)
	case Autograder:
		return isAutograder(path)
	case Import:
		return isImport(path) || reportStart().Match(head)
	}
	return reportStart().Match(head)
}

// reportStart matches how a class's report begins in each format.
var reportStart = lazyregexp.New(`\A(?:` + strings.Join([]string{
	`.*\n\S+, \d+ learners?\n\nLEARNER `,
	`\{"lab":"`,
	`<\?xml .*\n<testsuites tests="`,
	`\x{FEFF}learner,name,status,verdict,score,max_score,.*,notes,flags\r\n`,
	`<!doctype html>(?s:.*)<title>Class report: `,
	`\{\n  "score": .*\n  "output": `,
}, "|") + `)`)

func isHandout(path string) bool {
	data, err := labs.ReadFile(path)
	if err != nil {
		return false
	}
	lab, err := labs.Parse(path, data)
	return err == nil && lab.Handout != nil
}

func isAutograder(path string) bool {
	z, err := zip.OpenReader(path)
	if err != nil {
		return false
	}
	defer z.Close()
	_, err = fs.Stat(z, "lab-name")
	return err == nil
}

// isImport tells a file for an LMS from the LMS's own export, and from most that a spreadsheet has
// saved: it is byte for byte what writing its cells would give, and has the columns of an import.
func isImport(path string) bool {
	s, err := sheet.Read(path, isTable)
	if err != nil {
		return false
	}
	rows := [][]string{s.Header}
	for _, row := range s.Rows {
		rows = append(rows, row.Cells)
	}
	var again bytes.Buffer
	_ = sheet.Write(&again, rows) // into memory
	data, err := os.ReadFile(path)
	if err != nil || !bytes.Equal(data, again.Bytes()) {
		return false
	}
	if len(s.Rows) == 0 { // nobody had a mark
		return true
	}
	last := len(s.Header) - 1
	canvas := s.Header.Column("Section") == last-1 && s.Rows[0].Cell(0) == "Points Possible"
	return canvas || strings.HasSuffix(s.Header[last], " (Feedback)") || roster.IsFilledWorksheet(s)
}

func isTable(h sheet.Header) bool { return len(h) > 1 }

// isTranscript is true of a damaged one too.
func isTranscript(head []byte) bool {
	_, err := transcript.Read(bytes.NewReader(head))
	return !errors.Is(err, transcript.ErrForeign)
}

func isSheet(path string) bool {
	named := slices.Contains([]string{".csv", ".tsv"}, strings.ToLower(filepath.Ext(path)))
	_, err := sheet.Read(path, func(h sheet.Header) bool {
		if named {
			return isTable(h) || roster.IsHeader(h)
		}
		return isTable(h) && roster.IsHeader(h)
	})
	return !errors.Is(err, sheet.ErrNoHeader) // a mistake further down does not make it any less a sheet
}

func isBinary(head []byte) bool {
	return bytes.IndexByte(head, 0) >= 0 || bytes.HasPrefix(head, []byte("%PDF"))
}

var stepsKey = lazyregexp.New(`(?m)^steps:`)

func isLab(path string, head []byte) bool {
	named := slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(path)))
	return named || stepsKey().Match(head)
}
