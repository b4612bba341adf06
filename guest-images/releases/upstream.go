//go:build linux

package releases

import (
	"cmp"
	"context"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/lab/guest-images/internal/cachedir"
	"example.com/lab/guest-images/internal/transfer"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/program"
)

// Programs are the binaries that make up a release.
var Programs = []string{
	"kubeadm", "kubectl", "kubelet", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy",
}

const (
	// oldestMinor is the first whose kubeadm does without iptables, which the guest lacks.
	oldestMinor = "1.33"
	maxBinary   = 1 << 30
)

// Locate finds ready-made binaries, and returns their Source and Sums. The source is a folder or a URL: the release
// site's release/, one release on it, or any place that has the binaries beside their checksums. The version may be
// empty if the source holds only one.
func (c Catalog) Locate(ctx context.Context, source, version string) (r Release, err error) {
	if err := checkOldest(version); err != nil {
		return r, err
	}
	if !transfer.IsURL(source) {
		source, err = filepath.Abs(source)
		if err != nil {
			return r, err
		}
		if info, err := os.Stat(source); err != nil || !info.IsDir() {
			return r, fault.Inputf("%s is not a folder or an http(s) URL", source)
		}
	}
	err = c.Dir.WithScratch(ctx, "checksums", func(scratch string) (err error) {
		r.Source, err = site{strings.TrimRight(source, "/"), scratch}.binaries(ctx, version)
		if err != nil {
			return err
		}
		r.Sums, err = site{r.Source, scratch}.sums(ctx)
		return err
	})
	return r, err
}

// Fetch puts the release's ready-made binaries in out, once each is verified.
func (r Release) Fetch(ctx context.Context, scratch, out string) error {
	s := site{r.Source, scratch}
	for _, name := range Programs {
		if err := s.copyProgram(ctx, name, r.Sums[name], filepath.Join(out, name)); err != nil {
			return fmt.Errorf("%s/%s: %w", transfer.Shown(s.place), name, err)
		}
	}
	return nil
}

// Identify asks the binaries in dir which release they are, and refuses one that is not of the wanted version.
func Identify(ctx context.Context, dir, wanted string) (number string, err error) {
	said, err := program.Output(program.Command(ctx, filepath.Join(dir, "kubeadm"), "version", "-o", "short"))
	if err != nil {
		return "", err
	}
	number = strings.TrimPrefix(strings.TrimSpace(said), "v")
	switch {
	case !IsNumber(number):
		return "", fault.Inputf("these binaries are of %q, which is not a release such as 1.34.3", number)
	case wanted != "" && !matches(number, wanted):
		return "", fault.Inputf("these binaries are of Kubernetes %s, not %s", number, wanted)
	}
	return number, checkOldest(number)
}

// checkOldest refuses a minor version or a release that is too old. Other text is not its business.
func checkOldest(version string) error {
	if minor := minorOf(version); minor != "" && Compare(minor, oldestMinor) < 0 {
		return fault.Inputf("the oldest Kubernetes that can be installed is %s, and this is %s", oldestMinor, minor)
	}
	return nil
}

// Adopt has r's minor version stand for r.
func (c Catalog) Adopt(ctx context.Context, r Release) error {
	return cachedir.ChangeTable(ctx, c.Dir, tableID, func(added map[string]Release) error {
		added[r.Minor()] = r
		return nil
	})
}

// Remove undoes Adopt, and returns the number of the release that is forgotten.
func (c Catalog) Remove(ctx context.Context, version string) (string, error) {
	r, err := c.Find(version)
	if err != nil {
		return "", err
	} else if r.Pinned() {
		return "", fault.Inputf("Kubernetes %s comes with lab, not from a bundle or `lab image build --from`", r.Number)
	}
	return r.Number, cachedir.ChangeTable(ctx, c.Dir, tableID, func(added map[string]Release) error {
		delete(added, r.Minor())
		return nil
	})
}

// A site is a folder or URL with Kubernetes' files, and a folder in which to receive them.
type site struct{ place, scratch string }

func (s site) open(ctx context.Context, name string, limit int64) (*os.File, error) {
	if !transfer.IsURL(s.place) {
		return transfer.Open(filepath.Join(s.place, name))
	}
	received := filepath.Join(s.scratch, name)
	if err := transfer.Download(ctx, s.place+"/"+name, received, limit); err != nil {
		return nil, err
	}
	return os.Open(received)
}

func (s site) text(ctx context.Context, name string) (string, error) {
	f, err := s.open(ctx, name, transfer.MaxDocument)
	if err != nil {
		return "", fmt.Errorf("%s/%s: %w", transfer.Shown(s.place), name, err)
	}
	defer f.Close()
	decoded := transform.NewReader(io.LimitReader(f, transfer.MaxDocument), unicode.BOMOverride(transform.Nop))
	data, err := io.ReadAll(decoded)
	return strings.TrimSpace(string(data)), err
}

// binaries follows the release site's layout, release/v1.34.3/bin/linux/amd64, from wherever in it s is.
func (s site) binaries(ctx context.Context, version string) (string, error) {
	const platform = "/bin/linux/amd64"
	last := path.Base(s.place)
	if strings.HasPrefix(last, "v") && IsNumber(last[1:]) {
		return s.place + platform, nil
	} else if last != "release" {
		return s.place, nil
	}
	number := strings.TrimPrefix(cmp.Or(version, Default), "v")
	if IsNumber(number + ".0") {
		latest, err := s.text(ctx, "stable-"+number+".txt")
		if err != nil {
			return "", err
		}
		number = strings.TrimPrefix(latest, "v")
	}
	if !IsNumber(number) {
		return "", fault.Inputf("%.40q is not a Kubernetes version such as 1.34 or 1.34.3", number)
	}
	return s.place + "/v" + number + platform, nil
}

// sums reads each program's checksum from NAME.sha256, or else from SHA256SUMS.
func (s site) sums(ctx context.Context) (map[string]string, error) {
	sums := map[string]string{}
	for _, name := range Programs {
		pattern := `^([[:xdigit:]]{64})(\s|$)`
		text, err := s.text(ctx, name+".sha256")
		if errors.Is(err, fs.ErrNotExist) {
			pattern = `(?m)^([[:xdigit:]]{64})[ \t]+\*?(.*/)?` + name + `\s*$`
			text, err = s.text(ctx, "SHA256SUMS")
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		match := regexp.MustCompile(pattern).FindStringSubmatch(text)
		if match == nil {
			place := transfer.Shown(s.place)
			err := fault.Inputf("%s has no SHA-256 for %s, in %[2]s.sha256 or in SHA256SUMS", place, name)
			return nil, fault.WithHint(err, "check the place and the version; "+
				"to vouch for binaries of your own, run `sha256sum kube* >SHA256SUMS` beside them")
		}
		sums[name] = strings.ToLower(match[1])
	}
	return sums, nil
}

func (s site) copyProgram(ctx context.Context, name, sum, target string) error {
	f, err := s.open(ctx, name, maxBinary)
	if err != nil {
		return err
	}
	defer f.Close()
	if _, err := transfer.Save(ctx, target, io.LimitReader(f, maxBinary), sum); err != nil {
		return err
	}
	// The header alone: some packagers leave sections that debug/elf refuses.
	var header elf.Header64
	err = binary.Read(io.NewSectionReader(f, 0, maxBinary), binary.LittleEndian, &header)
	isELF := err == nil && string(header.Ident[:len(elf.ELFMAG)]) == elf.ELFMAG
	if !isELF || elf.Machine(header.Machine) != elf.EM_X86_64 {
		return fault.Inputf("it is not a program for linux/amd64")
	}
	return os.Chmod(target, 0o755)
}
