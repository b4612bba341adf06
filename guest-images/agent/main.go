//go:build linux

// Command agent is `lab` inside the guest. As `lab agent` it owns the shells
// and jobs that the host drives, so that they outlive any connection. In a
// recorded shell it passes `lab check` and its kin to the host, and under a
// checked program's name it is that program's shim.
//
// It is compiled on its own for the guest, and so imports only the standard
// library, x/sys, x/term, creack/pty and the packages below this folder.
package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/term"

	"example.com/lab/guest-images/agent/shim"
	"example.com/lab/guest-images/agent/wire"
	"example.com/lab/guest-images/agent/yesno"
)

func main() {
	// All the work here is passing bytes on. More threads would only wake one
	// another, and each switch is dear in an emulated guest.
	runtime.GOMAXPROCS(1)
	self, _ := os.Executable() // without it, only the name "lab" counts
	if name := filepath.Base(os.Args[0]); name != "lab" && name != filepath.Base(self) {
		os.Exit(shim.Run(os.Args))
	}
	status, err := run(os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "lab:", err)
		status = 3
	}
	os.Exit(status)
}

func run(args []string) (int, error) {
	switch {
	case len(args) > 0 && args[0] == "agent":
		return 0, serve(args[1:])
	case len(args) > 0 && args[0] == "cluster-errors":
		return 0, printReply(wire.Observe)
	case len(args) > 0 && args[0] == "shell-hooks":
		return 0, printReply(wire.Hooks)
	case len(args) > 1 && args[0] == shim.CallCommand:
		return shim.RunPath(args[1], args[2:]), nil
	}
	return ask(args)
}

func printReply(op wire.Op) error {
	conn, reply, err := wire.DialLocal(wire.Request{Op: op})
	if err != nil {
		return err
	}
	defer conn.Close()
	fmt.Fprintf(os.Stderr, "%s", reply.Stderr)
	_, err = os.Stdout.Write(reply.Stdout)
	return err
}

// ask has the host carry out a learner's command, and any that it then offers.
func ask(args []string) (int, error) {
	columns, _, _ := term.GetSize(1)
	question := &wire.Question{Args: args, Columns: max(0, columns)}
	conn, _, err := wire.DialLocal(wire.Request{Op: wire.Ask, Question: question})
	if err != nil {
		return 0, err
	}
	var answer wire.Answer
	for !answer.Done {
		answer = wire.Answer{}
		if err := conn.Receive(&answer); err != nil {
			return 0, err
		}
		if answer.Stdout != "" {
			fmt.Fprint(os.Stdout, answer.Stdout)
			_ = conn.WriteFrame(wire.Data, nil) // says that it is printed; the next read finds any fault
		}
		fmt.Fprint(os.Stderr, answer.Stderr)
	}
	accepted := answer.Offer != nil && term.IsTerminal(0) && yesno.Ask(os.Stdin, os.Stderr, answer.Offer.Text)
	conn.CloseAndWait()
	if accepted {
		return ask(answer.Offer.Args)
	}
	return answer.Exit, nil
}
