//go:build linux

package guestimages

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"sync"

	"example.com/lab/internal/fault"
	"example.com/lab/internal/program"
)

// The namespaces of a build step. In one of its own for process ids, everything that the
// step starts ends with it, however it ends.
var isolation = []string{"unshare", "--mount", "--pid", "--kill-child", "--mount-proc"}

var inSystemPath = []string{"env", "PATH=/usr/sbin:/usr/bin:/sbin:/bin"}

//go:embed lifeline.bash
var lifeline string

// rootPrefix is the command under which a build step can own files as any user: a user
// namespace where the host allows one, sudo where it does not.
var rootPrefix = sync.OnceValue(func() []string {
	if os.Geteuid() == 0 {
		return isolation
	}
	inNamespace := slices.Concat(isolation, []string{"--map-auto", "--map-root-user"})
	// AppArmor may allow the namespace and withhold its privileges, so the test uses one.
	test := slices.Concat(inNamespace, inSystemPath, []string{"chroot", "/", "true"})
	if exec.Command(test[0], test[1:]...).Run() == nil {
		return inNamespace
	}
	return slices.Concat([]string{"sudo", "--non-interactive", "--preserve-env=http_proxy,https_proxy,no_proxy"}, isolation)
})

// NeedsSudo reports whether building an image on this host takes sudo.
func NeedsSudo() bool { return rootPrefix()[0] == "sudo" }

var sudoPrompt sync.Mutex

// asRoot runs a command in dir under rootPrefix.
func (c *Cache) asRoot(ctx context.Context, dir string, command ...string) error {
	if NeedsSudo() {
		if err := c.unlockSudo(ctx); err != nil {
			return err
		}
	}
	argv := slices.Concat(rootPrefix(), inSystemPath, []string{"LC_ALL=C.UTF-8", "TMPDIR=/tmp", "bash", "-s", "--"}, command)
	cmd := program.Command(ctx, argv[0], argv[1:]...)
	if cmd.Err != nil {
		return cmd.Err
	}
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	defer stdin.Close()
	if _, err := io.WriteString(stdin, lifeline); err != nil {
		return err
	}
	cmd.Dir, cmd.Cancel = dir, stdin.Close
	return program.Run(cmd)
}

func (c *Cache) unlockSudo(ctx context.Context) error {
	sudoPrompt.Lock()
	defer sudoPrompt.Unlock()
	if exec.CommandContext(ctx, "sudo", "--non-interactive", "true").Run() == nil {
		return nil
	}
	c.Log.Notef("This host gives no user namespace with several ids, so making the guest's files takes sudo.")
	// Unlike program.Command, this stays in the process group that may read the terminal.
	prompt := exec.CommandContext(ctx, "sudo", "--validate")
	prompt.Cancel = func() error { return prompt.Process.Signal(os.Interrupt) } // so that it turns echo back on
	err := c.Log.Pause(func() error { return program.Run(prompt) })
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	return fault.WithHint(fmt.Errorf("building the guest image needs user namespaces or sudo, and has neither: %w", err),
		"`lab doctor` says how to allow them; `lab image import` needs neither")
}

// checkRoot tries what build steps do as root. Even a real root may be refused it.
func (c *Cache) checkRoot(ctx context.Context) error {
	err := c.asRoot(ctx, "/", "sh", "-c", "mount --rbind /tmp /tmp && chroot / true")
	if !errors.As(err, new(*exec.ExitError)) || fault.Hint(err) != "" || ctx.Err() != nil {
		return err
	}
	return fault.WithHint(fmt.Errorf("building the guest image needs a mount namespace, which this host refuses: %w", err),
		"a container must be privileged, and AppArmor's unshare-userns-restrict profile must not be loaded; "+
			"`lab image import` needs no namespace")
}

// remove deletes a scratch folder, in which a killed step may have left files of other owners.
func (c *Cache) remove(dir string) error {
	err := os.RemoveAll(dir)
	if errors.Is(err, fs.ErrPermission) {
		return c.asRoot(context.Background(), "/", "rm", "-rf", "--one-file-system", dir)
	}
	return err
}
