// Package userdir finds the folders in which lab keeps a user's files. They need not exist.
package userdir

import (
	"os"
	"path/filepath"

	"example.com/lab/internal/fault"
)

// Cache returns the folder for images.
func Cache() (string, error) { return find("LAB_CACHE_DIR", "XDG_CACHE_HOME", ".cache") }

// State returns the folder for keys, guests and saved clusters.
func State() (string, error) { return find("LAB_STATE_DIR", "XDG_STATE_HOME", ".local/state") }

func find(setting, xdg, underHome string) (string, error) {
	if dir := os.Getenv(setting); dir != "" {
		return filepath.Abs(dir)
	}
	if dir := os.Getenv(xdg); filepath.IsAbs(dir) {
		return filepath.Join(dir, "lab"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fault.WithHint(err, "set HOME, or %s", setting)
	}
	return filepath.Join(home, underHome, "lab"), nil
}
