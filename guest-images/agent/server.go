//go:build linux

package main

import (
	"context"
	"crypto/rand"
	"flag"
	"fmt"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"

	"example.com/lab/guest-images/agent/capture"
	"example.com/lab/guest-images/agent/cluster"
	"example.com/lab/guest-images/agent/proc"
	"example.com/lab/guest-images/agent/script"
	"example.com/lab/guest-images/agent/terminal"
	"example.com/lab/guest-images/agent/wire"
)

// keepReplies is how many replies are kept for a host that may ask again. It has
// at most a few requests open at once.
const keepReplies = 32

type server struct {
	epoch     string
	shells    *script.Shells
	terminals *terminal.Terminals
	cluster   *cluster.Reader

	mu      sync.Mutex
	replies [keepReplies]*keptReply
	count   int
}

type keptReply struct {
	id    string
	reply func() wire.Reply // does the work once, and waits for it
}

func serve(args []string) error {
	flags := flag.NewFlagSet("lab agent", flag.ExitOnError)
	socket := flags.String("socket", wire.Socket, "listen at this `path`")
	user := flags.String("user", "", "run shells as this `user` (default: the agent's own)")
	_ = flags.Parse(args) // exits on an error

	// Catching these also stops children from inheriting them as ignored.
	ctx, stop := signal.NotifyContext(context.Background(), unix.SIGTERM, unix.SIGINT, unix.SIGHUP, unix.SIGQUIT)
	defer stop()
	account, err := proc.Lookup(*user)
	if err != nil {
		return err
	}
	account.Set("LAB_SOCKET=" + *socket)
	reaper, err := proc.NewReaper(account)
	if err != nil {
		return err
	}
	dir := *socket + ".d"
	for _, old := range []string{*socket, dir} {
		if err := os.RemoveAll(old); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	s := &server{epoch: rand.Text(), cluster: &cluster.Reader{}}
	s.cluster.Kubeconfig = filepath.Join(account.Home, ".kube", "config")
	if *user != "" {
		// A lab may well have its learner switch contexts in the other one.
		s.cluster.Kubeconfig = "/etc/kubernetes/admin.conf"
	}
	s.shells, err = script.New(reaper, dir)
	if err != nil {
		return err
	}
	defer s.shells.Reset()
	s.terminals = terminal.New(reaper, s.shells, dir, s.epoch, *user != "")

	listener, err := listen(*socket, account)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { listener.Close() })
	for {
		conn, err := listener.Accept()
		if ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		go s.serveConn(ctx, wire.NewConn(conn))
	}
}

// listen opens a socket that only the account and root can reach.
func listen(path string, account *proc.Account) (net.Listener, error) {
	mask := unix.Umask(0o177)
	listener, err := net.Listen("unix", path)
	unix.Umask(mask)
	if err != nil {
		return nil, err
	}
	return listener, account.Own(path)
}

func (s *server) serveConn(ctx context.Context, conn *wire.Conn) {
	defer conn.Close()
	err := conn.Send(wire.Hello{Version: wire.Version, Epoch: s.epoch})
	for err == nil {
		var req wire.Request
		if conn.Receive(&req) != nil {
			return
		}
		if takeOver := s.streamHandler(req.Op); takeOver != nil {
			if err := takeOver(conn, req); err != nil {
				_ = conn.Send(wire.Reply{Error: err.Error()}) // the last word in any case
			}
			return
		}
		reply := s.once(req)()
		// An agent that is stopping ends its shells. If it still ran commands, the host would think that a
		// person had left theirs.
		if req.Op == wire.Run && ctx.Err() != nil {
			return
		}
		err = conn.Send(reply)
	}
}

// streamHandler returns the handler of an operation that keeps its connection.
func (s *server) streamHandler(op wire.Op) func(*wire.Conn, wire.Request) error {
	switch op {
	case wire.Attach:
		return s.terminals.Attach
	case wire.Ask:
		return s.terminals.Ask
	case wire.Record:
		return s.terminals.Record
	case wire.Hooks:
		return s.terminals.Hooks
	}
	return nil
}

// once returns the reply to the first request that had req's ID.
func (s *server) once(req wire.Request) func() wire.Reply {
	reply := sync.OnceValue(func() wire.Reply {
		reply, err := s.do(req)
		if err != nil {
			reply.Error = err.Error()
		}
		return reply
	})
	if req.ID == "" {
		return reply
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, earlier := range s.replies {
		if earlier != nil && earlier.id == req.ID {
			return earlier.reply
		}
	}
	s.replies[s.count%keepReplies] = &keptReply{req.ID, reply}
	s.count++
	return reply
}

func (s *server) do(req wire.Request) (wire.Reply, error) {
	switch req.Op {
	case wire.Run:
		return s.shells.Run(req)
	case wire.Start:
		return s.shells.Start(req)
	case wire.Look, wire.Stop:
		return s.shells.Job(req), nil
	case wire.Observe:
		return s.observe(req), nil
	case wire.Reset:
		s.shells.Reset()
		return wire.Reply{}, nil
	case wire.Lines:
		return s.terminals.Lines(req)
	case wire.Prompt:
		return wire.Reply{}, s.terminals.SetPrompt(req.Text)
	case wire.Say:
		return wire.Reply{}, s.terminals.Say(req)
	case wire.CopyStateToShell:
		return s.terminals.CopyStateToShell(req.Terminal, req.Shell)
	case wire.CopyStateToTerminal:
		return wire.Reply{}, s.terminals.CopyStateToTerminal(req.Terminal, req.Shell)
	}
	return wire.Reply{}, fmt.Errorf("unknown operation %q", req.Op)
}

// observe succeeds even with the API server down, which a lab may intend.
func (s *server) observe(req wire.Request) wire.Reply {
	reply := wire.Reply{Ended: wire.Exited}
	lines, err := s.cluster.Read(context.Background(), req.Activity)
	if err != nil {
		reply.Stderr = fmt.Appendf(nil, "the cluster's errors were not read: %v\n", err)
	}
	kept := capture.Ends{Keep: 1 << 20}
	_, _ = kept.Write(lines)
	reply.Stdout, reply.Truncated = kept.Bytes()
	return reply
}
