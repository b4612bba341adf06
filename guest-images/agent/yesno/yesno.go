// Package yesno puts a yes-or-no question to a person, in the same way on the host and in the guest.
package yesno

import (
	"bufio"
	"fmt"
	"io"
	"strings"
)

// Ask puts a question at a terminal, and reports whether the answer is yes.
func Ask(keyboard io.Reader, screen io.Writer, question string) bool {
	fmt.Fprintf(screen, "\n%s [y/N] ", question)
	reply, _ := bufio.NewReader(keyboard).ReadString('\n') // no reply is no
	reply = strings.ToLower(strings.TrimSpace(reply))
	return reply == "y" || reply == "yes"
}
