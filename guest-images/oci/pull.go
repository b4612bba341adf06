//go:build linux

package oci

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"example.com/lab/internal/fault"
	"example.com/lab/internal/program"
)

// Pull fetches an image from its registry, with the user's Docker credentials and proxy
// settings, and keeps it under its own name or under as.
func (s Store) Pull(ctx context.Context, reference, as string) (Images, error) {
	ref, err := parseReference(reference)
	if err != nil {
		return nil, err
	}
	whole, err := WholeName(cmp.Or(as, reference))
	if err != nil {
		return nil, err
	}
	images := Images{}
	err = s.Dir.Log.Stage("Pull "+reference, 0, func() (err error) {
		images[whole], err = s.pull(ctx, ref)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("pull %s: %w", reference, explainRegistry(err, ref))
	}
	return images, s.Add(ctx, images)
}

func (s Store) pull(ctx context.Context, ref name.Reference) (Image, error) {
	credentials, err := authn.Resolve(ctx, authn.DefaultKeychain, ref.Context())
	if err != nil { // a public image needs none
		s.Dir.Log.Notef("Going on without Docker's credentials, which cannot be read:%s", program.Tail(err.Error()))
		credentials = authn.Anonymous
	}
	puller, err := remote.NewPuller(remote.WithAuth(credentials))
	if err != nil {
		return Image{}, err
	}
	top, err := puller.Get(ctx, ref)
	if err != nil {
		return Image{}, err
	}
	return s.Copy(ctx, top.Descriptor, func(blob v1.Descriptor) (io.ReadCloser, error) {
		at := ref.Context().Digest(blob.Digest.String())
		switch {
		case blob.Digest == top.Digest: // registries count requests for manifests
			return io.NopCloser(bytes.NewReader(top.Manifest)), nil
		case blob.MediaType.IsImage() || blob.MediaType.IsIndex():
			child, err := puller.Get(ctx, at)
			if err != nil {
				return nil, err
			}
			return io.NopCloser(bytes.NewReader(child.Manifest)), nil
		}
		layer, err := puller.Layer(ctx, at)
		if err != nil {
			return nil, err
		}
		return layer.Compressed()
	})
}

func explainRegistry(err error, ref name.Reference) error {
	answer, answered := errors.AsType[*transport.Error](err)
	login := "docker login " + ref.Context().RegistryStr()
	switch {
	case fault.IsInput(err):
		return err
	case !answered:
		return fault.WithHint(err, "HTTPS_PROXY names a proxy; with no network, `lab image load` reads a saved image")
	case answer.StatusCode == http.StatusNotFound:
		return fault.WithHint(fault.Input(err), "check the name and the tag")
	case answer.StatusCode == http.StatusUnauthorized || answer.StatusCode == http.StatusForbidden:
		return fault.WithHint(fault.Input(err), "check the name, or log in with `%s`", login)
	case answer.StatusCode == http.StatusTooManyRequests:
		return fault.WithHint(err,
			"the registry limits pulls: try later, or log in with `%s` for a higher limit", login)
	}
	return err
}
