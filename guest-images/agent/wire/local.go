package wire

import (
	"cmp"
	"errors"
	"io"
	"net"
	"os"
	"strconv"
)

// Socket is where the agent listens in a guest.
const Socket = "/run/lab/agent.sock"

// DialLocal sends req from a program in the guest to the agent beside it, and
// returns the reply and the connection, on which more may follow.
func DialLocal(req Request) (*Conn, Reply, error) {
	var reply Reply
	socket, err := net.Dial("unix", cmp.Or(os.Getenv("LAB_SOCKET"), Socket))
	if err != nil {
		return nil, reply, err
	}
	conn := NewConn(socket)
	req.Terminal, _ = strconv.Atoi(os.Getenv("LAB_TERMINAL")) // without it the agent works it out
	err = conn.Send(req)
	if err == nil {
		_, err = conn.Greeted()
	}
	if err == nil {
		err = conn.Receive(&reply)
	}
	if err == nil && reply.Error != "" {
		err = errors.New(reply.Error)
	}
	if err != nil {
		conn.Close()
		return nil, reply, err
	}
	return conn, reply, nil
}

// CloseAndWait waits until the agent has dealt with all that was sent on a connection
// from DialLocal, and closes it.
func (c *Conn) CloseAndWait() {
	if socket, ok := c.Conn.(*net.UnixConn); ok && socket.CloseWrite() == nil {
		_, _ = io.Copy(io.Discard, c.r) // however it ends, the agent has finished
	}
	c.Close()
}
