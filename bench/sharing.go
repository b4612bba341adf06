//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

func benchSharing(ctx context.Context, b *bench) error {
	// The first listing of licences reads every module, which is no part of an export.
	if _, err := b.time(ctx, "image", "licenses"); err != nil {
		return err
	}
	bundle := filepath.Join(b.dir, "bundle.tar.zst")
	export, err := b.time(ctx, "image", "export", bundle, "--no-pulled")
	if err != nil {
		return err
	}
	info, err := os.Stat(bundle)
	if err != nil {
		return err
	}
	cmd := b.command(ctx, "image", "import", bundle)
	cmd.Env = append(cmd.Env, "LAB_CACHE_DIR="+filepath.Join(b.dir, "cache"))
	imported, err := timed(cmd)
	if err != nil {
		return err
	}
	b.row("`lab image export`", fmt.Sprintf("%s, %d MB", brief(export), info.Size()/1e6),
		"", "under 500 MB", info.Size() < 500e6)
	b.row("`lab image import`, into an empty cache", brief(imported), "", "under 30 s", imported < 30*time.Second)
	return nil
}
