//go:build linux

// Package install puts Kubernetes and lab's agent on a node that has booted, and says when its
// cluster is ready. The work is done by the scripts in files, run as root over SSH.
package install

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/program"
	"example.com/lab/internal/progress"
	"example.com/lab/provision/internal/store"
)

// A Node is where the scripts run.
type Node interface {
	Run(ctx context.Context, command string, stdin io.Reader) (string, error)
	WithTimeout(context.Context, time.Duration) (context.Context, context.CancelFunc)
	// CheckHost says what on the host keeps the node from running, if anything does.
	CheckHost() error
}

// Settings say what to install. The templates among the files use them.
type Settings struct {
	store.Variant
	Kubernetes string
	Emulated   bool
}

func (s Settings) hasCluster() bool { return s.Kubernetes != guestimages.Plain && !s.NoCluster }

// A stage of the install is one script.
type stage struct {
	title    string
	script   string
	estimate time.Duration // under emulation
	hint     string        // the likely cause of a failure, and what to try
}

// stages are in order. Only the first is for a node whose lab is to make the cluster itself.
var stages = []stage{
	{
		title: "Prepare the node", script: "baseline.sh",
		hint: "the guest's image probably lacks a kernel module or a working containerd: " +
			"build or import it again (see `lab image`)",
	},
	{
		title: "Run kubeadm init", script: "init.sh", estimate: 40 * time.Second,
		hint: "the control plane did not start. If nothing above says why, the host is probably short of memory: " +
			"close other programs and guests (`lab status` lists them), run `lab doctor`, and try again",
	},
	{
		title: "Wait until a pod runs and resolves a name", script: "ready.sh", estimate: 30 * time.Second,
		hint: "the control plane started, but pods or their DNS do not work. An image that was pulled or loaded in " +
			"place of pause or busybox may be the cause (`lab image list` shows them); otherwise run `lab doctor`",
	},
}

// stageLimit is the node's running time, and about ten times what a stage takes under emulation.
const stageLimit = 8 * time.Minute

// Kubernetes runs the stages on a node that has the files.
func Kubernetes(ctx context.Context, node Node, s Settings, log *progress.Log) error {
	if s.Kubernetes == guestimages.Plain {
		return nil
	}
	todo := stages
	if s.NoCluster {
		todo = stages[:1]
	}
	for i, stage := range todo {
		if !s.Emulated {
			stage.estimate = 0
		}
		if i > 0 && len(s.FeatureGates) > 0 {
			stage.hint = fmt.Sprintf("Kubernetes %s probably does not know, or no longer lets you set, "+
				"one of the lab's feature_gates (%s): correct it, or pick another version with --kubernetes",
				s.Kubernetes, s.Gates())
		}
		title := fmt.Sprintf("Install %d of %d: %s", i+1, len(todo), stage.title)
		err := log.Stage(title, stage.estimate, func() error {
			_, err := runScript(ctx, node, stage.script, stageLimit, nil)
			return err
		})
		if err != nil {
			return explain(ctx, node, err, stage.hint)
		}
	}
	return nil
}

func runScript(ctx context.Context, node Node, script string, limit time.Duration, stdin io.Reader) (string, error) {
	ctx, cancel := node.WithTimeout(ctx, limit)
	defer cancel()
	return node.Run(ctx, "sudo bash "+nodeDir+"/"+script, stdin)
}

// explain adds to a stage's error what the node has to say of it, and what to try.
func explain(ctx context.Context, node Node, err error, hint string) error {
	if ctx.Err() != nil || node.CheckHost() != nil { // the error says so already
		return err
	}
	said, _ := runScript(ctx, node, "explain.sh", time.Minute, nil) // it may not answer
	if said != "" {
		err = fmt.Errorf("%w\n  the guest says:%s", err, program.Tail(said))
	}
	return fault.WithHint(fmt.Errorf("the install failed: %w", err), "%s", hint)
}

// Agent installs and starts the program at path as the node's agent.
func Agent(ctx context.Context, node Node, path string) error {
	binary, err := os.Open(path)
	if err != nil {
		return err
	}
	defer binary.Close()
	_, err = runScript(ctx, node, "agent.sh", stageLimit, binary)
	return err
}

// UseProxy points the node's programs at a proxy on its own loopback.
func UseProxy(ctx context.Context, node Node) error {
	_, err := runScript(ctx, node, "online.sh", stageLimit, nil)
	return err
}
