//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

func benchSharing(ctx context.Context, b *bench) {
	// The first listing of licences reads every module, which is no part of an export.
	must(b.time(ctx, "image", "licenses"))
	bundle := filepath.Join(b.dir, "bundle.tar.zst")
	export := must(b.time(ctx, "image", "export", bundle, "--no-pulled", "--no-extras"))
	info := must(os.Stat(bundle))
	cmd := b.command(ctx, "image", "import", bundle)
	cmd.Env = append(cmd.Env, "LAB_CACHE_DIR="+filepath.Join(b.dir, "cache"))
	imported := must(timed(cmd))
	b.row("`lab image export`", fmt.Sprintf("%s, %d MB", brief(export), info.Size()/1e6),
		"", "under 500 MB", info.Size() < 500e6)
	b.row("`lab image import`, into an empty cache", brief(imported), "", "under 30 s", imported < 30*time.Second)
}
