// Package must holds what the tests of provision and its packages share.
package must

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gofrs/flock"
)

// Work ends the test unless err is nil.
func Work(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Contain fails the test unless want is in got.
func Contain(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("want %q in:\n%s", want, got)
	}
}

// HaveGuests waits until no other package's test is running guests, and keeps them out until this one ends.
func HaveGuests(t *testing.T) {
	t.Helper()
	lock := flock.New(filepath.Join(os.TempDir(), fmt.Sprint("lab-test-guests-", os.Geteuid())))
	Work(t, lock.Lock())
	t.Cleanup(func() { lock.Close() })
}
