package report

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"example.com/lab/grader"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/text"
)

// Formats are those that Write takes. The first is the default.
var Formats = []string{"text", "json", "junit"}

// Write writes results in one of Formats.
func Write(w io.Writer, format string, results ...*grader.Result) error {
	switch format {
	case "text":
		return texts(w, results)
	case "json":
		return JSONLines(w, results...)
	case "junit":
		return JUnit(w, results...)
	}
	return UnknownFormat(format, Formats)
}

func texts(w io.Writer, results []*grader.Result) error {
	for i, r := range results {
		if i > 0 {
			fmt.Fprintln(w)
		}
		if err := Text(w, r); err != nil {
			return err
		}
	}
	return nil
}

// UnknownFormat is the bad-usage error for a format that is not one of known.
func UnknownFormat(format string, known []string) error {
	return fault.WithHint(fault.Inputf("unknown format %q", format), "use one of: %s", strings.Join(known, ", "))
}

// JSONLines writes each value as one line of JSON, with nothing in it that a terminal would obey.
func JSONLines[T any](w io.Writer, values ...T) error {
	for _, value := range values {
		var line strings.Builder
		encoder := json.NewEncoder(&line)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(value); err != nil {
			return err
		}
		if _, err := io.WriteString(w, escapeControls(line.String())); err != nil {
			return err
		}
	}
	return nil
}

// escapeControls escapes the control characters that JSON lets stand as they are.
func escapeControls(encoded string) string {
	for {
		i := strings.IndexFunc(encoded, text.IsControl)
		if i < 0 {
			return encoded
		}
		r, _ := utf8.DecodeRuneInString(encoded[i:])
		encoded = strings.ReplaceAll(encoded, string(r), fmt.Sprintf(`\u%04x`, r))
	}
}
