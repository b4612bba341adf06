package runner

import (
	"context"
	_ "embed"

	"example.com/lab/internal/shell"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

// ownSettings gives a shell the lab's own kubeconfig and PATH.
//
//go:embed own.bash
var ownSettings string

// place returns the shell in which the actions run, and the text that goes before each.
func (from origin) place() (in shell.Name, prelude string) {
	switch {
	case from.probes:
		return shell.Verify, ownSettings
	case from.role == transcript.Setup && from.step != "":
		return shell.Setup, ownSettings
	case from.role == transcript.Teardown:
		return shell.Main, ownSettings
	}
	return shell.Main, ""
}

// copyKubeconfig makes the lab's own kubeconfig, before anyone has had the chance to spoil what it is made from.
func (p *Player) copyKubeconfig(ctx context.Context) error {
	_, err := p.shell.Run(ctx, shell.Command{Shell: shell.Verify, Text: ownSettings, Timeout: labs.DefaultTimeout})
	return err
}
