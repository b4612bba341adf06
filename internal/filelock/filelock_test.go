package filelock

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/lab/internal/progress"
)

func TestWaitSpeaksOnlyIfItWaits(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "locks")
	paths := []string{filepath.Join(dir, "a"), filepath.Join(dir, "b")}
	var said strings.Builder
	log := progress.New(&said)
	first, err := Wait(t.Context(), log, "Wait", paths...)
	if err != nil {
		t.Fatal(err)
	}
	defer first.Close()
	second, err := Wait(t.Context(), log, "Wait", paths...)
	if err != nil || second.Path() != paths[1] || said.Len() > 0 {
		t.Fatalf("with one lock free: got %v, %v, and said %q", second, err, &said)
	}

	ctx, cancel := context.WithTimeout(t.Context(), 3*retryAfter)
	defer cancel()
	_, err = Wait(ctx, log, "Wait", paths...)
	if !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(said.String(), "Wait: stopped") {
		t.Errorf("with none free: got %v, and said %q", err, &said)
	}

	time.AfterFunc(3*retryAfter, func() { second.Close() })
	third, err := Wait(t.Context(), log, "Wait", paths...)
	if err != nil || third.Path() != paths[1] {
		t.Fatalf("once one was freed: got %v, %v", third, err)
	}
	third.Close()
}
