//go:build linux

package script

import (
	"bytes"
	"os"
	"strings"
)

// owned reports whether bash or the driver keeps a variable for itself, so
// that it must not be carried from one bash to another.
func owned(name string) bool {
	switch name {
	case "_", "BASH", "BASHOPTS", "BASHPID", "COLUMNS", "COMP_WORDBREAKS", "DIRSTACK", "EPOCHREALTIME", "EPOCHSECONDS",
		"EUID", "FUNCNAME", "GROUPS", "HISTCMD", "HISTFILE", "HISTFILESIZE", "HISTSIZE", "LAB_TERMINAL", "LINENO",
		"LINES", "PIPESTATUS", "PPID", "PROMPT_COMMAND", "PS0", "PS1", "PS2", "RANDOM", "SHELLOPTS", "SHLVL",
		"SRANDOM", "TERM", "UID":
		return true
	}
	return strings.HasPrefix(name, "BASH_") || strings.HasPrefix(name, "__lab_")
}

// loadable reads what __lab_save wrote, one variable a line, and returns the
// part that another bash can source. A missing file gives nothing.
func loadable(path string) []byte {
	saved, _ := os.ReadFile(path)
	variables, functions, _ := bytes.Cut(saved, []byte("\n# functions\n"))
	var state []byte
	for line := range bytes.Lines(variables) {
		if words := bytes.SplitN(line, []byte(" "), 3); len(words) == 3 && string(words[0]) == "declare" {
			name, _, _ := bytes.Cut(bytes.TrimSpace(words[2]), []byte("="))
			if owned(string(name)) {
				continue
			}
		}
		state = append(state, line...)
	}
	if len(state) == 0 {
		return nil
	}
	return append(append(state, '\n'), functions...)
}
