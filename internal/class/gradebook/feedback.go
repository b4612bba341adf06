package gradebook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"example.com/lab/internal/class"
	"example.com/lab/internal/class/classreport"
	"example.com/lab/internal/class/naming"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/outfile"
)

const feedbackSuffix = "-feedback.txt"

// Feedback writes one text file for each learner into dir, which it makes if need be.
// It writes none if one would replace anything but earlier feedback on the same lab.
func Feedback(ctx context.Context, dir string, c *class.Class) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	paths := feedbackPaths(dir, c)
	for _, path := range paths {
		if _, err := os.Lstat(path); err == nil && !IsFeedback(path, c.Lab.Lab) {
			return fault.WithHint(fmt.Errorf("%s exists, and is not feedback on this lab", path),
				"name another folder with --feedback")
		}
	}
	var feedback bytes.Buffer
	for i, row := range c.Learners {
		if err := ctx.Err(); err != nil {
			return err
		}
		feedback.Reset()
		if err := classreport.Feedback(&feedback, c, row); err != nil {
			return err
		}
		if err := writeFeedback(paths[i], feedback.Bytes()); err != nil {
			return err
		}
	}
	return nil
}

// feedbackPaths returns a path of its own for each learner.
func feedbackPaths(dir string, c *class.Class) []string {
	var paths []string
	taken := map[string]int{}
	for _, row := range c.Learners {
		name := naming.FileName(row.Learner)
		taken[name]++
		if taken[name] > 1 {
			name += fmt.Sprintf("+%d", taken[name])
		}
		paths = append(paths, filepath.Join(dir, name+feedbackSuffix))
	}
	return paths
}

// IsFeedback reports whether a file is one that Feedback wrote for a lab.
func IsFeedback(path, lab string) bool {
	if !strings.HasSuffix(path, feedbackSuffix) {
		return false
	}
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	head, _ := outfile.Head(path) // what cannot be read is not known to be feedback
	title, _, _ := strings.Cut(string(head), "\n")
	return strings.HasPrefix(title, "Feedback for ") && strings.HasSuffix(title, " on "+lab)
}

// writeFeedback waits for the disk only where an earlier file changes, as a class has many files.
func writeFeedback(path string, text []byte) error {
	earlier, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return outfile.Create(path, text, 0o600)
	case err != nil || bytes.Equal(earlier, text):
		return err
	}
	return outfile.Write(path, text, 0o600)
}
