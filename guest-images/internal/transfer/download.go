//go:build linux

package transfer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"example.com/lab/internal/fault"
)

// stallLimit is how long a server may send nothing.
const stallLimit = time.Minute

// IsURL tells an http or https address from a path.
func IsURL(source string) bool {
	return strings.HasPrefix(source, "http://") || strings.HasPrefix(source, "https://")
}

// Shown returns a file's path, or a URL without the secrets that it may hold.
func Shown(source string) string {
	u, err := url.Parse(source)
	if err != nil || !IsURL(source) {
		return source
	}
	u.User, u.RawQuery = nil, ""
	return u.String()
}

// Download fetches address to path, going on from what an earlier call left there if the
// server's file is still the same. It tries again for as long as each try gets further.
// The error for a file that the server lacks wraps fs.ErrNotExist.
func Download(ctx context.Context, address, path string, limit int64) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer f.Close()
	for furthest := int64(0); ; {
		err := downloadRest(ctx, address, f, limit)
		if err == nil || ctx.Err() != nil || fault.IsInput(err) {
			return err
		}
		info, statErr := f.Stat()
		if statErr != nil || info.Size() <= furthest {
			return err
		}
		furthest = info.Size()
	}
}

func downloadRest(ctx context.Context, address string, f *os.File, limit int64) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stalled := fmt.Errorf("the server sent nothing for %s", stallLimit)
	watchdog := time.AfterFunc(stallLimit, func() { cancel(stalled) })
	defer watchdog.Stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return fault.Input(errors.Unwrap(err))
	}
	have, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	request.Header.Set("Accept-Encoding", "identity") // so that offsets are those of the file
	versionFile := f.Name() + ".version"
	if version, _ := os.ReadFile(versionFile); have > 0 && len(version) > 0 { // with none, start again
		// From the last byte, so that the range is a valid one even if the file is complete.
		have--
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", have))
		request.Header.Set("If-Range", string(version))
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return errors.Unwrap(err) // the wrapper repeats the address, secrets and all
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusPartialContent:
	case http.StatusOK:
		have = 0
	case http.StatusNotFound:
		return fault.Inputf("the server says %d: %w", response.StatusCode, fs.ErrNotExist)
	default:
		return fmt.Errorf("the server says %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	if response.ContentLength > limit-have {
		return TooLarge(limit)
	}
	version := response.Header.Get("ETag")
	if !strings.HasPrefix(version, `"`) { // If-Range takes no weak one
		version = response.Header.Get("Last-Modified")
	}
	if err := f.Truncate(have); err != nil {
		return err
	}
	if err := os.WriteFile(versionFile, []byte(version), 0o644); err != nil {
		return err
	}
	return Copy(ctx, io.MultiWriter(f, keepAwake{watchdog}), response.Body, limit-have)
}

// A keepAwake puts a watchdog off with each write.
type keepAwake struct{ watchdog *time.Timer }

func (k keepAwake) Write(p []byte) (int, error) {
	k.watchdog.Reset(stallLimit)
	return len(p), nil
}
