package runner

import (
	"context"
	_ "embed"
	"slices"

	"example.com/lab/guest-images/agent/wire"
	"example.com/lab/internal/lazyregexp"
	"example.com/lab/internal/shell"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

// ownSettings gives a shell the lab's own kubeconfig and PATH.
//
//go:embed own.bash
var ownSettings string

// lendKubeconfig runs the text that follows it with the lab's own kubeconfig, and leaves the shell's as it was.
const lendKubeconfig = "KUBECONFIG=${LAB_ROOT-}/var/tmp/.lab/kubeconfig KUBERC=off eval -- "

// place returns the shell in which an action's text runs, and all that is sent there for it.
func (p *Player) place(from origin, text string) (shell.Name, string) {
	switch {
	case from.probes:
		return shell.Verify, ownSettings + text
	case from.role == transcript.Setup && from.step != "":
		return shell.Setup, ownSettings + text
	case from.role == transcript.Teardown:
		return shell.Main, ownSettings + text
	case from.role == transcript.CatchUp && !setsKubectlUp(p.lab):
		// In the namespace that a learner has chosen, the solution would leave nothing for later steps.
		return shell.Main, lendKubeconfig + wire.Quote(text)
	}
	return shell.Main, text
}

var kubeconfigWords = lazyregexp.New(`(?i)\bconfig\b|kubeconfig|kuberc|kubens|kubectx|\.sh\b`)

// setsKubectlUp reports whether a lab may have a say in the learner's kubeconfig, on which its solution then relies.
func setsKubectlUp(lab *labs.Lab) bool {
	actions := slices.Clone(lab.Setup)
	for _, step := range lab.Steps {
		actions = append(append(actions, step.Setup...), step.Do...)
	}
	return lab.Cluster.None ||
		slices.ContainsFunc(actions, func(a labs.Action) bool { return kubeconfigWords().MatchString(a.Command()) })
}

// copyKubeconfig makes the lab's own kubeconfig, before anyone has had the chance to spoil what it is made from.
func (p *Player) copyKubeconfig(ctx context.Context) error {
	_, err := p.shell.Run(ctx, shell.Command{Shell: shell.Verify, Text: ownSettings, Timeout: labs.DefaultTimeout})
	return err
}
