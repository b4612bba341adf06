//go:build linux

package provision

import (
	"context"
	"errors"
	"maps"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/provision/internal/install"
	"example.com/lab/provision/internal/store"
)

// addons returns those that a guest is to have, building them if need be.
func (h *Host) addons(ctx context.Context, rec store.Record) ([]guestimages.Addon, error) {
	image, err := rec.Machine.Image()
	if err != nil {
		return nil, err
	}
	return h.Images.Addons(ctx, image, rec.Variant.Addons)
}

// buildsOf maps the names of add-ons to their ids.
func buildsOf(addons []guestimages.Addon) map[string]string {
	builds := map[string]string{}
	for _, addon := range addons {
		builds[addon.Name] = addon.ID
	}
	return builds
}

// checkAddons says why a saved cluster's add-ons are not those that the guest would be given now.
func (c cleanStart) checkAddons(snap *store.Snapshot) error {
	if maps.Equal(snap.AddonBuilds, buildsOf(c.addons)) {
		return nil
	}
	return store.Unusable(store.Stale, errors.New("its add-ons have changed"))
}

// derive gives the guest the clean cluster that has no add-ons, and then adds them.
func (c cleanStart) derive(fresh bool) stage {
	base := c
	base.addons, base.planned.Variant.Addons, base.planned.MirrorImages = nil, nil, nil
	base.key = clusterKey(base.planned)
	var add []stage
	for _, addon := range c.addons {
		add = append(add, c.shown("Add "+addon.Name, func(ctx context.Context) error {
			return install.Addon(ctx, c.node, addon)
		}))
	}
	return inOrder(
		func(ctx context.Context) error { return base.run(ctx, fresh) },
		c.inTurn(store.InstallQueue, add...),
		c.note(func(rec *store.Record) { rec.AddonBuilds = buildsOf(c.addons) }),
	)
}
