package labs

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"example.com/lab/internal/lazyregexp"
)

// readable respells what tools write and the yaml package does not read. Each line stays where it was.
func readable(text string) string {
	if json.Valid([]byte(text)) {
		return jsonString().ReplaceAllStringFunc(strings.ReplaceAll(text, "\t", " "), yamlString)
	}
	// The package reads YAML 1.2's values, but refuses a file that declares that version.
	return versionDirective().ReplaceAllString(text, "${1}1.1")
}

var jsonString = lazyregexp.New(`"(?:[^"\\]|\\.)*"`)

var versionDirective = lazyregexp.New(`\A((?: *(?:[#%].*)?\n)*%YAML[ \t]+)1\.2\b`)

// yamlString spells a JSON string without the escapes that the yaml package lacks: \/ and surrogate pairs.
func yamlString(quoted string) string {
	var text string
	_ = json.Unmarshal([]byte(quoted), &text) // it is part of valid JSON
	return strconv.Quote(text)
}

// isStandardTag reports whether a tag only spells out what a value plainly is, as yq and PyYAML sometimes do.
func isStandardTag(tag string) bool {
	standard := []string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!timestamp", "!!seq", "!!map", "!!merge"}
	return slices.Contains(standard, tag)
}
