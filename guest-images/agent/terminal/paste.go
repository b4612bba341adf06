//go:build linux

package terminal

import (
	"bytes"
	"strings"
	"sync"
)

// A terminal puts these round text that is pasted.
const (
	pasteStart = "\x1b[200~"
	pasteEnd   = "\x1b[201~"
)

// A paste holds the last text that was pasted, less the commands of it that have
// begun. Bash runs no hook between them that could switch its history on again.
type paste struct {
	mu      sync.Mutex
	keys    []byte // of a paste that has not all come
	text    string
	running bool // the newest command came from text
}

// watch takes the keys on their way to the terminal, and keeps only what is pasted.
func (p *paste) watch(keys []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.keys = append(p.keys, keys...)
	_, pasted, started := bytes.Cut(p.keys, []byte(pasteStart))
	text, after, ended := bytes.Cut(pasted, []byte(pasteEnd))
	switch {
	case ended:
		p.text = strings.ReplaceAll(string(text), "\r", "\n")
		p.keys, p.running = bytes.Clone(after), false
	case !started || len(pasted) > maxText:
		p.keys = bytes.Clone(p.keys[max(0, len(p.keys)-len(pasteStart)):])
	}
}

// begun notes that bash has begun a command.
func (p *paste) begun(command string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, after, found := strings.Cut(p.text, command)
	p.running = found
	if found {
		p.text = after
	}
}

// rest gives up what was pasted after the newest command, if that was pasted.
func (p *paste) rest() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.running {
		return ""
	}
	text := strings.TrimSpace(p.text)
	p.text, p.running = "", false
	return text
}
