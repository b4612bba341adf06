//go:build linux

package terminal

import (
	"net"
	"slices"

	"golang.org/x/sys/unix"

	"example.com/lab/guest-images/agent/proc"
	"example.com/lab/guest-images/agent/wire"
)

// peerAncestry lists the process at the other end of conn, and then its ancestors.
func peerAncestry(conn *wire.Conn) (ancestry []int) {
	socket, ok := conn.Conn.(*net.UnixConn)
	if !ok {
		return nil
	}
	proc.WithFD(socket, func(fd int) {
		if peer, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil {
			ancestry = proc.Ancestry(int(peer.Pid))
		}
	})
	return ancestry
}

// origin finds the terminal that a process runs in: by its ancestors or, as tmux
// leaves those behind, by the number in its environment.
func (ts *Terminals) origin(ancestry []int, number int) *terminal {
	var named *terminal
	for _, t := range ts.all() {
		if slices.Contains(ancestry, t.bash.PID) {
			return t
		}
		if t.number == number {
			named = t
		}
	}
	return named
}

// Hooks gives a bash that descends from a terminal's own the means to record its
// lines. One under tmux gets none, since its marks would not reach the terminal.
func (ts *Terminals) Hooks(bash *wire.Conn, _ wire.Request) error {
	var reply wire.Reply
	if t := ts.origin(peerAncestry(bash), -1); t != nil {
		reply.Stdout = t.hooks
	}
	return bash.Send(reply)
}
