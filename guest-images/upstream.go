//go:build linux

package guestimages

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

	"example.com/lab/internal/fault"
	"example.com/lab/internal/jsonfile"
	"example.com/lab/internal/program"
)

var kubernetesPrograms = []string{
	"kubeadm", "kubectl", "kubelet", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy",
}

const (
	// oldestMinor is the first whose kubeadm does without iptables, which the guest lacks.
	oldestMinor = "1.33"
	maxBinary   = 1 << 30
)

// ImageFrom builds an image of ready-made Kubernetes binaries, and has their minor version
// stand for it from then on. The source is a folder or a URL: the release site's release/,
// one release on it, or any place that has the binaries beside their checksums. The version
// may be empty if the source holds only one.
func (c *Cache) ImageFrom(ctx context.Context, source, version string) (*Image, error) {
	r, err := c.fetchRelease(ctx, source, version)
	if err != nil {
		return nil, err
	}
	image, err := c.imageOf(ctx, r)
	if err != nil {
		return nil, err
	}
	return image, c.adoptRelease(ctx, r)
}

// fetchRelease puts the verified binaries of a source in the cache, and says which release they are.
func (c *Cache) fetchRelease(ctx context.Context, source, version string) (r release, err error) {
	if err := checkOldest(version); err != nil {
		return r, err
	}
	if !isURL(source) {
		if source, err = filepath.Abs(source); err != nil {
			return r, err
		} else if info, err := os.Stat(source); err != nil || !info.IsDir() {
			return r, fault.Inputf("%s is not a folder or an http(s) URL", source)
		}
	}
	err = c.withScratch(ctx, "checksums", func(scratch string) (err error) {
		s := site{strings.TrimRight(source, "/"), scratch}
		if s.place, err = s.binaries(ctx, version); err == nil {
			r.Source = s.place
			r.Sums, err = s.sums(ctx)
		}
		return err
	})
	if err != nil {
		return r, err
	}
	p := c.upstreamPart(r)
	if err := c.ensure(ctx, p); err != nil {
		return r, err
	}
	said, err := program.Output(program.Command(ctx, filepath.Join(c.path(p), "kubeadm"), "version", "-o", "short"))
	if err != nil {
		return r, err
	}
	r.Number = strings.TrimPrefix(strings.TrimSpace(said), "v")
	switch {
	case !isReleaseNumber(r.Number):
		return r, fault.Inputf("these binaries are of %q, which is not a release such as 1.34.3", r.Number)
	case version != "" && !r.is(version):
		return r, fault.Inputf("these binaries are of Kubernetes %s, not %s", r.Number, version)
	}
	return r, checkOldest(r.Number)
}

// checkOldest refuses a minor version or a release that is too old. Other text is not its business.
func checkOldest(version string) error {
	minor := regexp.MustCompile(`^1\.\d+`).FindString(strings.TrimPrefix(version, "v"))
	if minor != "" && compareMinors(minor, oldestMinor) < 0 {
		return fault.Inputf("the oldest Kubernetes that can be installed is %s, and this is %s", oldestMinor, minor)
	}
	return nil
}

func (c *Cache) changeReleases(ctx context.Context, change func(byMinor map[string]release) error) error {
	lock, err := c.lock(ctx, "releases")
	if err != nil {
		return err
	}
	defer lock.Close()
	all := map[string]release{}
	if err := readCached(c.Dir, releasesFile, &all); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := change(all); err != nil {
		return err
	}
	return jsonfile.Write(filepath.Join(c.Dir, releasesFile), all)
}

// adoptRelease has r's minor version stand for r.
func (c *Cache) adoptRelease(ctx context.Context, r release) error {
	return c.changeReleases(ctx, func(all map[string]release) error {
		if r.pinned() {
			delete(all, minorOf(r.Number))
		} else {
			all[minorOf(r.Number)] = r
		}
		return nil
	})
}

// RemoveRelease undoes ImageFrom or Import, and returns the release that is forgotten.
func (c *Cache) RemoveRelease(ctx context.Context, version string) (string, error) {
	r, err := findRelease(c.Dir, version)
	if err != nil {
		return "", err
	} else if r.pinned() {
		return "", fault.Inputf("Kubernetes %s comes with lab, not from a bundle or `lab image build --from`", r.Number)
	}
	return r.Number, c.adoptRelease(ctx, release{Number: r.Number})
}

// upstreamPart holds the binaries of r. It is known by their checksums alone.
func (c *Cache) upstreamPart(r release) *part {
	p := &part{name: "upstream", title: "Fetch and verify the Kubernetes binaries"}
	for _, name := range kubernetesPrograms {
		p.inputs = append(p.inputs, r.Sums[name])
	}
	p.build = func(ctx context.Context, work, out string) error {
		s := site{r.Source, work}
		for _, name := range kubernetesPrograms {
			if err := s.copyProgram(ctx, name, r.Sums[name], filepath.Join(out, name)); err != nil {
				return fmt.Errorf("%s/%s: %w", shown(s.place), name, err)
			}
		}
		return nil
	}
	return p
}

// A site is a folder or URL with Kubernetes' files, and a folder in which to receive them.
type site struct{ place, scratch string }

func (s site) open(ctx context.Context, name string, limit int64) (*os.File, error) {
	if !isURL(s.place) {
		return openRegular(filepath.Join(s.place, name))
	}
	received := filepath.Join(s.scratch, name)
	if err := download(ctx, s.place+"/"+name, received, limit); err != nil {
		return nil, err
	}
	return os.Open(received)
}

func (s site) text(ctx context.Context, name string) (string, error) {
	f, err := s.open(ctx, name, maxDocument)
	if err != nil {
		return "", fmt.Errorf("%s/%s: %w", shown(s.place), name, err)
	}
	defer f.Close()
	data, err := io.ReadAll(transform.NewReader(io.LimitReader(f, maxDocument), unicode.BOMOverride(transform.Nop)))
	return strings.TrimSpace(string(data)), err
}

// binaries follows the release site's layout, release/v1.34.3/bin/linux/amd64, from wherever in it s is.
func (s site) binaries(ctx context.Context, version string) (string, error) {
	const platform = "/bin/linux/amd64"
	last := path.Base(s.place)
	if strings.HasPrefix(last, "v") && isReleaseNumber(last[1:]) {
		return s.place + platform, nil
	} else if last != "release" {
		return s.place, nil
	}
	number := strings.TrimPrefix(cmp.Or(version, DefaultKubernetes), "v")
	if isReleaseNumber(number + ".0") {
		latest, err := s.text(ctx, "stable-"+number+".txt")
		if err != nil {
			return "", err
		}
		number = strings.TrimPrefix(latest, "v")
	}
	if !isReleaseNumber(number) {
		return "", fault.Inputf("%.40q is not a Kubernetes version such as 1.34 or 1.34.3", number)
	}
	return s.place + "/v" + number + platform, nil
}

// sums reads each program's checksum from NAME.sha256, or else from SHA256SUMS.
func (s site) sums(ctx context.Context) (map[string]string, error) {
	sums := map[string]string{}
	for _, name := range kubernetesPrograms {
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
			return nil, fault.WithHint(fault.Inputf("%s has no SHA-256 for %s, in %[2]s.sha256 or in SHA256SUMS", shown(s.place), name),
				"check the place and the version; to vouch for binaries of your own, run `sha256sum kube* >SHA256SUMS` beside them")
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
	if _, err := writeChecked(ctx, target, io.LimitReader(f, maxBinary), sum); err != nil {
		return err
	}
	// The header alone: some packagers leave sections that debug/elf refuses.
	var header elf.Header64
	err = binary.Read(io.NewSectionReader(f, 0, maxBinary), binary.LittleEndian, &header)
	if err != nil || string(header.Ident[:len(elf.ELFMAG)]) != elf.ELFMAG || elf.Machine(header.Machine) != elf.EM_X86_64 {
		return fault.Inputf("it is not a program for linux/amd64")
	}
	return os.Chmod(target, 0o755)
}
