//go:build linux

package provision

import (
	"context"
	_ "embed"
	"fmt"
	"strings"
	"time"
)

//go:embed diagnostics.sh
var diagnosticsScript string

// Diagnostics returns the guest's console and, if it still answers, its journal, events
// and pod states.
func (n *Node) Diagnostics(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, 45*time.Second)
	defer cancel()
	console := n.vm.Console()
	state, err := n.Run(ctx, "sudo bash", strings.NewReader(diagnosticsScript))
	if err != nil {
		state = fmt.Sprintf("\nThe guest did not answer: %v\n", err)
	}
	return fmt.Sprintf("==== console\n%s\n%s", console[max(0, len(console)-64<<10):], state)
}
