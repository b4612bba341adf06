//go:build linux

package install

import (
	"context"
	"fmt"
	"os"
	"time"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/program"
)

// addonsDir is where a node has a folder for each of its add-ons.
const addonsDir = "/usr/lib/lab/addons"

// Addon sends an add-on to a node whose cluster is ready, sets it up, and waits until it works.
func Addon(ctx context.Context, node Node, addon guestimages.Addon) error {
	archive, err := os.Open(addon.Path)
	if err != nil {
		return err
	}
	defer archive.Close()
	dir := addonsDir + "/" + addon.Name
	limited, cancel := node.WithTimeout(ctx, stageLimit)
	defer cancel()
	command := fmt.Sprintf("sudo mkdir -p %s && sudo tar -xmC %[1]s && sudo bash %[1]s/install.sh", dir)
	_, err = node.Run(limited, command, archive)
	if err == nil || ctx.Err() != nil || node.CheckHost() != nil {
		return err
	}
	limited, cancel = node.WithTimeout(ctx, time.Minute)
	defer cancel()
	said, _ := node.Run(limited, "sudo bash "+dir+"/explain.sh", nil) // it may not answer
	if said != "" {
		err = fmt.Errorf("%w\n  the guest says:%s", err, program.Tail(said))
	}
	return fault.WithHint(fmt.Errorf("the add-on %s does not work: %w", addon.Name, err), "%s", addon.Hint)
}
