//go:build linux

package guestimages

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/lab/guest-images/bundle"
	"example.com/lab/guest-images/internal/parts"
	"example.com/lab/guest-images/releases"
	"example.com/lab/internal/program"
)

// One set of flags for every program, so that all share compiled packages. Leaving out
// debug information saves compile time and changes no behaviour.
var buildFlags = []string{
	"-mod=readonly", "-buildvcs=false", "-trimpath", "-gcflags=all=-dwarf=false",
	"-tags=selinux,notest,grpcnotrace,no_btrfs,no_devmapper,no_zfs",
}

// A goBuild says which packages of a pinned module to compile.
type goBuild struct {
	pin      string
	sources  map[string]string // embedded files and folders -> their places in the module
	stamps   []string          // the linker's -X settings
	packages []string
}

// part completes p, so that it holds the compiled programs.
func (b goBuild) part(p parts.Part) *parts.Part {
	ldflags := "-ldflags=-s -w"
	for _, stamp := range b.stamps {
		ldflags += " -X " + stamp
	}
	places := map[string]string{pinPath(b.pin) + ".mod": "go.mod", pinPath(b.pin) + ".sum": "go.sum"}
	maps.Copy(places, b.sources)
	p.Recipes = recipes(slices.Sorted(maps.Keys(places))...)
	p.Inputs = slices.Concat(buildFlags, []string{ldflags}, b.packages)
	p.Costs.Compiles, p.Costs.Programs = true, []string{"go"}
	p.Build = func(ctx context.Context, work, out string) error {
		module := filepath.Join(work, "module")
		for source, place := range places {
			target := filepath.Join(module, place)
			if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
				return err
			}
			if err := os.Rename(filepath.Join(work, source), target); err != nil {
				return err
			}
		}
		cmd := program.Command(ctx, "go", slices.Concat([]string{"build", "-o", out + "/"}, p.Inputs)...)
		cmd.Dir = module
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH=amd64", "GOAMD64=v1",
			"GOWORK=off", "GOFLAGS=-mod=readonly", "GOGC=400", "GOMEMLIMIT=1500MiB", "GOTMPDIR="+work)
		return program.Run(cmd)
	}
	return &p
}

func kubernetesPart(r releases.Release) *parts.Part {
	build := goBuild{pin: "kubernetes-" + r.Minor(), packages: []string{"tool"}}
	major, minor, _ := strings.Cut(r.Minor(), ".")
	for _, pkg := range []string{"k8s.io/component-base/version", "k8s.io/client-go/pkg/version"} {
		build.stamps = append(build.stamps,
			pkg+".gitVersion=v"+r.Number, pkg+".gitMajor="+major, pkg+".gitMinor="+minor, pkg+".gitCommit=")
	}
	return build.part(parts.Part{
		Name: build.pin, Title: "Compile Kubernetes " + r.Number + " and etcd", Estimate: 3 * time.Minute,
		Costs: parts.Costs{Disk: 400 << 20, GoCaches: 2 << 30},
	})
}

// upstreamPart holds the ready-made binaries of r, in place of kubernetesPart. It is known by their checksums alone.
func upstreamPart(r releases.Release) *parts.Part {
	p := &parts.Part{Name: "upstream", Title: "Fetch and verify the Kubernetes binaries", Build: r.Fetch}
	for _, name := range releases.Programs {
		p.Inputs = append(p.Inputs, r.Sums[name])
	}
	return p
}

// etcdPart goes with upstreamPart. It takes the etcd of the nearest pin that is not older, or else of the newest.
func etcdPart(r releases.Release) *parts.Part {
	build := goBuild{packages: []string{"go.etcd.io/etcd/server/v3"}}
	for _, pin := range pinnedReleases() {
		build.pin = "kubernetes-" + pin.Minor()
		if releases.Compare(pin.Minor(), r.Minor()) >= 0 {
			break
		}
	}
	return build.part(parts.Part{Name: "etcd", Title: "Compile etcd", Estimate: time.Minute})
}

func nodePart() *parts.Part {
	return goBuild{
		pin:      "node",
		sources:  map[string]string{"programs/coredns.go.in": "coredns/main.go"},
		stamps:   []string{"sigs.k8s.io/cri-tools/pkg/version.Version=v" + pinned("node", "sigs.k8s.io/cri-tools")},
		packages: []string{"tool", "./coredns"},
	}.part(parts.Part{
		Name: "node", Title: "Compile containerd, CoreDNS and the node's tools", Estimate: 3 * time.Minute,
		Costs: parts.Costs{Disk: 200 << 20, GoCaches: 2 << 30},
	})
}

// toolsPart has a pin of its own, with the versions of the default Kubernetes' pin wherever it can, so
// that most of its packages are compiled already.
func toolsPart() *parts.Part {
	const helm = "helm.sh/helm/v3"
	_, minor, _ := strings.Cut(releases.Release{Number: pinned("tools", "k8s.io/client-go")}.Minor(), ".")
	return goBuild{
		pin: "tools",
		stamps: []string{
			helm + "/internal/version.version=v" + pinned("tools", helm),
			// The Kubernetes that helm template and helm lint assume.
			helm + "/pkg/chartutil.k8sVersionMinor=" + minor,
			helm + "/pkg/lint/rules.k8sVersionMinor=" + minor,
			"sigs.k8s.io/kustomize/api/provenance.version=v" + pinned("tools", "sigs.k8s.io/kustomize/kustomize/v5"),
		},
		packages: []string{"tool"},
	}.part(parts.Part{
		Name: "tools", Title: "Compile helm, kustomize and yq", Estimate: 25 * time.Second,
		Costs: parts.Costs{Disk: 100 << 20, GoCaches: 200 << 20},
	})
}

// policiesPart is apart from nodePart so that a change to either leaves the other compiled.
func policiesPart() *parts.Part {
	return goBuild{
		pin: "policies",
		sources: map[string]string{
			"programs/policies/main.go.in": "policies/main.go", "programs/policies/pods.go.in": "policies/pods.go",
		},
		packages: []string{"./policies"},
	}.part(parts.Part{Name: "policies", Title: "Compile the NetworkPolicy enforcer", Estimate: 15 * time.Second})
}

func programsPart() *parts.Part {
	return goBuild{
		pin:      "programs",
		sources:  map[string]string{"programs/noded": "noded", "programs/pause": "pause"},
		packages: []string{"./noded", "./pause"},
	}.part(parts.Part{Name: "programs", Title: "Compile the registry mirror and pause", Estimate: 20 * time.Second})
}

func agentPart() *parts.Part {
	return goBuild{
		pin:      "programs",
		sources:  map[string]string{"agent": "guest-images/agent"},
		packages: []string{"./guest-images/agent"},
	}.part(parts.Part{Name: "agent", Title: "Compile the guest's agent", Estimate: 10 * time.Second})
}

// An Agent is the program that owns shells in a guest. It is not part of the image, so
// that a new one needs no new image or saved cluster.
type Agent struct {
	ID   string
	Path string
}

// Agent returns the agent for guests of an image. Unless one came with it in a bundle,
// that is this program's own, compiled on first need.
func (c *Cache) Agent(ctx context.Context, image *Image) (Agent, error) {
	path, err := c.companion(ctx, image, bundle.AgentFile, agentPart())
	return Agent{filepath.Base(filepath.Dir(path)), path}, err
}
