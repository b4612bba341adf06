//go:build linux

package proc

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// An Account is the user that shells run as.
type Account struct {
	Home string

	env        []string
	credential *syscall.Credential // nil for the agent's own user
}

// Lookup finds the named user. With no name it is the agent's own, with the
// agent's environment.
func Lookup(name string) (*Account, error) {
	if name == "" {
		home, err := os.UserHomeDir()
		return &Account{Home: home, env: os.Environ()}, err
	}
	u, err := user.Lookup(name)
	if err != nil {
		return nil, err
	}
	groups, err := u.GroupIds()
	if err != nil {
		return nil, err
	}
	var ids []uint32
	for _, text := range append([]string{u.Uid, u.Gid}, groups...) {
		id, err := strconv.ParseUint(text, 10, 32)
		if err != nil {
			return nil, err
		}
		ids = append(ids, uint32(id))
	}
	return &Account{
		Home: u.HomeDir,
		env: []string{
			"HOME=" + u.HomeDir, "USER=" + name, "LOGNAME=" + name, "SHELL=/bin/bash", "LANG=C.UTF-8",
			"PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin", // shims go in /usr/local/sbin
		},
		credential: &syscall.Credential{Uid: ids[0], Gid: ids[1], Groups: ids[2:]},
	}, nil
}

// Env returns a login's environment. Like a login, it reads /etc/environment anew.
func (a *Account) Env() []string {
	env := a.env
	if a.credential == nil {
		return env
	}
	settings, _ := os.ReadFile("/etc/environment") // there need not be one
	for line := range strings.Lines(string(settings)) {
		name, value, ok := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "export "), "=")
		if ok && !strings.HasPrefix(name, "#") {
			env = With(env, name+"="+strings.Trim(value, `"'`))
		}
	}
	return env
}

// Set adds a NAME=value to the environment. It must come before any shell starts.
func (a *Account) Set(setting string) { a.env = With(a.env, setting) }

// Own gives a file to the account.
func (a *Account) Own(path string) error {
	if a.credential == nil {
		return nil
	}
	return os.Lchown(path, int(a.credential.Uid), int(a.credential.Gid))
}

// WriteFile writes a file that only the account can read.
func (a *Account) WriteFile(path string, content []byte) error {
	if err := os.WriteFile(path, content, 0o600); err != nil {
		return err
	}
	return a.Own(path)
}

// ReplaceFile is WriteFile for a file that a shell may be reading at that moment.
func (a *Account) ReplaceFile(path string, content []byte) error {
	next := fmt.Sprint(path, ".", rand.Uint64())
	if err := a.WriteFile(next, content); err != nil {
		return err
	}
	return os.Rename(next, path)
}

// With returns env with each NAME=value in place of any other of that name.
func With(env []string, settings ...string) []string {
	env = slices.Clone(env)
	for _, setting := range settings {
		name, _, _ := strings.Cut(setting, "=")
		env = slices.DeleteFunc(env, func(s string) bool { return strings.HasPrefix(s, name+"=") })
	}
	return append(env, settings...)
}
