//go:build linux

package shim

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"example.com/lab/guest-images/agent/wire"
)

const (
	maxFile  = 256 << 10
	maxFiles = 1 << 20 // bytes, for one call
	// stdinPath is the path under which a call's standard input is kept.
	stdinPath = "-"
)

// namedFiles returns the text files that the arguments name, as they are before
// the call: `x`, `-fx`, `--filename=x,y`, `--from-file=key=x`, `@x`, and the
// files in a folder that follows -f or -k. Credentials are left out.
func namedFiles(args []string) []wire.File {
	var paths []string
	for i, arg := range args {
		flag, _, joined := strings.Cut(arg, "=")
		if i > 0 && !joined && !strings.HasPrefix(arg, "-") {
			flag = args[i-1]
		} else if !joined && len(arg) > 2 && arg[0] == '-' && arg[1] != '-' {
			flag, arg = arg[:2], arg[2:]
		}
		if namesCredential(flag) {
			continue
		}
		for path := range strings.SplitSeq(arg[strings.LastIndexAny(arg, "=@")+1:], ",") {
			paths = append(paths, path)
			if slices.Contains([]string{"-f", "--filename", "-k", "--kustomize", "--from-file"}, flag) {
				entries, _ := os.ReadDir(path) // most are not folders
				for _, entry := range entries {
					paths = append(paths, filepath.Join(path, entry.Name()))
				}
			}
		}
	}
	var files []wire.File
	total := 0
	for _, path := range paths {
		path, _ = filepath.Abs(path)
		if !worthKeeping(path) || slices.ContainsFunc(files, func(f wire.File) bool { return f.Path == path }) {
			continue
		}
		if content, err := os.ReadFile(path); err == nil && isText(content) && total+len(content) <= maxFiles {
			files = append(files, wire.File{Path: path, Content: content})
			total += len(content)
		}
	}
	return files
}

func namesCredential(flag string) bool {
	words := []string{"key", "cert", "token", "kubeconfig", "netrc", "password"}
	inFlag := func(word string) bool { return strings.Contains(flag, word) }
	return strings.HasPrefix(flag, "--") && slices.ContainsFunc(words, inFlag)
}

// worthKeeping reports whether path is a small regular file, and no private one of the system's.
func worthKeeping(path string) bool {
	info, err := os.Stat(path)
	// Files in /proc have no size, and reading one can block or use it up.
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 || info.Size() > maxFile {
		return false
	}
	return info.Mode()&0o044 != 0 || underHome(path)
}

// underHome reports whether a file is a person's own work rather than the system's or a tool's.
func underHome(path string) bool {
	return (strings.HasPrefix(path, "/home/") || strings.HasPrefix(path, "/tmp/")) && !strings.Contains(path, "/.")
}

func isText(content []byte) bool { return utf8.Valid(content) && !bytes.Contains(content, []byte{0}) }

// watchInput copies standard input to kept where the arguments say that it is a
// file to read. Input from a terminal is keystrokes, and is left alone.
func watchInput(cmd *exec.Cmd, args []string, kept io.Writer) error {
	info, err := os.Stdin.Stat()
	if err != nil || info.Mode()&os.ModeCharDevice != 0 || !slices.ContainsFunc(args, namesStdin) {
		return nil
	}
	r, w, err := os.Pipe()
	if err != nil {
		return err
	}
	cmd.Stdin = r
	go func() {
		defer w.Close()
		_, _ = io.Copy(io.MultiWriter(kept, w), os.Stdin) // the program need not read it all
	}()
	return nil
}

func namesStdin(arg string) bool {
	return arg == "-" || arg == "-f-" ||
		strings.HasSuffix(arg, "=-") || strings.HasSuffix(arg, "@-") || strings.HasSuffix(arg, "/dev/stdin")
}
