//go:build linux

package provision

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/guest-images/agent/wire"
	"example.com/lab/provision/internal/store"
)

func (n *Node) mirror(names []guestimages.Name) stage {
	return func(ctx context.Context) error { return n.SetMirrorImages(ctx, names) }
}

// SetMirrorImages tells the node's registry mirror which names to answer to, beside the common
// ones, and sends the blobs that it lacks for them.
func (n *Node) SetMirrorImages(ctx context.Context, names []guestimages.Name) error {
	image, err := n.guest.Record().Machine.Image()
	if err != nil {
		return err
	}
	mirror, err := n.host.Images.Mirror(ctx, image, names)
	if err != nil {
		return err
	}
	client, err := n.SSH(ctx)
	if err != nil {
		return err
	}
	// If the guest cannot be reached, the request below says so.
	has := func(digest string) bool {
		return askNoded(ctx, client, http.MethodHead, "/blobs/"+digest, nil) == nil
	}
	send := func() error {
		body, w := io.Pipe()
		defer body.Close()
		go func() { w.CloseWithError(mirror.WriteTar(w)) }()
		return askNoded(ctx, client, http.MethodPut, "/mirror", body)
	}
	if size := mirror.Omit(has); size >= 1<<20 {
		err = n.host.Log.Stage(fmt.Sprintf("Send %d MiB of images to the guest", size>>20), 0, send)
	} else {
		err = send()
	}
	if err != nil {
		return err
	}
	replaced := mirror.Replaces || n.guest.Record().ImagesReplaced
	if replaced {
		if err := n.forgetOutdated(ctx, mirror); err != nil {
			return fmt.Errorf("replace images in the guest: %w", err)
		}
	}
	return n.guest.Set(func(rec *store.Record) {
		rec.MirrorImages, rec.StandIns = names, mirror.StandIns
		rec.ImagesReplaced = replaced
	})
}

// AddMirrorImages is SetMirrorImages for names and those that the mirror has already.
func (n *Node) AddMirrorImages(ctx context.Context, names []guestimages.Name) error {
	all := slices.Clone(n.guest.Record().MirrorImages)
	for _, name := range names {
		if !slices.Contains(all, name) {
			all = append(all, name)
		}
	}
	return n.SetMirrorImages(ctx, all)
}

// forgetOutdated takes from containerd the names under which the mirror now serves another
// image, so that the next pod pulls it. Running containers are not disturbed.
func (n *Node) forgetOutdated(ctx context.Context, mirror *guestimages.Mirror) error {
	const images = "sudo ctr --namespace k8s.io images"
	// It is not running before the install, after which the names are set again.
	state, err := n.Run(ctx, "systemctl show --value --property ActiveState containerd", nil)
	if err != nil || !strings.HasPrefix(state, "activ") { // or activating, which ctr waits for
		return err
	}
	held, err := n.Run(ctx, images+" list", nil)
	if err != nil {
		return err
	}
	var outdated []string
	for line := range strings.Lines(held) {
		// The columns are REF, TYPE, DIGEST and more.
		if columns := strings.Fields(line); len(columns) > 2 && mirror.Outdated(columns[0], columns[2]) {
			outdated = append(outdated, wire.Quote(columns[0]))
		}
	}
	if len(outdated) > 0 {
		_, err = n.Run(ctx, images+" remove "+strings.Join(outdated, " "), nil)
	}
	return err
}
