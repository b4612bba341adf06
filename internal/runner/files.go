package runner

import (
	"archive/tar"
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"slices"

	"example.com/lab/internal/shell"
	"example.com/lab/internal/text"
	"example.com/lab/labs"
)

// filesPiece is how much of the files' archive one command carries.
const filesPiece = 1 << 20

// copyFiles puts the lab's files in the home directory.
func (p *Player) copyFiles(ctx context.Context) error {
	files, err := p.lab.ReadFiles()
	if err != nil || len(files) == 0 {
		return err
	}
	archive, err := pack(files)
	if err != nil {
		return err
	}
	const parcel = ".lab-files.tar"
	commands := []string{": >" + parcel}
	for piece := range slices.Chunk(archive, filesPiece) {
		encoded := base64.StdEncoding.EncodeToString(piece)
		commands = append(commands, fmt.Sprintf("base64 -d >>%s <<'.'\n%s\n.", parcel, encoded))
	}
	commands = append(commands, fmt.Sprintf("tar -xpmf %s --no-same-owner --no-overwrite-dir && rm %[1]s", parcel))
	for _, line := range commands {
		// A terminal's bash reads its text from a file. The lasting one reads a pipe, a byte at a time.
		command := shell.Command{Shell: shell.Setup, Text: line, TTY: len(line) > 4096, Timeout: labs.DefaultTimeout}
		result, err := p.shell.Run(ctx, command)
		if err != nil {
			return err
		}
		if result.Exit != 0 {
			return fmt.Errorf("copy the lab's files to the guest: %s", text.Quote(result.Stdout+result.Stderr))
		}
	}
	return nil
}

func pack(files []labs.File) ([]byte, error) {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, f := range files {
		header := &tar.Header{Name: f.Path, Mode: int64(f.Mode.Perm()), Size: int64(len(f.Content))}
		if f.Mode.IsDir() {
			header.Typeflag = tar.TypeDir
		}
		if err := w.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := w.Write(f.Content); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return archive.Bytes(), err
}
