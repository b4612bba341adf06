//go:build linux

package remote

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"

	"golang.org/x/crypto/ssh"

	"example.com/lab/internal/console"
	"example.com/lab/internal/wait"
)

// Login runs command, or a shell if it is empty, on the user's own streams and returns its
// exit status. It gets a terminal when both stdin and stdout are one.
func (c *Client) Login(ctx context.Context, command string, stdin, stdout *os.File, stderr io.Writer) (int, error) {
	session, err := c.NewSession()
	if err != nil {
		return 0, err
	}
	defer session.Close()
	session.Stdin, session.Stdout, session.Stderr = stdin, stdout, stderr
	user := console.New(stdin, stdout)
	if user.HasKeyboard() && user.HasScreen() {
		inSession, end := context.WithCancel(ctx)
		defer end()
		if err := requestTerminal(inSession, session, user); err != nil {
			return 0, err
		}
		restoreModes := user.Raw()
		defer restoreModes()
	}
	if command == "" {
		err = session.Shell()
	} else {
		err = session.Start(command)
	}
	if err == nil {
		err = wait.OrAbandon(ctx, session.Wait)
	}
	if exit, ok := errors.AsType[*ssh.ExitError](err); ok {
		return exit.ExitStatus(), nil
	}
	return 0, err
}

// requestTerminal gives the session a terminal like the user's, and keeps its size the same until ctx ends.
func requestTerminal(ctx context.Context, session *ssh.Session, user console.Files) error {
	columns, rows := user.Size()
	if err := session.RequestPty(cmp.Or(user.Type(), "xterm"), rows, columns, nil); err != nil {
		return err
	}
	user.OnResize(ctx, func() {
		columns, rows := user.Size()
		_ = session.WindowChange(rows, columns) // a closed session is noticed by its Wait
	})
	return nil
}
