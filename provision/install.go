//go:build linux

package provision

import (
	"archive/tar"
	"bytes"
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
}

var stages = []stage{
	{title: "Prepare the node", script: "baseline.sh"},
	{title: "Run kubeadm init", script: "init.sh", estimate: 40 * time.Second, cluster: true},
	{title: "Wait until a pod runs and resolves a name", script: "ready.sh", estimate: 30 * time.Second, cluster: true},
}

// stageLimit is far beyond what a stage takes even on a crowded, emulating host.
const stageLimit = 15 * time.Minute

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

// install boots the guest from its image and installs Kubernetes over SSH.
func (g *Guest) install(ctx context.Context, m machine, agent guestimages.Agent) error {
	log := g.host.Log
	err := g.set(func(rec *record) {
		rec.NextLayer = ""
		rec.contents, rec.Cluster, rec.Installed = contents{Machine: m}, strings.ToLower(rand.Text()), time.Now().UTC()
	})
	if err != nil {
		return err
	}
	rec := g.record()
	err = log.Stage("Boot the guest", 0, func() error {
		if err := g.addLayer(ctx); err != nil {
			return err
		}
		if err := g.boot(ctx); err != nil {
			return err
		}
		archive, err := installArchive(settings{rec.Variant, rec.Kubernetes, rec.Accelerator == Emulation})
		if err != nil {
			return err
		}
		if _, err := g.Run(ctx, "sudo tar -xmC /", archive); err != nil {
			return err
		}
		return errors.Join(g.Serve(ctx, nil), g.installAgent(ctx, agent))
	})
	if err != nil || rec.Kubernetes == guestimages.Plain {
		return err
	}
	todo := slices.DeleteFunc(slices.Clone(stages), func(s stage) bool { return s.cluster && rec.Variant.NoCluster })
	for i, s := range todo {
		if rec.Accelerator != Emulation {
			s.estimate = 0
		}
		title := fmt.Sprintf("Install %d of %d: %s", i+1, len(todo), s.title)
		err := log.Stage(title, s.estimate, func() error {
			ctx, cancel := context.WithTimeout(ctx, stageLimit)
			defer cancel()
			_, err := g.Run(ctx, "sudo bash "+installDir+"/"+s.script, nil)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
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
