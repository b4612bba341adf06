package gradebook

import (
	"archive/zip"
	"bytes"
	"debug/elf"
	_ "embed"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"example.com/lab/internal/fault"
	"example.com/lab/labs"
)

var (
	//go:embed setup.sh
	setupScript []byte
	//go:embed run_autograder.sh
	runScript []byte
)

// Autograder writes the zip that makes Gradescope grade a lab, which is a
// bundled lab's id or a file. binaryFile is lab, built for x86-64 Linux.
func Autograder(w io.Writer, lab, binaryFile string) error {
	binary, err := os.ReadFile(binaryFile)
	if err != nil {
		return fault.Input(err)
	}
	if f, err := elf.NewFile(bytes.NewReader(binary)); err != nil || f.Machine != elf.EM_X86_64 {
		return fault.WithHint(fault.Inputf("Gradescope needs a lab binary for x86-64 Linux"),
			"build one with `GOOS=linux GOARCH=amd64 CGO_ENABLED=0 go build ./cmd/lab`, and name it with --binary")
	}
	type file struct {
		name    string
		mode    fs.FileMode
		content []byte
	}
	files := []file{{"setup.sh", 0o755, setupScript}, {"run_autograder", 0o755, runScript}, {"lab", 0o755, binary}}
	if !slices.Contains(labs.Bundled(), lab) {
		content, err := labs.ReadFile(lab)
		if err != nil {
			return fault.Input(err)
		}
		lab = "source/lab.yaml"
		files = append(files, file{"lab.yaml", 0o644, content})
	}
	z := zip.NewWriter(w)
	for _, f := range append(files, file{"lab-name", 0o644, []byte(lab + "\n")}) {
		header := &zip.FileHeader{Name: f.name, Method: zip.Deflate, Modified: time.Now()}
		header.SetMode(f.mode)
		entry, err := z.CreateHeader(header)
		if err == nil {
			_, err = entry.Write(f.content)
		}
		if err != nil {
			return err
		}
	}
	return z.Close()
}
