package labs

import (
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/lab/internal/fault"
	"example.com/lab/internal/text"
)

// MaxSize is the most bytes that a lab file, or a text to draft one from, may hold.
const MaxSize = 4 << 20

// The `files` of a bundled lab must be named here too.
//
//go:embed *.yaml
var bundled embed.FS

// Bundled returns the ids of the labs that are built in, sorted.
func Bundled() []string {
	files, _ := fs.Glob(bundled, "*.yaml") // the pattern is sound
	var ids []string
	for _, file := range files {
		ids = append(ids, strings.TrimSuffix(file, ".yaml"))
	}
	return ids
}

// Load reads a bundled lab or a lab file. An id wins over a file of the same
// name, which ./NAME reaches. Errors are marked as bad input; if one wraps
// Problems, the lab is what Parse returned.
func Load(idOrPath string) (*Lab, error) {
	file := idOrPath + ".yaml"
	data, err := bundled.ReadFile(file)
	builtIn := err == nil
	if !builtIn {
		file = idOrPath
		data, err = ReadFile(file)
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = fault.Inputf("no bundled lab or file is named %q", idOrPath)
		if id := text.Nearest(strings.TrimSuffix(idOrPath, ".yaml"), Bundled()); id != "" {
			return nil, fault.WithHint(err, "did you mean `%s`?", id)
		}
		return nil, fault.WithHint(err, "`lab list` shows the bundled labs")
	}
	if err != nil {
		return nil, err
	}
	lab, err := Parse(file, data)
	lab.builtIn = builtIn
	return lab, fault.Input(err)
}

// ReadFile reads just enough of a file for PlainText to tell that it is too large.
func ReadFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fault.Input(err)
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, MaxSize+1))
	return data, fault.Input(err)
}

// PlainText returns a file's text as UTF-8 with Unix line endings and no
// byte-order mark. Its error is Problems.
func PlainText(file string, data []byte) (string, error) {
	if len(data) > MaxSize {
		return "", Problems{
			{file, 1, fmt.Sprintf("the file is larger than %d MiB", MaxSize>>20), "split it into several labs"},
		}
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", Problems{{file, 1, err.Error(), "save the file as UTF-8"}}
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	for i, line := range strings.Split(text, "\n") {
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return "", Problems{{file, i + 1, "this line is not UTF-8 text", "save the file as UTF-8"}}
		}
	}
	return text, nil
}
