//go:build linux

// Package asroot runs the steps of a build that must own files as any user: in a user namespace where the host allows
// one, and under sudo where it does not.
package asroot

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"sync"

	"example.com/lab/internal/fault"
	"example.com/lab/internal/program"
	"example.com/lab/internal/progress"
)

// The namespaces of a build step. In one of its own for process ids, everything that the
// step starts ends with it, however it ends.
var isolation = []string{"unshare", "--mount", "--pid", "--kill-child", "--mount-proc"}

var inSystemPath = []string{"env", "PATH=/usr/sbin:/usr/bin:/sbin:/bin"}

//go:embed kill-on-eof.bash
var killOnEOF string

// prefix is the command that makes a step root.
var prefix = sync.OnceValue(func() []string {
	if os.Geteuid() == 0 {
		return isolation
	}
	inNamespace := slices.Concat(isolation, []string{"--map-auto", "--map-root-user"})
	// AppArmor may allow the namespace and withhold its privileges, so the test uses one.
	test := slices.Concat(inNamespace, inSystemPath, []string{"chroot", "/", "true"})
	if exec.Command(test[0], test[1:]...).Run() == nil {
		return inNamespace
	}
	sudo := []string{"sudo", "--non-interactive", "--preserve-env=http_proxy,https_proxy,no_proxy"}
	return slices.Concat(sudo, isolation)
})

// NeedsSudo reports whether Run takes sudo on this host.
func NeedsSudo() bool { return prefix()[0] == "sudo" }

// Run runs a command in dir as root. It may first ask for sudo's password.
func Run(ctx context.Context, log *progress.Log, dir string, command ...string) error {
	if err := unlockSudo(ctx, log); err != nil {
		return err
	}
	return run(ctx, dir, command...)
}

// Check tries what build steps do as root. Even a real root may be refused it.
func Check(ctx context.Context, log *progress.Log) error {
	if err := unlockSudo(ctx, log); err != nil {
		return err
	}
	err := run(ctx, "/", "sh", "-c", "mount --rbind /tmp /tmp && chroot / true")
	if !errors.As(err, new(*exec.ExitError)) || ctx.Err() != nil {
		return err
	}
	err = fmt.Errorf("building the guest image needs a mount namespace, which this host refuses: %w", err)
	return fault.WithHint(err, "a container must be privileged, and AppArmor's unshare-userns-restrict profile "+
		"must not be loaded; `lab image import` needs no namespace")
}

func run(ctx context.Context, dir string, command ...string) error {
	shell := []string{"LC_ALL=C.UTF-8", "TMPDIR=/tmp", "bash", "-s", "--"}
	argv := slices.Concat(prefix(), inSystemPath, shell, command)
	cmd := program.Command(ctx, argv[0], argv[1:]...)
	if cmd.Err != nil {
		return cmd.Err
	}
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	defer stdin.Close()
	if _, err := io.WriteString(stdin, killOnEOF); err != nil {
		return err
	}
	cmd.Dir, cmd.Cancel = dir, stdin.Close
	return program.Run(cmd)
}

var sudoPrompt sync.Mutex

// unlockSudo asks for sudo's password, if the next step would need it.
func unlockSudo(ctx context.Context, log *progress.Log) error {
	sudoPrompt.Lock()
	defer sudoPrompt.Unlock()
	if !NeedsSudo() || exec.CommandContext(ctx, "sudo", "--non-interactive", "true").Run() == nil {
		return nil
	}
	log.Notef("This host gives no user namespace with several ids, so making the guest's files takes sudo.")
	// Unlike program.Command, this stays in the process group that may read the terminal.
	prompt := exec.CommandContext(ctx, "sudo", "--validate")
	prompt.Cancel = func() error { return prompt.Process.Signal(os.Interrupt) } // so that it turns echo back on
	err := log.Pause(func() error { return program.Run(prompt) })
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	err = fmt.Errorf("building the guest image needs user namespaces or sudo, and has neither: %w", err)
	return fault.WithHint(err, "`lab doctor` says how to allow them; `lab image import` needs neither")
}
