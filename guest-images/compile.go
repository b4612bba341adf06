//go:build linux

package guestimages

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/lab/internal/program"
)

// One set of flags for every program, so that all share compiled packages. Leaving out
// debug information saves compile time and changes no behaviour.
var buildFlags = []string{
	"-mod=readonly", "-buildvcs=false", "-trimpath", "-gcflags=all=-dwarf=false",
	"-tags=selinux,notest,grpcnotrace,no_btrfs,no_devmapper,no_zfs",
}

// goPart compiles packages in the module that a pin file describes. sources maps embedded
// files and folders to their places in that module; stamps are the linker's -X settings.
func goPart(p part, pin string, sources map[string]string, stamps []string, packages ...string) *part {
	ldflags := "-ldflags=-s -w"
	for _, stamp := range stamps {
		ldflags += " -X " + stamp
	}
	files := map[string]string{"pins/" + pin + ".mod": "go.mod", "pins/" + pin + ".sum": "go.sum"}
	for source, place := range sources {
		files[source] = place
	}
	for source := range files {
		p.recipes = append(p.recipes, source)
	}
	slices.Sort(p.recipes)
	p.inputs = slices.Concat(buildFlags, []string{ldflags}, packages)
	p.compiles, p.costs.programs = true, []string{"go"}
	p.build = func(ctx context.Context, work, out string) error {
		module := filepath.Join(work, "module")
		for source, place := range files {
			target := filepath.Join(module, place)
			if err := errors.Join(os.MkdirAll(filepath.Dir(target), 0o755), os.Rename(filepath.Join(work, source), target)); err != nil {
				return err
			}
		}
		cmd := program.Command(ctx, "go", slices.Concat([]string{"build", "-o", out + "/"}, p.inputs)...)
		cmd.Dir = module
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH=amd64", "GOAMD64=v1",
			"GOWORK=off", "GOFLAGS=-mod=readonly", "GOGC=400", "GOMEMLIMIT=1500MiB", "GOTMPDIR="+work)
		return program.Run(cmd)
	}
	return &p
}

func kubernetesPart(release string) *part {
	minor := minorOf(release)
	major, minorNumber, _ := strings.Cut(minor, ".")
	var stamps []string
	for _, pkg := range []string{"k8s.io/component-base/version", "k8s.io/client-go/pkg/version"} {
		stamps = append(stamps, pkg+".gitVersion=v"+release, pkg+".gitMajor="+major, pkg+".gitMinor="+minorNumber, pkg+".gitCommit=")
	}
	p := part{
		name: "kubernetes-" + minor, title: "Compile Kubernetes " + release + " and etcd", estimate: 3 * time.Minute,
		costs: costs{disk: 400 << 20, goCaches: 2 << 30},
	}
	return goPart(p, "kubernetes-"+minor, nil, stamps, "tool")
}

// etcdPart is for a release that is not compiled here. It takes the etcd of the nearest
// pinned version that is not older, or else of the newest.
func etcdPart(release string) *part {
	pins := pinnedVersions()
	pin := pins[len(pins)-1]
	if i := slices.IndexFunc(pins, func(pin string) bool { return compareMinors(pin, minorOf(release)) >= 0 }); i >= 0 {
		pin = pins[i]
	}
	return goPart(part{name: "etcd", title: "Compile etcd", estimate: time.Minute}, "kubernetes-"+pin, nil, nil, "go.etcd.io/etcd/server/v3")
}

func nodePart() *part {
	stamps := []string{"sigs.k8s.io/cri-tools/pkg/version.Version=v" + pinned("node", "sigs.k8s.io/cri-tools")}
	p := part{
		name: "node", title: "Compile containerd, CoreDNS and the node's tools", estimate: 3 * time.Minute,
		costs: costs{disk: 200 << 20, goCaches: 2 << 30},
	}
	return goPart(p, "node", map[string]string{"programs/coredns.go.in": "coredns/main.go"}, stamps, "tool", "./coredns")
}

func programsPart() *part {
	return goPart(part{name: "programs", title: "Compile the registry mirror and pause", estimate: 20 * time.Second},
		"programs", map[string]string{"programs/noded": "noded", "programs/pause": "pause"}, nil, "./noded", "./pause")
}

func agentPart() *part {
	return goPart(part{name: "agent", title: "Compile the guest's agent", estimate: 10 * time.Second},
		"programs", map[string]string{"agent": "guest-images/agent"}, nil, "./guest-images/agent")
}

// An Agent is the program that owns shells in a guest. It is not part of the image, so
// that a new one needs no new image or saved cluster.
type Agent struct {
	ID   string
	Path string
}

const agentFile = "agent"

// Agent returns the agent for guests of an image. Unless one came with it in a bundle,
// that is this program's own, compiled on first need.
func (c *Cache) Agent(ctx context.Context, image *Image) (Agent, error) {
	path, err := c.companion(ctx, image, agentFile, agentPart())
	return Agent{filepath.Base(filepath.Dir(path)), path}, err
}
