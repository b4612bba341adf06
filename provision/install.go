//go:build linux

package provision

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"text/template"
	"time"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/program"
)

// The scripts and settings of the install, which go to installDir in the guest.
//
//go:embed install
var installFiles embed.FS

const installDir = "/usr/lib/lab/install"

// A stage of the install is one script, run as root over SSH.
type stage struct {
	title    string
	script   string
	estimate time.Duration // under emulation
	cluster  bool          // left out when the lab is to make the cluster itself
	hint     string        // the likely cause of a failure, and what to try
}

var stages = []stage{
	{
		title: "Prepare the node", script: "baseline.sh",
		hint: "the guest's image probably lacks a kernel module or a working containerd: build or import it again (see `lab image`)",
	},
	{
		title: "Run kubeadm init", script: "init.sh", estimate: 40 * time.Second, cluster: true,
		hint: "the control plane did not start. If nothing above says why, the host is probably short of memory: " +
			"close other programs and guests (`lab status` lists them), run `lab doctor`, and try again",
	},
	{
		title: "Wait until a pod runs and resolves a name", script: "ready.sh", estimate: 30 * time.Second, cluster: true,
		hint: "the control plane started, but pods or their DNS do not work. An image that was pulled or loaded in place of " +
			"pause or busybox may be the cause (`lab image list` shows them); otherwise run `lab doctor` and try again",
	},
}

// stageLimit is the guest's running time, and about ten times what a stage takes under emulation.
const stageLimit = 8 * time.Minute

// settings are what the templates among the install files may use.
type settings struct {
	Variant
	Kubernetes string
	Emulated   bool
}

func eachInstallFile(do func(name string, data []byte) error) error {
	return fs.WalkDir(installFiles, "install", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := installFiles.ReadFile(path)
		if err != nil {
			return err
		}
		return do(strings.TrimPrefix(path, "install/"), data)
	})
}

func installDigest() string {
	var all strings.Builder
	_ = eachInstallFile(func(name string, data []byte) error { // embedded files can be read
		fmt.Fprintf(&all, "%s %q\n", name, data)
		return nil
	})
	return short(all.String())
}

// installArchive is a tar of the install files that a guest with these settings gets.
func installArchive(s settings) (*bytes.Buffer, error) {
	var buf bytes.Buffer
	archive := tar.NewWriter(&buf)
	err := eachInstallFile(func(name string, data []byte) error {
		if strings.HasPrefix(name, "emulation/") && !s.Emulated {
			return nil
		}
		name, isTemplate := strings.CutSuffix(name, ".tmpl")
		if isTemplate {
			var filled bytes.Buffer
			if err := template.Must(template.New(name).Parse(string(data))).Execute(&filled, s); err != nil {
				return err
			}
			data = filled.Bytes()
		}
		if err := archive.WriteHeader(&tar.Header{Name: installDir[1:] + "/" + name, Mode: 0o644, Size: int64(len(data))}); err != nil {
			return err
		}
		_, err := archive.Write(data)
		return err
	})
	return &buf, errors.Join(err, archive.Close())
}

// install boots the guest from its image and installs Kubernetes over SSH, in its turn.
func (g *Guest) install(ctx context.Context, m machine, agent guestimages.Agent) error {
	return g.host.inTurn(ctx, installQueue, func() error {
		// Others may have taken the room while this command waited.
		if err := g.host.checkRoom(g.record().Kubernetes); err != nil {
			return err
		}
		return g.againAfterPanic(func() error { return g.installOnce(ctx, m, agent) })
	})
}

func (g *Guest) installOnce(ctx context.Context, m machine, agent guestimages.Agent) error {
	if err := g.site().halt(); err != nil {
		return err
	}
	err := g.set(func(rec *record) {
		rec.contents, rec.NextLayer = contents{Machine: m}, ""
		rec.Cluster, rec.Installed = strings.ToLower(rand.Text()), time.Now().UTC()
	})
	if err != nil {
		return err
	}
	err = g.host.Log.Stage("Boot the guest", 0, func() error { return g.firstBoot(ctx, agent) })
	if err != nil {
		return err
	}
	return g.runStages(ctx)
}

// firstBoot ends with a guest that has the install's files and its agent.
func (g *Guest) firstBoot(ctx context.Context, agent guestimages.Agent) error {
	if err := g.thenUnpin(g.addLayer(ctx)); err != nil {
		return err
	}
	took, err := g.boot(ctx)
	if err != nil {
		return fault.WithHint(err, "%s", cmp.Or(fault.Hint(err), "`lab doctor` checks that this host can run a guest"))
	}
	if err := g.set(func(rec *record) { rec.BootTime = took }); err != nil {
		return err
	}
	if err := g.awaitClock(ctx); err != nil {
		return err
	}
	rec := g.record()
	archive, err := installArchive(settings{rec.Variant, rec.Kubernetes, rec.Accelerator == Emulation})
	if err != nil {
		return err
	}
	if _, err := g.Run(ctx, "sudo tar -xmC /", archive); err != nil {
		return err
	}
	if err := g.Serve(ctx, nil); err != nil {
		return err
	}
	return g.installAgent(ctx, agent)
}

func (g *Guest) runStages(ctx context.Context) error {
	rec := g.record()
	if rec.Kubernetes == guestimages.Plain {
		return nil
	}
	todo := slices.DeleteFunc(slices.Clone(stages), func(s stage) bool { return s.cluster && rec.Variant.NoCluster })
	for i, s := range todo {
		if rec.Accelerator != Emulation {
			s.estimate = 0
		}
		title := fmt.Sprintf("Install %d of %d: %s", i+1, len(todo), s.title)
		err := g.host.Log.Stage(title, s.estimate, func() error { return g.runScript(ctx, s.script, stageLimit) })
		if err != nil {
			return g.explain(ctx, s, err)
		}
	}
	return nil
}

func (g *Guest) runScript(ctx context.Context, script string, limit time.Duration) error {
	ctx, cancel := g.WithTimeout(ctx, limit)
	defer cancel()
	_, err := g.Run(ctx, "sudo bash "+installDir+"/"+script, nil)
	return err
}

// explain adds to a stage's error what the guest has to say of it, and what to try.
func (g *Guest) explain(ctx context.Context, s stage, err error) error {
	if ctx.Err() != nil || g.CheckHost() != nil { // the error says so already
		return err
	}
	ctx, cancel := g.WithTimeout(ctx, time.Minute)
	defer cancel()
	if said, _ := g.Run(ctx, "sudo bash "+installDir+"/explain.sh", nil); said != "" { // it may not answer
		err = fmt.Errorf("%w\n  the guest says:%s", err, program.Tail(said))
	}
	if rec := g.record(); s.cluster && len(rec.Variant.FeatureGates) > 0 {
		s.hint = fmt.Sprintf("Kubernetes %s probably does not know, or no longer lets you set, one of the lab's feature_gates (%s): "+
			"correct it, or pick another version with --kubernetes", rec.Kubernetes, rec.Variant.Gates())
	}
	return fault.WithHint(fmt.Errorf("the install failed: %w", err), "%s", s.hint)
}

func (g *Guest) installAgent(ctx context.Context, agent guestimages.Agent) error {
	binary, err := os.Open(agent.Path)
	if err != nil {
		return err
	}
	defer binary.Close()
	if _, err := g.Run(ctx, "sudo bash "+installDir+"/agent.sh", binary); err != nil {
		return err
	}
	conn, err := g.DialAgent(ctx)
	if err != nil {
		return err
	}
	conn.Close()
	return g.set(func(rec *record) { rec.Agent = agent.ID })
}
