//go:build linux

package install

import (
	"archive/tar"
	"bytes"
	"context"
	"embed"
	"fmt"
	"io/fs"
	"strings"
	"text/template"

	"example.com/lab/provision/internal/store"
)

//go:embed files
var files embed.FS

// nodeDir is where a node has the files.
const nodeDir = "/usr/lib/lab/install"

func eachFile(do func(name string, data []byte) error) error {
	return fs.WalkDir(files, "files", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := files.ReadFile(path)
		if err != nil {
			return err
		}
		return do(strings.TrimPrefix(path, "files/"), data)
	})
}

// Digest changes with any of the files.
func Digest() string {
	var all strings.Builder
	_ = eachFile(func(name string, data []byte) error { // embedded files can be read
		fmt.Fprintf(&all, "%s %q\n", name, data)
		return nil
	})
	return store.ShortHash(all.String())
}

// SendFiles gives a node those that go with its settings.
func SendFiles(ctx context.Context, node Node, s Settings) error {
	files, err := archive(s)
	if err != nil {
		return err
	}
	_, err = node.Run(ctx, "sudo tar -xmC /", files)
	return err
}

func archive(s Settings) (*bytes.Buffer, error) {
	var buf bytes.Buffer
	w := tar.NewWriter(&buf)
	err := eachFile(func(name string, data []byte) error {
		if strings.HasPrefix(name, "emulation/") && !s.Emulated {
			return nil
		}
		name, isTemplate := strings.CutSuffix(name, ".tmpl")
		if isTemplate {
			var filled bytes.Buffer
			if err := template.Must(template.New(name).Parse(string(data))).Execute(&filled, s); err != nil {
				return err
			}
			data = filled.Bytes()
		}
		header := &tar.Header{Name: nodeDir[1:] + "/" + name, Mode: 0o644, Size: int64(len(data))}
		if err := w.WriteHeader(header); err != nil {
			return err
		}
		_, err := w.Write(data)
		return err
	})
	if err != nil {
		return nil, err
	}
	return &buf, w.Close()
}
